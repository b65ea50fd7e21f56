"""Defaults that several parts share. Other defaults are declared with their settings."""

from pathlib import Path

ASSETS = Path(__file__).parents[1] / "assets"

MODEL = "google-bert/bert-base-chinese"
MINDNLP = "mindnlp:"  # prefix of a model's name, to load it through MindNLP
LAYER = -2  # the layer that the paper takes word vectors from
BLEND_LAYER = 2 / 3  # share of the depth; as good as LAYER, and the built-in scorer uses it too
TEST_SHARE = 0.2
TIMEZONE = "Asia/Shanghai"
