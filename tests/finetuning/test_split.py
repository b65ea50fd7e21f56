import pytest
from support import write_documents

from ms_finkw import InputError
from ms_finkw.finetuning.split import Sources, Split


def texts(sources):
    split = Split(sources)
    training = [document.text for document in split.training()]
    return training, [document.text for document in split.held_out]


def test_no_copy_of_a_held_out_document_is_trained_on(tmp_path):
    path = write_documents(tmp_path / "a.jsonl", 400)
    training, held_out = texts(Sources([path, path], hold_out=10))
    assert (len(training), len(held_out)) == (2 * 390, 10)
    assert set(training).isdisjoint(held_out)


def test_a_dev_files_documents_leave_the_training_file(tmp_path):
    train, dev = write_documents(tmp_path / "a", 50), write_documents(tmp_path / "b", 8)
    assert list(map(len, texts(Sources([train], dev)))) == [42, 8]
    with pytest.raises(InputError, match="every document is held out"):
        texts(Sources([dev], dev))
