# Sourced by scripts/test and .ci/run. It keeps the virtual environment and Cargo's build outside the checkout.

build_dir="${XDG_CACHE_HOME:-$HOME/.cache}/girih-build"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$build_dir/target}"
export VIRTUAL_ENV="$build_dir/venv"
export PIP_DISABLE_PIP_VERSION_CHECK=1
unset PYTHONHOME

results=()
status=0

# Makes the virtual environment if need be, puts it first on the path, and installs a file of requirements.
install_python_tools() {
    if ! "$VIRTUAL_ENV/bin/python" -m pip --version >/dev/null 2>&1; then
        "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || return
        "${PYTHON:-python3}" -m venv --clear "$VIRTUAL_ENV" || return
    fi
    export PATH="$VIRTUAL_ENV/bin:$PATH"
    python -m pip install --quiet --requirement "$1"
}

# step NAME COMMAND...: runs the command and records its result. A failure does not stop the later steps.
step() {
    local name=$1
    shift
    printf '\n== %s\n' "$name"
    if "$@"; then
        results+=("ok       $name")
    else
        results+=("FAILED   $name")
        status=1
        return 1
    fi
}

# unavailable NAME REASON: a user may lack a suite's tools, but CI must run everything.
unavailable() {
    if [[ -n "${CI:-}" ]]; then
        results+=("FAILED   $1: $2")
        status=1
    else
        results+=("skipped  $1: $2")
    fi
}

finish() {
    printf '\n== Results\n'
    printf '%s\n' "${results[@]}"
    exit "$status"
}
