"""The paper's settings, shared by the library and the command line."""

MODEL = "google-bert/bert-base-chinese"
LAYER = -2
THRESHOLD = 0.9
TOP = 100

MIN_CORRELATION = 0.6
EPOCHS = 500
REPEATS = 3
