#!/usr/bin/env bash
# Download the cause-effect paper's records (GPL-3.0) and train a tagger into ckpt/causes.
# It takes about 16 minutes on 2 cores. Arguments go to `finkw causes train`.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv
use_data causes
finkw causes train --train "$FINKW_DATA/causes/train.txt" --out "$ROOT/ckpt/causes" "$@"
