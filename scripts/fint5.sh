#!/usr/bin/env bash
# A tiny T5 with masked triples and one without, for equal steps: about 20 minutes on 2 cores.
# The triples are FinRE's training rows. Arguments go to `finkw pretrain`.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv
use_data corpus cfleb
finkw pretrain --from-scratch t5 --size tiny --out out/fint5 \
  --corpus "text=$FINKW_DATA/corpus" --triples "$FINKW_DATA/cfleb/finre/train_list.json" \
  --plan text --plan 'text + 2*triples' \
  --steps 2400 --max-length 96 --rate 3e-3 --dropout 0 "$@"
