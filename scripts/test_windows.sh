#!/usr/bin/env bash
# Run pytest with a Windows Python under Wine. The arguments are passed to pytest.
#
# The first run downloads Python from conda-forge and the Windows wheels from PyPI. They are
# kept in the folder $WINDOWS_ENV, which is .windows by default. $PYTHON is a Linux Python
# (3.11 or later) that has pip.
set -euo pipefail
cd "$(dirname "$0")/.."

# Python 3.12 and later use WMI and CopyFile2, which Wine 8 lacks.
python_version=3.11
linux_python=${PYTHON:-python3}
folder=$(realpath --canonicalize-missing "${WINDOWS_ENV:-.windows}")

require() {
    if ! command -v "$1" >/dev/null; then
        echo "error: the Windows tests need $1: $2" >&2
        exit 2
    fi
}

install_python() {
    rm -rf "$folder/python" "$folder/requirements.txt"
    micromamba create --yes --quiet --platform win-64 --override-channels --channel conda-forge \
        --root-prefix "$folder/micromamba" --prefix "$folder/python" "python=$python_version"
    rm -rf "$folder/micromamba"

    # Wheels written in Rust need ProcessPrng from bcryptprimitives.dll, which Wine 8 lacks.
    # This DLL forwards the call to an older function that takes the same arguments.
    printf '%s\n' 'LIBRARY bcryptprimitives.dll' 'EXPORTS' \
        'ProcessPrng = advapi32.SystemFunction036' >"$folder/bcryptprimitives.def"
    ld -m i386pep --dll --entry 0 -o "$folder/python/bcryptprimitives.dll" \
        "$folder/bcryptprimitives.def"

    wine wineboot --init
    wine winecfg -v win10
    touch "$folder/python/.installed-$python_version"
}

list_requirements() {
    "$linux_python" -c '
import tomllib
with open("pyproject.toml", "rb") as file:
    print(*tomllib.load(file)["project"]["dependencies"], sep="\n")'
    # pip reads environment markers as if for Linux, so it would leave out colorama, which
    # pytest and Typer need on Windows.
    printf '%s\n' pytest colorama mutagen
}

install_packages() {
    local target=$folder/python/Lib/site-packages
    rm -rf "$target" "$folder/requirements.txt"
    "$linux_python" -m pip install --quiet --no-compile --target "$target" \
        --platform win_amd64 --python-version "$python_version" --only-binary :all: \
        --requirement <(echo "$requirements")
    echo "$requirements" >"$folder/requirements.txt"
}

require wine "on Debian, install the packages wine and wine64"
require micromamba "install it from conda-forge"
require ld "on Debian, install the package binutils"

export WINEPREFIX=$folder/wine WINEARCH=win64 WINEDEBUG=-all
# Use conda-forge's C runtime, since Wine's is incomplete. Turn off Mono, Gecko and the debugger,
# which would wait for a click.
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winedbg.exe='
# Wine shows the Linux file system as drive Z.
export WINEPATH="Z:$folder/python;Z:$folder/python/Library/bin"

[ -e "$folder/python/.installed-$python_version" ] || install_python
requirements=$(list_requirements)
cmp --silent "$folder/requirements.txt" <<<"$requirements" || install_packages

export PYTHONPATH="Z:$PWD/src" NUMBA_CACHE_DIR="Z:$folder/numba"
unset PYTHONDONTWRITEBYTECODE # Without bytecode files, every worker takes seconds to start.
report=$folder/report.xml
rm -f "$report"
# With pipes as its standard streams, Python behaves the same in a terminal and in a log.
: | wine "$folder/python/python.exe" -m pytest -p no:cacheprovider --junit-xml "Z:$report" "$@" 2>&1 | cat

# A crash inside Wine can end with status 0, but pytest then writes no report.
if [ ! -e "$report" ]; then
    echo "error: pytest did not run to its end" >&2
    exit 1
fi
