#!/usr/bin/env bash
# Trains, predicts and prints CFLEB's boards for each system named: trivial, bert or t5.
# On 2 cores, bert takes about 45 minutes, and t5 about 15 after scripts/fint5.sh.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv
use_data cfleb
data="$FINKW_DATA/cfleb"
(($#)) || set -- trivial bert t5
for system in "$@"; do
  out="out/cfleb/$system"
  train=(finkw cfleb train --data "$data" --out "$out/models" --batch 16)
  answers=(--model "$out/models")
  case "$system" in
  trivial) answers=(--trivial) ;;
  bert)
    top=(--layers 8 --freeze 6 --max-length 96 --rate 2e-4)
    "${train[@]}" "${top[@]}" --epochs 2 --task finnl
    "${train[@]}" "${top[@]}" --epochs 1 --task finre --task finfe --task finnsp
    ;;
  t5)
    "${train[@]}" --model "out/fint5/text+4=triples" \
      --max-length 128 --steps 600 --optimizer lamb --rate 1e-2 --dropout 0
    ;;
  *)
    echo "$system is none of trivial, bert and t5" >&2
    exit 2
    ;;
  esac
  finkw cfleb predict --data "$data" --out "$out/predictions" "${answers[@]}" >&2
  finkw cfleb score --gold "$data" --predictions "$out/predictions" | tee "$out/boards.json"
done
