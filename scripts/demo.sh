#!/usr/bin/env bash
# Set up .venv and run the main job on the built-in sample. Arguments go to `finkw demo`.
set -euo pipefail
# shellcheck source=scripts/venv.sh
source "$(dirname "$0")/venv.sh"

use_venv
finkw demo --out out/demo "$@"
