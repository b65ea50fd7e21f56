#!/usr/bin/env bash
# The tests on the lowest allowed version of every requirement, which for MindSpore is 2.7.0.
# They get an environment of their own, .venv-lowest. Arguments go to pytest.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

# Each lower bound of the package and its extras becomes a pin. The tests pin PyTorch themselves,
# and it needs a newer setuptools.
pins=$(mktemp) && trap 'rm "$pins"' EXIT
sed '/^\[project.scripts\]/q' "$ROOT/requirements.txt" "$ROOT/pyproject.toml" |
  sed -nE 's/\[distributed\]//; s/"|, /\n/g; p' |
  sed -nE '/^(torch|setuptools)>/d; s/^([a-z0-9_-]+)>=([0-9.]+).*/\1==\2/p' >"$pins"

export USE_TF=0 # or transformers 4 would import TensorFlow, which fails beside Keras 3
export FINKW_VENV="${FINKW_VENV:-$ROOT/.venv-lowest}" FINKW_EXTRAS=test NEWEST_PYTHON=11
PIP_CONSTRAINT="$pins" "$ROOT/scripts/test.sh" "$@"
