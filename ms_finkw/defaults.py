"""The paper's settings, shared by the library and the command line."""

MODEL = "google-bert/bert-base-chinese"
MINDNLP = "mindnlp:"  # before a model's name
LAYER = -2
THRESHOLD = 0.9
TOP = 100
COLUMNS = ["keyword", "score", "seed", "similarity", "importance", "count", "context"]
# Ours.
METHOD = "blend"
BLEND_LAYER = 2 / 3  # of the depth: as good as LAYER, and the built-in scorer runs on it too

MIN_CORRELATION = 0.6
EPOCHS = 500
REPEATS = 3
# Ours, for the walk forward.
MAX_EPOCHS = 50
REFIT_EVERY = 250
TIMEZONE = "Asia/Shanghai"

NEZHA = "sijunhe/nezha-cn-base"
BATCH = 128
TRAINING_EPOCHS = 4
WARMUP = 0.1
DECAY = 0.01
CLIP = 1.0
DROPOUT = 0.1
# The paper gives no learning rate. LAMB's is a share of each weight's size, so it is larger.
RATES = {"lamb": 5e-4, "adamw": 2e-5, "bert-adam": 2e-5}
HOLD_OUT = 500

# The cause-effect paper's.
CAUSE_LENGTH = 144
CAUSE_BATCH = 32
TEST_SHARE = 0.2
# Ours.
CAUSE_EPOCHS = 8
CAUSE_RATE = 2e-3
CAUSE_DROPOUT = 0.2
CAUSE_PATIENCE = 3

# The gradual pre-training paper's.
PRETRAINING_LENGTH = 512
SCRATCH_RATE = 1e-4
FURTHER_RATE = 2e-5
# Ours. Its batch of 256 would leave a few thousand reports only a few dozen steps.
PRETRAINING_BATCH = 32
PRETRAINING_EPOCHS = 3
CLASSIFIER_LENGTH = 256
CLASSIFIER_BATCH = 32
CLASSIFIER_EPOCHS = 3
CFLEB_LENGTH = 512
T5_RATE = 3e-4
