#!/usr/bin/env bash
# What run_ascend.sh and run_gpu.sh share.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"
# shellcheck source=scripts/cann.sh
source "$ROOT/scripts/cann.sh"

SECONDS_FOR_ALL_MACHINES=3600 # msrun's own 600 may pass while another machine is still installing

usage() {
  cat <<'TEXT'
Usage: run_ascend.sh | scripts/run_gpu.sh
         --train FILE --seeds FILE --corpus PATH --prices FILE --search PATH --out DIR [FLAG VALUE]...

Checks the files and the device, fine-tunes a scorer into DIR/scorer, and runs the main job with it
into DIR. If it is stopped, the same command resumes.

  --model NAME|DIR      the encoder to fine-tune  [sijunhe/nezha-cn-base]
  --devices N           devices on this machine  [1]
  --machines N          machines; each runs this command, with DIR on a shared file system  [1]
  --machine-rank N      0 on the first machine, which also writes the report  [0]
  --master ADDRESS      the first machine's IP address  [127.0.0.1]
  --port N              a free port there  [8118]
  --device cpu          rehearse without an accelerator
  --skip-doctor         do not check the device first
  --similarity-model M  `finkw run`'s --model
  --forecast-epochs N   `finkw run`'s --epochs
  --config FILE         `finkw run`'s flags, from TOML
  --finetune-config F   `finkw finetune`'s flags, from TOML

Any other flag, such as --kind one-pass or --target volume, goes to the command that has it.
TEXT
}

refuse() {
  echo "$1; see --help" >&2
  exit 2
}

# The commands' own help says which flags they have, and which of those take no value.
flags_of() { finkw "$1" --help | sed -nE 's/^  (--[a-z-]+)( [^ ])?.*/\1\2/p' | sed -E 's/ .$/=/'; }
has() { [[ $'\n'$1$'\n' == *$'\n'"$2"$'\n'* ]]; }

device=auto before=''
for argument; do
  case "$before $argument" in
    *" -h" | *" --help") usage && exit ;;
    "--device "*) device=$argument ;;
    *" --device="*) device=${argument#*=} ;;
  esac
  before=$argument
done
packages=()
case "$device" in
  ascend) use_cann && packages=(ascend "$MINDSPORE") ;;
  gpu) packages=(gpu) ;;
esac
command -v finkw >/dev/null || use_venv ${packages[@]+"${packages[@]}"}
PATH="$(dirname "$(readlink -f "$(command -v finkw)")"):$PATH" # its own msrun and python3
run_flags=$(flags_of run) finetune_flags=$(flags_of finetune)

model=sijunhe/nezha-cn-base devices=1 machines=1 rank=0 master=127.0.0.1 port=8118
precision=auto level=O0 doctor=yes out='' finetune=() run=()
while (($#)); do
  case "$1" in
    --skip-doctor) doctor='' && shift && continue ;;
    --check) refuse "--check is always done first" ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
  esac
  if has "$run_flags" "$1"; then run+=("$1") && shift && continue; fi
  if has "$finetune_flags" "$1"; then finetune+=("$1") && shift && continue; fi
  [[ "$1" == --* && $# -gt 1 ]] || refuse "expected a flag and its value, not $1"
  case "$1" in
    --model) model=$2 ;;
    --devices) devices=$2 ;;
    --machines) machines=$2 ;;
    --machine-rank) rank=$2 ;;
    --master) master=$2 ;;
    --port) port=$2 ;;
    --device) ;;
    --precision) precision=$2 ;;
    --jit-level) level=$2 ;;
    --out) out=$2 ;;
    --similarity-model) run+=(--model "$2") ;;
    --forecast-epochs) run+=(--epochs "$2") ;;
    --config) run+=("$1" "$2") ;;
    --encoding) run+=("$1" "$2") && finetune+=("$1" "$2") ;;
    --finetune-config) finetune+=(--config "$2") ;;
    *)
      if has "$finetune_flags" "$1="; then
        finetune+=("$1" "$2")
      elif has "$run_flags" "$1="; then
        run+=("$1" "$2")
      else
        refuse "neither finkw run nor finkw finetune has $1"
      fi
      ;;
  esac
  shift 2
done
[[ -n "$out" && ${#run[@]} -gt 0 && ${#finetune[@]} -gt 0 ]] ||
  refuse "--train, --seeds, --corpus, --prices, --search and --out are needed"
[[ "$devices $machines $rank" =~ ^[1-9][0-9]*\ [1-9][0-9]*\ (0|[1-9][0-9]*)$ ]] ||
  refuse "--devices and --machines must be whole numbers from 1, and --machine-rank from 0"
((rank < machines)) || refuse "--machine-rank must be below --machines"
[[ $machines == 1 || $master != 127.0.0.1 ]] || refuse "several machines need --master"

run+=(--device "$device" --precision "$precision" --scorer "$out/scorer" --out "$out")
finetune+=(--device "$device" --precision "$precision" --jit-level "$level")
finetune+=(--model "$model" --out "$out/scorer")

# Refuse now what would otherwise be refused after hours of training, or by every worker at once.
((rank)) || finkw run --check "${run[@]}"
finkw finetune --check "${finetune[@]}"
if [[ -n "$doctor" ]]; then
  finkw doctor --device "$device" --precision "$precision" --jit-level "$level" --devices "$devices" >&2
fi

if ((devices * machines == 1)); then
  finkw finetune "${finetune[@]}" >&2
else
  logs="$out/logs/machine-$rank"
  msrun --worker_num $((devices * machines)) --local_worker_num "$devices" --node_rank "$rank" \
    --master_addr "$master" --master_port "$port" --log_dir "$logs" --join True \
    --cluster_time_out "$SECONDS_FOR_ALL_MACHINES" \
    python3 "$(command -v finkw)" finetune "${finetune[@]}" >&2 &
  # msrun detaches its workers, and only on SIGINT does it take them with it.
  trap 'kill -INT $!; wait; exit 130' INT TERM HUP
  if ! wait $!; then
    grep -h '^finkw: ' "$logs"/worker_*.log | sort -u >&2 && exit 2
    exit 1
  fi
  trap - INT TERM HUP
fi
((rank)) || finkw run "${run[@]}"
