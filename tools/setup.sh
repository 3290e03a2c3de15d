# shellcheck shell=bash
# Shared by the scripts beside it: installs what is missing and configures the build. Prints only to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${RACKCAST_BUILD:-$root/build}

build_packages=(g++ cmake ninja-build libfmt-dev libboost-dev libeigen3-dev libtbb-dev libcli11-dev nlohmann-json3-dev
  libprotozero-dev zlib1g-dev libyaml-cpp-dev libtomlplusplus-dev libpugixml-dev esbuild doctest-dev
  libbenchmark-dev pybind11-dev)

# need PACKAGE...: installs those of the Debian packages that are missing. Without apt there is no telling which are.
need() {
  command -v dpkg-query >/dev/null && command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || {
      echo "rackcast: as root, run: apt-get install ${missing[*]}" >&2
      return 1
    }
    as_root=(sudo)
  fi
  echo "rackcast: installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 </dev/null
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# configure [CMAKE_OPTION...]: prepares the build folder; without options, only the first time.
configure() {
  [[ -f $build/build.ninja && $# -eq 0 ]] && return 0
  need "${build_packages[@]}"
  cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING "$@" >&2 </dev/null || {
    echo "rackcast: the build needs these, by their Debian names: ${build_packages[*]}" >&2
    return 1
  }
}

# configure_all [CMAKE_OPTION...]: with the Python package too, for Debian's Python, which has what the tests need.
configure_all() {
  need pybind11-dev python3-dev
  local python=()
  command -v apt-get >/dev/null && python=(-DPython3_EXECUTABLE=/usr/bin/python3)
  configure -DRACKCAST_PYTHON=ON "${python[@]}" "$@"
}

# from_conda_forge PACKAGE...: prints the folder of an environment that holds them, and makes it the first time.
from_conda_forge() {
  local folder
  folder=$root/build-conda/$(cksum <<<"$*" | cut -d ' ' -f 1)
  if [[ ! -f $folder/complete ]]; then
    command -v micromamba >/dev/null || {
      echo "rackcast: this needs micromamba, to install from conda-forge: $*" >&2
      return 1
    }
    echo "rackcast: installing $*" >&2
    rm -rf "$folder"
    micromamba create -q -y -p "$folder" --override-channels -c conda-forge "$@" >&2 </dev/null || return 1
    touch "$folder/complete"
  fi
  echo "$folder"
}

# from_npm: installs the packages of package-lock.json into node_modules/, unless they are there.
from_npm() {
  cmp -s "$root/package-lock.json" "$root/node_modules/installed.json" && return 0
  command -v npm >/dev/null || need nodejs npm
  echo "rackcast: installing the packages of package.json" >&2
  npm ci --prefix "$root" --ignore-scripts --no-audit --no-fund --loglevel=error >&2 </dev/null
  cp "$root/package-lock.json" "$root/node_modules/installed.json"
}

# wheel_tools: prints the folder of the tools that build a wheel for `python3`.
wheel_tools() {
  from_conda_forge "python=$(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')" \
    scikit-build-core=1.1.1 pybind11=3.1.0 auditwheel=6.6.0 patchelf
}

# compile [TARGET...]: quiet when there is nothing to do. The lock lets several runs start at once.
compile() {
  local lock=()
  command -v flock >/dev/null && lock=(flock "$build")
  "${lock[@]}" ninja -C "$build" "$@" </dev/null |
    sed -u -e '/^ninja: Entering/d' -e '/^ninja: no work/d' -e '/Re-checking globbed/d' >&2
}

# check_server PROGRAM EXPECTED: that copy of the program serves its page, and that file as the main comparison.
check_server() {
  RACKCAST_BUILD=$(dirname "$1") python3 -B "$root/tests/tools/server.py" | cmp - "$2"
}

# configure_sanitized FOLDER SANITIZERS [CMAKE_OPTION...]: makes that folder of the checkout the build, with Clang.
configure_sanitized() {
  build=$root/$1
  need clang-19 libclang-rt-19-dev llvm-19
  configure -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Sanitize -DRACKCAST_SANITIZE="$2" \
    -DRACKCAST_KIT=OFF -DRACKCAST_INSTALL=OFF "${@:3}"
}
