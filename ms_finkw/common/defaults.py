"""The defaults that several parts share. A setting of one part has its default where it is."""

from pathlib import Path

ASSETS = Path(__file__).parents[1] / "assets"

MODEL = "google-bert/bert-base-chinese"
MINDNLP = "mindnlp:"  # before a model's name
LAYER = -2  # the paper's, for word vectors
BLEND_LAYER = 2 / 3  # of the depth: as good as LAYER, and the built-in scorer runs on it too
TEST_SHARE = 0.2
TIMEZONE = "Asia/Shanghai"
