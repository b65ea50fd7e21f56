# shellcheck shell=bash
# Sourced by launch.sh. Defines use_cann, which sets up Huawei's CANN and chooses a MindSpore for it.

# The lists in mindspore/run_check/_check_version.py, which go by the Version in version.info.
CANN_TABLE='  CANN                     Version in version.info   MindSpore
  8.0 and older            7.6 and older, or 8.0     none that ms-finkw runs on
  8.1, and 8.2 before RC1  7.7, 7.8                  2.7.0
  8.2, 8.3, 8.5, 9.0, 9.1  the same                  2.10'

# use_cann: source CANN's environment unless that has been done, and set MINDSPORE to a requirement.
use_cann() {
  [[ -n "${ASCEND_OPP_PATH:-}" ]] || source_cann
  local home="${ASCEND_HOME_PATH:-$(dirname "${ASCEND_OPP_PATH:-.}")}" version
  version=$(cann_version "$home")
  # shellcheck disable=SC2034 # launch.sh and venv.sh read them
  case "$version" in
    7.7 | 7.8) MINDSPORE='mindspore==2.7.0' NEWEST_PYTHON=11 ;;
    8.2 | 8.3 | 8.5 | 9.0 | 9.1 | unknown) MINDSPORE='mindspore==2.10.*' ;;
    *)
      echo "The CANN in $home has the version $version, which no MindSpore here accepts." >&2
      echo "Install one from this table, or name another's folder in ASCEND_HOME_PATH:" >&2
      echo "$CANN_TABLE" >&2
      exit 2
      ;;
  esac
  echo "CANN in $home has the version $version, and goes with $MINDSPORE." >&2
}

source_cann() {
  local place prefix places=(${ASCEND_HOME_PATH:+"$ASCEND_HOME_PATH" "$(dirname "$ASCEND_HOME_PATH")"})
  for prefix in ${CONDA_PREFIX:+"$CONDA_PREFIX"} /usr/local "$HOME"; do
    places+=("$prefix"/Ascend/{cann,ascend-toolkit,nnae})
  done
  for place in "${places[@]}"; do
    if [[ -f "$place/set_env.sh" ]]; then
      set +eu # CANN's script reads variables that may be unset
      # shellcheck source=/dev/null
      source "$place/set_env.sh"
      set -eu
      return
    fi
  done
  echo "CANN's set_env.sh is in none of these folders. Install CANN, or source that file first:" >&2
  printf '  %s\n' "${places[@]}" >&2
  exit 2
}

# cann_version HOME: print the major and minor version, or "unknown".
cann_version() {
  local found
  found=$(sed -nE 's/^Version=([0-9]+\.[0-9]+).*/\1/p' "$1"/{compiler,opp}/version.info 2>/dev/null) || true
  found=${found%%$'\n'*}
  echo "${found:-unknown}"
}
