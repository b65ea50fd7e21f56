#!/usr/bin/env bash
# From data to report on Ascend: fine-tune a NEZHA scorer, expand the seeds, forecast. See --help.
exec "$(dirname "$0")/scripts/launch.sh" --device ascend "$@"
