#!/usr/bin/env bash
# The tests of the mindnlp extra, and all the others on the MindSpore 2.7 that it needs.
# They get an environment of their own, .venv-mindnlp. Arguments go to pytest.
set -euo pipefail
export USE_TF=0 # or transformers 4 would import TensorFlow, which fails beside Keras 3
FINKW_VENV="$(cd "$(dirname "$0")/.." && pwd)/.venv-mindnlp" FINKW_EXTRAS=dev-mindnlp NEWEST_PYTHON=11 \
  exec "$(dirname "$0")/test.sh" "$@"
