#!/usr/bin/env bash
# From data to report on NVIDIA GPUs: fine-tune a NEZHA scorer, expand the seeds, forecast. See --help.
exec "$(dirname "$0")/launch.sh" --device gpu "$@"
