# shellcheck shell=bash
# Sourced by the other scripts. Sets ROOT, and defines use_venv and use_data.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
: "${NEWEST_PYTHON:=12}" # as in 3.12. MindSpore 2.7.0 has no wheel for that one.

# use_venv [EXTRAS [PIN...]]: put .venv (or FINKW_VENV) first on PATH, after making and filling it
# if needed. A pin is a further requirement, such as mindspore==2.7.0.
# shellcheck disable=SC2120
use_venv() {
  local venv="${FINKW_VENV:-$ROOT/.venv}" extra="${1:-}" python wanted
  if [[ ! -x "$venv/bin/pip" ]]; then
    python=$(find_python) || {
      echo "Python 3.10 to 3.$NEWEST_PYTHON is needed, and none was found. Name one in PYTHON, or" >&2
      echo "run this command, which needs no root, and then start again:" >&2
      echo "  $(command_for_python "$venv")" >&2
      exit 2
    }
    "$python" -m venv "$venv"
  fi
  export PATH="$venv/bin:$PATH"

  local stamp="$venv/installed${extra:+-$extra}"
  wanted=$(cat "$ROOT/pyproject.toml" "$ROOT/requirements.txt" - <<<"${*:2}" | cksum)
  if [[ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]]; then
    echo "Installing into $venv. The first time, this takes a few minutes." >&2
    (cd "$ROOT" && python -m pip install --quiet --editable ".${extra:+[$extra]}" "${@:2}") >&2
    echo "$wanted" >"$stamp"
  fi
}

# use_data PART...: where FINKW_DATA is unset, download these parts into data/ and use that.
use_data() {
  if [[ -z "${FINKW_DATA:-}" ]]; then
    FINKW_DATA="$ROOT/data"
    python "$ROOT/scripts/download_data.py" "$FINKW_DATA" "${@/#/--only=}" >&2
  fi
}

find_python() {
  local python check="import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, $NEWEST_PYTHON))"
  for python in ${PYTHON:+"$PYTHON"} python3 python3.12 python3.11 python3.10; do
    if "$python" -c "$check" 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  return 1
}

# command_for_python VENV: print the command that makes VENV with a Python of its own.
command_for_python() {
  if command -v conda >/dev/null; then
    printf 'conda create --yes --prefix %q python=3.11 pip' "$1"
  else
    printf 'python3 -m pip install uv && python3 -m uv venv --seed --python 3.11 %q' "$1"
  fi
}
