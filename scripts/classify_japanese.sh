#!/usr/bin/env bash
# One fold of chABSA and of Economy Watchers with multilingual BERT, sized to about 20 minutes each
# on 2 cores. Arguments go to `finkw classify train`.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv
use_data chabsa economy-watchers
shared=(--model google-bert/bert-base-multilingual-cased --layers 10 --rate 1e-4)
finkw classify train "${shared[@]}" --freeze 5 --batch 16 \
  --train "$FINKW_DATA/chabsa" --out out/chabsa "$@"
finkw classify train "${shared[@]}" --freeze 7 \
  --train "$FINKW_DATA/economy-watchers" --out out/economy-watchers "$@"
