#!/usr/bin/env bash
# All three targets on real data, tested from 2015 on. Arguments go to `finkw forecast`.
# The data is read from FINKW_DATA. Where that is unset, it is downloaded into data/ first.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv
use_data search prices
for target in close volatility volume; do
  finkw forecast --target "$target" --test-from 2015-01-01 \
    --search "$FINKW_DATA/search" --prices "$FINKW_DATA/prices/hs300_daily_raw.csv" \
    --keywords "seeds=$ROOT/ms_finkw/assets/seeds.txt" --out "out/walk-forward/$target" "$@"
done
