#!/usr/bin/env bash
# Check, without a card, that MindSpore's real GPU plug-in loads from the extra `gpu` alone, and
# that doctor names each library that is taken away. It needs a C compiler, 5 GB of disk, and a
# machine without an NVIDIA driver or CUDA 11. The environment is .venv-gpu.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"
export FINKW_VENV="${FINKW_VENV:-$ROOT/.venv-gpu}"
use_venv gpu

scratch=$(mktemp -d) away=''
trap '[[ -z "$away" ]] || mv "$away.away" "$away"; rm -r "$scratch"' EXIT
mkdir -p "$scratch/driver" "$scratch/cuda-12/bin"

# A stand-in driver, whose every function answers that there is no card, and a CUDA 12 toolkit.
for name in cuInit cuDeviceGetAttribute cuGetErrorName cuLaunchKernel cuModuleGetFunction \
  cuModuleLoadDataEx cuModuleUnload cuStreamSynchronize; do
  echo "int $name(void) { return 100; }"
done | cc -shared -fPIC -Wl,-soname,libcuda.so.1 -o "$scratch/driver/libcuda.so.1" -x c -
printf '#!/bin/sh\necho "Cuda compilation tools, release 12.4, V12.4.131"\n' >"$scratch/cuda-12/bin/nvcc"
chmod +x "$scratch/cuda-12/bin/nvcc"
export CUDA_HOME="$scratch/cuda-12" LD_LIBRARY_PATH="$scratch/driver" FINKW_CACHE="$scratch/cache"

# expect TEXT...: doctor, which ends by refusing the absent card, must say each of these.
expect() {
  local said text
  said=$(finkw doctor --device gpu 2>&1) || true
  for text; do
    [[ "$said" == *"$text"* ]] || { printf 'doctor does not say "%s":\n%s\n' "$text" "$said" && exit 1; }
  done
  echo "ok: $*"
}

expect "MindSpore's plug-in loads"
libraries=$(python -c 'from ms_finkw.runtime.cards import CUDA_LIBRARIES as x; print(*x)')
for name in libcuda.so.1 $libraries; do
  away=$(find "$scratch/driver" "$FINKW_VENV" -name "$name" -print -quit)
  mv "$away" "$away.away"
  expect "plug-in does not load" "$name"
  mv "$away.away" "$away" && away=''
done
