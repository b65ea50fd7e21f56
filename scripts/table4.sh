#!/usr/bin/env bash
# The paper's Table 4 on CSL, within 40 minutes a row on 2 cores. Arguments go to `finkw compare`.
# NEZHA names the third row's weights. Where it is unset, they are made from BERT's.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv baseline
use_data csl
if [[ -z "${NEZHA:-}" ]]; then
  NEZHA="$ROOT/ckpt/nezha-from-bert"
  [[ -f "$NEZHA/config.json" ]] ||
    python "$ROOT/scripts/nezha_from_bert.py" "$FINKW_DATA/csl/dev.tsv" "$NEZHA" >&2
fi
finkw compare --nezha "$NEZHA" \
  --train "$FINKW_DATA/csl/dev.tsv" --test "$FINKW_DATA/csl/test.tsv" --test-documents 200 \
  --epochs 4 --batch 32 --max-length 64 --freeze 3 --baseline-rate 3e-5 \
  --out out/table4 "$@"
