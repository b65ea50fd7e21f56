#!/usr/bin/env bash
# Set up .venv and run the tests. Arguments go to pytest.
# The tests on real data need FINKW_DATA, and skip without it.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv "${FINKW_EXTRAS:-dev}"
if [[ -n "${FINKW_DATA:-}" && "$FINKW_DATA" != /* ]]; then
  export FINKW_DATA="$PWD/$FINKW_DATA"
fi
cd "$ROOT"
# Most of the time goes to compiling graphs, which takes one core.
python -m pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder "$@"
