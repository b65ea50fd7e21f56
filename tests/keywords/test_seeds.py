from ms_finkw.inputs.corpus import Corpus
from ms_finkw.keywords.seeds import seeds_in_paragraphs, seeds_in_shards
from ms_finkw.keywords.settings import ExpandRequest
from ms_finkw.keywords.shards import load_shards

CORPUS = Corpus.of(["# 股票\n一种有价证券", "股票与利率, the best", "ST公司的利率"])
SEEDS = ["股票", "利率", "ST", "黄金"]


def test_the_papers_seed_has_its_entry_or_else_the_paragraphs_with_it(tiny_bert):
    request = ExpandRequest(seeds=SEEDS, method="paper", model=tiny_bert)
    [texts] = seeds_in_paragraphs(request, CORPUS.paragraphs(), "").texts
    assert texts.toarray().tolist() == [[1, 0, 0], [0, 1, 1], [0, 0, 1]]


def test_a_blends_seed_has_both(tiny_bert):
    request = ExpandRequest(seeds=SEEDS, model=tiny_bert)
    [texts] = seeds_in_shards(request, load_shards(CORPUS, ()), "").texts
    assert texts.toarray().tolist() == [[1, 1, 0], [0, 1, 1], [0, 0, 1], [0, 0, 0]]
