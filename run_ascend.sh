#!/usr/bin/env bash
# From data to report on Ascend: fine-tune a NEZHA scorer, expand the seeds, forecast. See --help.
set -euo pipefail

if [[ -z "${ASCEND_OPP_PATH:-}" ]]; then
  for cann in "${ASCEND_HOME_PATH:-}" {/usr/local,"$HOME"}/Ascend/{cann,ascend-toolkit}; do
    if [[ -n "$cann" && -f "$cann/set_env.sh" ]]; then
      set +eu # CANN's script reads variables that may be unset
      # shellcheck source=/dev/null
      source "$cann/set_env.sh"
      set -eu
      break
    fi
  done
fi
exec "$(dirname "$0")/scripts/launch.sh" --device ascend "$@"
