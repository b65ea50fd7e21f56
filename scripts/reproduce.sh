#!/usr/bin/env bash
# The paper's experiment on real data. Arguments go to `finkw run`.
# The data is read from FINKW_DATA. Where that is unset, it is downloaded into data/ first.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv
use_data corpus search prices
finkw run --method paper --protocol paper \
  --seeds "$ROOT/ms_finkw/assets/seeds.txt" \
  --corpus "$FINKW_DATA/corpus" \
  --search "$FINKW_DATA/search" \
  --prices "$FINKW_DATA/prices/hs300_daily_raw.csv" \
  --test-from 2020-03-01 --test-to 2021-03-01 \
  --out out/reproduce "$@"
