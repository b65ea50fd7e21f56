# shellcheck shell=bash
# Sourced by the other scripts. Sets ROOT, and defines use_venv and use_data.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# use_venv [EXTRAS]: put .venv (or FINKW_VENV) first on PATH, after making and filling it if needed.
use_venv() {
  local venv="${FINKW_VENV:-$ROOT/.venv}" extra="${1:-}" python wanted
  if [[ ! -x "$venv/bin/pip" ]]; then
    python=$(find_python) || {
      echo "MindSpore needs Python 3.10, 3.11 or 3.12. Install one, or name it in PYTHON." >&2
      exit 2
    }
    "$python" -m venv "$venv"
  fi
  export PATH="$venv/bin:$PATH"

  local stamp="$venv/installed${extra:+-$extra}"
  wanted=$(cat "$ROOT/pyproject.toml" "$ROOT/requirements.txt" | cksum)
  if [[ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]]; then
    echo "Installing into $venv. The first time, this takes a few minutes." >&2
    (cd "$ROOT" && python -m pip install --quiet --editable ".${extra:+[$extra]}") >&2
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
  local python check='import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 13))'
  for python in ${PYTHON:+"$PYTHON"} python3 python3.12 python3.11 python3.10; do
    if "$python" -c "$check" 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  return 1
}
