import numpy as np
from support import FILLERS, KEYWORDS, write_documents

from ms_finkw import extract
from ms_finkw.keywords.scorers import save_head
from ms_finkw.tasks.scorer.documents import read_keyworded
from ms_finkw.tasks.scorer.head import train_head


def test_a_head_learns_the_keywords_on_a_frozen_encoder(tiny_encoder, tmp_path):
    documents = list(read_keyworded(write_documents(tmp_path / "a.jsonl", 300)))
    head = train_head(documents, tiny_encoder)
    save_head(tmp_path / "scorer", head, tiny_encoder, {})
    (found,) = extract(
        "，".join([*FILLERS[:3], *KEYWORDS[:3], *FILLERS[3:5]]), 3, scorer=tmp_path / "scorer"
    )
    assert {word for word, _ in found} == set(KEYWORDS[:3])
    assert {weight.dtype for weight in head.values()} == {np.dtype("float16")}
