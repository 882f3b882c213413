# shellcheck shell=bash
# Chooses, installs and enters the pinned conda-forge environments. Sourced by ./dev, which sets $root.

cache=${MUSTER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/muster}
[[ $cache == /* ]] || cache=$PWD/$cache

# What the CUDA set (CUDA 12.9) needs from the machine.
readonly min_driver=525 min_compute_capability=70

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}

# Prints why this machine cannot use the CUDA set, or nothing if it can.
cuda_obstacle() {
  local cards driver capability
  if ! command -v nvidia-smi >/dev/null; then
    echo "no NVIDIA driver is installed (there is no nvidia-smi)"
  elif ! cards=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>&1) || [[ -z $cards ]]; then
    echo "nvidia-smi finds no usable GPU (${cards%%$'\n'*})"
  else
    while IFS=', ' read -r driver capability; do
      if [[ $driver == WARNING* ]]; then continue; fi
      if [[ ! $driver.$capability =~ ^[0-9.]+$ ]]; then
        echo "nvidia-smi names no driver version and compute capability ($driver, $capability)"
        return
      elif ((${driver%%.*} < min_driver)); then
        echo "the NVIDIA driver is version $driver, and CUDA 12.9 needs $min_driver or newer"
        return
      elif ((${capability/./} < min_compute_capability)); then
        echo "a GPU has compute capability $capability, and the CUDA set needs 7.0 (V100) or newer"
        return
      fi
    done <<<"$cards"
  fi
}

# Sets $toolchain to cpu or cuda, and $toolchain_reason to why.
# shellcheck disable=SC2034 # Both are read by ./dev.
choose_toolchain() {
  case ${MUSTER_TOOLCHAIN:-} in
    cpu | cuda) toolchain=$MUSTER_TOOLCHAIN toolchain_reason="MUSTER_TOOLCHAIN asks for it" ;;
    "")
      toolchain=cpu toolchain_reason=$(cuda_obstacle)
      if [[ -z $toolchain_reason ]]; then
        toolchain=cuda toolchain_reason="this machine has an NVIDIA GPU and a driver that it supports"
      fi
      ;;
    *) die "MUSTER_TOOLCHAIN is '$MUSTER_TOOLCHAIN'; set it to cpu or cuda, or unset it" ;;
  esac
}

find_installer() {
  local candidate
  for candidate in micromamba "${MAMBA_EXE:-}" "$HOME/.local/bin/micromamba" mamba conda "${CONDA_EXE:-}"; do
    if [[ -n $candidate ]] && command -v "$candidate"; then return; fi
  done
  die "the toolchain is installed with micromamba, mamba or conda, and none of them is on PATH.
Get micromamba, which is one file and needs no root, and then run this command again:

    mkdir -p ~/.local/bin
    curl -fL -o ~/.local/bin/micromamba https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-64
    chmod +x ~/.local/bin/micromamba"
}

# Copies each package's licences into the environment PREFIX, for the archive. The installer leaves them in its own
# cache, which may be emptied at any time.
keep_licences() {
  local record name unpacked
  mkdir -p "$1/.licenses"
  for record in "$1"/conda-meta/*.json; do
    name=${record##*/} name=${name%-*-*}
    if [[ ! -e $record || -e $1/.licenses/$name ]]; then continue; fi
    unpacked=$(awk -F '"' '$2 == "extracted_package_dir" { print $4; exit }' "$record")
    if [[ -d $unpacked/info/licenses ]]; then cp -RL "$unpacked/info/licenses" "$1/.licenses/$name"; fi
  done
}

install_environment() {
  local file=$1 prefix=$2 installer
  installer=$(find_installer) || exit
  say "Installing $(basename "$file") into $prefix with $(basename "$installer"); this happens once"
  rm -rf "$prefix" # What an interrupted installation left.
  local create=(env create --yes)
  if [[ $(basename "$installer") == conda ]]; then create=(env create); fi # It never asks, and older ones lack --yes.
  # The override lets the CUDA set install for compiling where there is no driver.
  CONDA_OVERRIDE_CUDA=12.9 "$installer" "${create[@]}" --prefix "$prefix" --file "$file" >&2 ||
    die "$(basename "$installer") could not install $file; its messages are above. Check the network and the free space in $cache"
  keep_licences "$prefix"
  touch "$prefix/.complete"
}

# Prints the folder of the environment of that name, such as cpu or lint, after installing it if need be.
# The folder is keyed by the file's content, so checkouts share it and an edit makes a new one.
environment() {
  local file=${root:?}/environments/$1.yml prefix
  prefix=$cache/$1-$(sha256sum <"$file" | cut -c1-12)
  if [[ ! -e $prefix/.complete ]]; then
    [[ $(uname -sm) == "Linux x86_64" ]] || die "the pinned toolchain is for Linux on x86-64, and this is $(uname -sm); bazel-free-build.md shows how to build without it"
    mkdir -p "$cache"
    (
      flock 9 || die "flock is needed; install util-linux"
      [[ -e $prefix/.complete ]] || install_environment "$file" "$prefix"
    ) 9>"$prefix.lock" || exit
  fi
  echo "$prefix"
}

# Puts the environment named cpu or cuda first on PATH, and sets $prefix to its folder.
enter_environment() {
  prefix=$(environment "$1") || exit
  export PATH=$prefix/bin:$PATH
  # Whatever the caller had active no longer supplies the Python on PATH.
  unset VIRTUAL_ENV PYTHONHOME
  export CONDA_PREFIX=$prefix PYTHONNOUSERSITE=1
  # Paths relative to the checkout let every clone share one compiler cache.
  export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
}
