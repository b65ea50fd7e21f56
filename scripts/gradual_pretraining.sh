#!/usr/bin/env bash
# Three plans of equal steps for a tiny BERT and a tiny NEZHA, judged by held-out loss and on FinFE.
# Each family takes about 20 minutes on 2 cores. Arguments go to `finkw compare-plans`.
# FAMILIES may name one family, and OUT another folder.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv
use_data general-text corpus cfleb
corpus="$FINKW_DATA/corpus" finfe="$FINKW_DATA/cfleb/finfe"
for family in ${FAMILIES:-bert nezha}; do
  finkw compare-plans --from-scratch "$family" --size tiny --out "${OUT:-out/plans}/$family" \
    --corpus "general=$FINKW_DATA/general-text" --corpus "news=$corpus/sohu" \
    --corpus "notes=$corpus/quant-wiki" --corpus "notes=$corpus/quant-wiki-methods" \
    --corpus "notes=$corpus/exam-markets" --corpus "notes=$corpus/exam-law" \
    --plan general:1500 --plan 'general + news + notes:1500' \
    --plan 'general:500 -> news:500 -> notes:500' \
    --max-length 64 --rate 2e-3 --further-rate 2e-3 --dropout 0 \
    --task "finfe=$finfe/train_list.json" --test "finfe=$finfe/eval_list.json" \
    --task-batch 64 --task-epochs 2 --task-rate 5e-4 "$@"
done
