#!/usr/bin/env bash
# A tiny T5 with masked triples and one without, for equal steps: about 15 minutes on 2 cores.
# The triples are FinRE's training rows. Arguments go to `finkw pretrain`.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv
use_data corpus cfleb
finkw pretrain --from-scratch t5 --size tiny --out out/fint5 \
  --corpus "text=$FINKW_DATA/corpus" --triples "$FINKW_DATA/cfleb/finre/train_list.json" \
  --plan text --plan 'text + 4*triples' \
  --steps 2000 --max-length 64 --optimizer lamb --rate 1e-2 --dropout 0 "$@"
