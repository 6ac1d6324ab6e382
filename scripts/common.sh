# What the scripts share. Their messages go to standard error, so that an application's output stays clean.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=${PARTERRE_BUILD_DIR:-$root/build}
python_packages=$root/build-python

say() { echo "parterre: $*" >&2; }

die() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Installs those of the Debian packages that are missing. Without root it lists them, and stops unless --optional.
install_packages() {
  have dpkg-query || return 0 # elsewhere, CMake names what is missing
  local optional=''
  if [[ $1 == --optional ]]; then
    optional=yes
    shift
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)) && [[ $optional ]]; then
    say "going on without optional packages; install them with: sudo apt-get install ${missing[*]}"
    return 0
  fi
  ((EUID == 0)) || die "packages are missing; install them with: sudo apt-get install ${missing[*]}"
  say "installing ${missing[*]}"
  apt-get update -qq >&2 || say "could not refresh the package lists; trying those at hand"
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >&2 || [[ $optional ]]
}

# A compiler, CMake or MPI that is on the PATH already, from a cluster's modules for instance, is used as it is.
install_build_packages() {
  local packages=(libhwloc-dev zlib1g-dev libfmt-dev libcli11-dev nlohmann-json3-dev libgtest-dev libboost-context-dev)
  have "${CXX:-g++}" || packages+=(g++)
  have cmake || packages+=(cmake)
  have ninja || have make || packages+=(ninja-build)
  have python3 || packages+=(python3)
  # Debian's mpicxx comes without the headers, so only its package can vouch for it.
  if ! have mpicxx || ! have mpirun || [[ $(realpath "$(command -v mpicxx)") == /usr/bin/opal_wrapper ]]; then
    packages+=(openmpi-bin libopenmpi-dev)
  fi
  install_packages "${packages[@]}"
  if [[ $(realpath "$(command -v mpicxx)") == /usr/bin/opal_wrapper && ${PARTERRE_HDF5:-} != OFF ]]; then
    install_packages --optional libhdf5-openmpi-dev
  fi
  install_packages --optional libnetcdf-dev libzip-dev libmatio-dev libisal-dev libpng-dev

  [[ ${PARTERRE_OPENCL:-} != OFF ]] || return 0
  packages=(ocl-icd-opencl-dev libboost-dev)
  compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null || packages+=(pocl-opencl-icd)
  install_packages --optional "${packages[@]}"
}

# Installs the packages that are not yet in build-python/, where the tests and the plots look. Options go to pip.
install_python_packages() {
  local word options=() missing=()
  for word; do
    if [[ $word == -* ]]; then
      options+=("$word")
    else
      compgen -G "$python_packages/${word%%=*}-*.dist-info" >/dev/null || missing+=("$word")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  python3 -m pip --version >/dev/null 2>&1 || install_packages --optional python3-pip
  python3 -m pip install -qq --disable-pip-version-check --no-compile --only-binary :all: --target "$python_packages" \
    "${options[@]}" "${missing[@]}" >&2
}

install_lint_packages() { install_packages git clang-format-19 clang-tidy-19 shellcheck python3-venv; }
install_hip_packages() { install_packages hipcc libamdhip64-dev rocm-device-libs librocprim-dev libomp-15-dev; }

nvidia_gpu_count() {
  local count visible
  count=$({ nvidia-smi -L 2>/dev/null || true; } | grep -c '^GPU ' || true)
  if [[ -v CUDA_VISIBLE_DEVICES ]]; then
    visible=$(tr ',' '\n' <<<"$CUDA_VISIBLE_DEVICES" | grep -c '^[^-]' || true)
    ((visible >= count)) || count=$visible
  fi
  echo "$count"
}

built_for_a_gpu() { grep -q '^PARTERRE_GPU_VENDOR:INTERNAL=.' "$build_dir/CMakeCache.txt"; }

# Builds the given targets. With no GPU in sight the host compiler builds the loops, because it makes faster CPU code.
build() {
  install_build_packages
  local cuda=OFF log
  (($(nvidia_gpu_count) == 0)) || cuda=AUTO
  if have ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  log=$(cmake -S "$root" -B "$build_dir" "-DPARTERRE_CUDA=${PARTERRE_CUDA:-$cuda}" -DPARTERRE_NATIVE=ON \
    "-DPARTERRE_HIP=${PARTERRE_HIP:-AUTO}" "-DPARTERRE_OPENCL=${PARTERRE_OPENCL:-AUTO}" "-DPARTERRE_HDF5=${PARTERRE_HDF5:-AUTO}" "-DPython3_EXECUTABLE=$(command -v python3)" -DCMAKE_UNITY_BUILD=ON 2>&1) ||
    die "configuring failed:"$'\n'"$log"
  if [[ ${PARTERRE_CUDA:-$cuda} == AUTO ]] && ! built_for_a_gpu; then
    say "the GPU is not used: $(sed -n 's/.*has no CUDA, as //p' <<<"$log")"
  fi
  cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@" >&2
}

# Lets Open MPI 4 and 5 run as root and with more ranks than cores.
allow_any_launch() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}

source_files() { git -C "$root" ls-files --cached --others --exclude-standard "$@"; }
