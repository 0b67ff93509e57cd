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

# Succeeds if PoCL and the loader of OpenCL drivers are installed.
has_opencl() {
    compgen -G '/etc/OpenCL/vendors/*pocl*.icd' >/dev/null &&
        [[ "$(PATH="$PATH:/sbin" ldconfig -p)" == *libOpenCL.so.1* ]]
}

# Names Oclgrind's library for the tests, which also build a plugin against its headers.
has_oclgrind() {
    local library
    echo '#include <oclgrind/Plugin.h>' | "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1 || return
    for library in "${GIRIH_TEST_OCLGRIND:-}" /usr{,/local}/lib{,64}{/oclgrind,}/liboclgrind-rt.so; do
        [[ -f "$library" ]] && export GIRIH_TEST_OCLGRIND="$library" && return
    done
}

# NVIDIA's wheel is laid out like a toolkit, which is how tests outside Python find it.
install_nvrtc() {
    install_python_tools tests/requirements-cuda.txt || return
    CUDA_PATH="$(python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/nvidia/cuda_nvrtc"
    export CUDA_PATH
}

# Spark takes its Java from JAVA_HOME, or else from the path. The tests also compile a program.
has_jdk() {
    local version
    version="$("${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version 2>&1)" || return
    [[ "$version" =~ javac\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 17))
}

# Netlib's programs that check a BLAS.
has_blas_testers() {
    compgen -G '/usr/lib/*/blas/xblat3d' >/dev/null
}

# Verilator compiles each design with make and a C++ compiler.
has_hardware_tools() {
    hash verilator iverilog yosys make g++ 2>/dev/null
}

# Only for root and CI: a user's tests should not change the system.
install_debian_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    command -v apt-get >/dev/null || return
    if ((EUID != 0)); then
        [[ -n "${CI:-}" ]] || return
        apt=(sudo --non-interactive "${apt[@]}")
    fi
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "$@" >/dev/null
}

# provide CHECK PACKAGE...: installs the packages unless the check passes without them.
provide() {
    "$1" || { install_debian_packages "${@:2}" && "$1"; }
}

# Installs what it can, and lists the rest in GIRIH_TEST_WITHOUT, for the tests that need it to pass over.
prepare_test_tools() {
    local opencl=(pocl-opencl-icd ocl-icd-libopencl1) oclgrind=(oclgrind liboclgrind-dev opencl-c-headers g++)
    local hardware=(verilator iverilog yosys make g++) missing=()
    if ! provide has_opencl "${opencl[@]}"; then
        missing+=(opencl)
        unavailable "OpenCL tests" "they need PoCL (in Debian: ${opencl[*]})"
    fi
    if ! provide has_oclgrind "${oclgrind[@]}"; then
        missing+=(oclgrind)
        unavailable "Oclgrind tests" "they need it, its headers and a C++ compiler (in Debian: ${oclgrind[*]})"
    fi
    if ! install_nvrtc; then
        missing+=(nvrtc)
        unavailable "NVRTC tests" "they need Python 3.10 or later with venv, and tests/requirements-cuda.txt"
    fi
    # Newer releases of Debian have only a later Java.
    if ! { provide has_jdk openjdk-17-jdk-headless || provide has_jdk default-jdk-headless; }; then
        missing+=(spark)
        unavailable "Spark tests" "they need a JDK for Java 17 or later (in Debian: openjdk-17-jdk-headless)"
    elif ! install_python_tools tests/requirements-spark.txt; then
        missing+=(spark)
        unavailable "Spark tests" "they need Python 3.10 or later with venv, and tests/requirements-spark.txt"
    fi
    if ! provide has_blas_testers libblas-test; then
        missing+=(blas-testers)
        unavailable "Netlib's BLAS tests" "they need its test programs (in Debian: libblas-test)"
    fi
    if ! provide has_hardware_tools "${hardware[@]}" || ! install_python_tools tests/requirements-fpga.txt; then
        missing+=(fpga)
        unavailable "FPGA tests" "they need tests/requirements-fpga.txt, and simulators (in Debian: ${hardware[*]})"
    fi
    GIRIH_TEST_WITHOUT="$(IFS=,; echo "${missing[*]}")"
    export GIRIH_TEST_WITHOUT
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
