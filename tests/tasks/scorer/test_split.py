import pytest
from support import write_documents

from ms_finkw import InputError
from ms_finkw.tasks.scorer.documents import DocumentSplit
from ms_finkw.tasks.scorer.settings import DocumentSources


def texts(sources):
    split = DocumentSplit(sources)
    training = [document.text for document in split.training()]
    return training, [document.text for document in split.held_out]


def test_no_copy_of_a_held_out_document_is_trained_on(tmp_path):
    path = write_documents(tmp_path / "a.jsonl", 400)
    training, held_out = texts(DocumentSources([path, path], hold_out=10))
    assert (len(training), len(held_out)) == (2 * 390, 10)
    assert set(training).isdisjoint(held_out)


def test_a_dev_files_documents_leave_the_training_file(tmp_path):
    train, dev = write_documents(tmp_path / "a", 50), write_documents(tmp_path / "b", 8)
    assert list(map(len, texts(DocumentSources([train], dev)))) == [42, 8]
    with pytest.raises(InputError, match="every document is held out"):
        texts(DocumentSources([dev], dev))


def test_a_copy_in_other_punctuation_is_never_on_the_other_side(tmp_path):
    path = write_documents(tmp_path / "a.jsonl", 400)
    (tmp_path / "b.jsonl").write_text(path.read_text("utf-8").replace("，", "、"), "utf-8")
    for sources in (
        DocumentSources([path, tmp_path / "b.jsonl"]),
        DocumentSources([tmp_path / "b.jsonl"], path, 30),
    ):
        training, held_out = (
            {text.replace("、", "，") for text in part} for part in texts(sources)
        )
        assert len(held_out) > 10 and len(training) > 300 and training.isdisjoint(held_out)
