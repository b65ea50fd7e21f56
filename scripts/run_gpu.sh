#!/usr/bin/env bash
# From data to report on NVIDIA GPUs: fine-tune a NEZHA scorer, expand the seeds, forecast. See --help.
set -euo pipefail

for cuda in "${CUDA_HOME:-}" /usr/local/cuda-11.{6,1}; do
  if [[ -n "$cuda" && -d "$cuda/lib64" ]]; then
    export CUDA_HOME="$cuda" PATH="$cuda/bin:$PATH"
    export LD_LIBRARY_PATH="$cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    break
  fi
done
exec "$(dirname "$0")/launch.sh" --device gpu "$@"
