#!/usr/bin/env bash
# Runs the README's commands, and the fast tests that Wine can, with Windows's Python.
# It needs wine, gcc-mingw-w64-x86-64-win32, micromamba and uv. Arguments replace the list of tests.
set -euo pipefail
cd "$(dirname "$0")/.."
# Wine's folder links to the whole disk, so it stays out of the checkout.
root=${XDG_CACHE_HOME:-$HOME/.cache}/rosenblatt-windows
python=$root/python

if [ ! -e "$root/ready" ]; then
  micromamba create --yes --quiet --platform win-64 --prefix "$python" --channel conda-forge python=3.11
  uv pip install --quiet --python-platform windows --python-version 3.11 --only-binary :all: \
    --target "$python/Lib/site-packages" --requirement pyproject.toml --extra serve --extra sql \
    httpx hypothesis openpyxl pandas polars pytest
  rm -f "$python/DLLs/_wmi.pyd" # Wine 8 lacks what it needs
  # Wheels that are written in Rust get their random numbers from a library that Wine 8 lacks.
  x86_64-w64-mingw32-gcc -shared -x c - -o "$python/bcryptprimitives.dll" -ladvapi32 <<'END'
unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *data, unsigned long long size) { return SystemFunction036(data, size); }
END
fi

export WINEPREFIX=$root/wine WINEDEBUG=-all WINEPATH="Z:$python;Z:$python/Library/bin"
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe=d'
export PYTHONPATH="Z:$PWD/src" NUMBA_CACHE_DIR="Z:$root/numba" OPENBLAS_NUM_THREADS=1
if [ ! -e "$root/ready" ]; then
  wineboot -i >/dev/null 2>&1
  winecfg -v win10 >/dev/null 2>&1
  touch "$root/ready"
fi

# Wine's Python needs an input that is empty and an output that is a pipe.
windows_python() { : | wine "$python/python.exe" "$@" 2>&1 | cat; }
rosenblatt() { windows_python -m rosenblatt "$@"; }

commands=$(sed -n '/^```sh/,/^```$/{/^rosenblatt/p}' README.md)
mkdir -p "$root/work"
(cd "$root/work" && eval "$commands")

# What only Windows does: a ? that looks like a wildcard, and the device NUL.
(
  cd "$root/work"
  touch z
  printf 'x,y\n1,a\n?,a\n8,b\n9,b\n' >gaps.csv
  rosenblatt train gaps.csv --missing '?' -o gaps.model
  discarded=$(rosenblatt predict gaps.model gaps.csv -o NUL)
  [[ $discarded != *prediction* ]]
)

[ $# -gt 0 ] || set -- tests/core/test_books.py tests/classroom/test_homework.py \
  tests/io/test_deciding.py tests/runtime/test_predictor.py tests/tables/test_model_life.py
# These need the exports' compilers and databases, or symbolic links, which Wine's Python lacks.
left_out="digits_in_strings or remembers_how_numbers or test_provenance or only_numpy_and_safetensors"
windows_python -m pytest -q -m "not slow" -k "not ($left_out)" -p no:cacheprovider "$@"
