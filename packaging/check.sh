#!/usr/bin/env bash
# Installs Muster into a scratch folder, as bazel-free-build.md tells a user to, and tries it there with the
# checkout and the toolchains out of sight. `packages` takes what is in dist; `source` builds the last commit.
# `archive` is check-archive.sh.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
if [[ ${1:-} == archive && $# -le 2 ]]; then exec bash "$root/packaging/check-archive.sh" "${@:2}"; fi
if [[ $* != packages && $* != source ]]; then
  echo "Usage: packaging/check.sh packages | source | archive [PYTHON]" >&2
  exit 2
fi
# shellcheck source=tools/toolchain.sh
source "$root/tools/toolchain.sh"

# Makes the environment NAME in the scratch folder, from CHANNELS and with PACKAGES. Both are YAML lists.
create() {
  printf 'channels: [%s, nodefaults]\ndependencies: [%s]\n' "$2" "$3" >"$scratch/$1.yml"
  install_environment "$scratch/$1.yml" "$scratch/$1"
}

install_packages() {
  create muster "'file://$root/dist/channel', conda-forge" "muster, muster-trainer-cpu"
}

install_source() (
  git clone --quiet "file://$root" "$scratch/clone"
  cd "$scratch/clone"
  install_environment environments/cpu.yml "$scratch/muster"
  install_environment environments/web.yml "$scratch/node"
  unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_PREFIX_PATH
  export CONDA_PREFIX=$scratch/muster PATH=$scratch/muster/bin:$PATH
  cmake --preset default -DMUSTER_BUILD_TESTS=OFF -DMUSTER_NPM="$scratch/node/bin/npm"
  cmake --build --preset default --parallel "$(nproc)"
  cmake --install build --prefix "$CONDA_PREFIX"
  rm -rf "$scratch/clone" "$scratch/node"
)

# Installs the Python package from SOURCE into the virtual environment NAME. What it needs is there already.
install_client() {
  say "Installing $2"
  "$scratch/python/bin/python" -m venv --system-site-packages --without-pip "$scratch/clients/$1"
  "$scratch/clients/$1/bin/python" -m pip install --quiet --no-index --no-build-isolation "$2"
}

# A mount namespace takes root, or else a user namespace.
isolated=(unshare --mount)
if [[ $EUID != 0 ]]; then isolated+=(--map-current-user --keep-caps); fi
"${isolated[@]}" true || die "this needs a mount namespace; run it as root, or allow user namespaces"
[[ $1 == source || -d $root/dist/channel ]] || die "there are no packages; run ./dev package"

scratch=$(mktemp -d -t muster-check.XXXXXX)
trap 'chmod -R u+rwX "$scratch"; rm -rf "$scratch"' EXIT
unset PYTHONPATH PYTHONHOME

if [[ $1 == packages ]]; then install_packages; else install_source; fi
# The oldest Python that the package takes, apart from Muster so that it supplies none of its libraries.
create python conda-forge "python=3.10, pip, setuptools, grpcio, protobuf>=6.33.5, pathspec"
install_client git "git+file://$root"
if [[ $1 == packages ]]; then install_client wheel "$root"/dist/muster-*.whl; fi

mkdir "$scratch/work" "$scratch/home"
cp -r "$root"/examples/{mnist,python} "$scratch/work"
cp "$root"/packaging/{try,expect}.sh "$scratch"
cd "$scratch/work"
"${isolated[@]}" env -i HOME="$scratch/home" PATH="$scratch/muster/bin:/usr/bin:/bin" \
  bash "$scratch/try.sh" "$root" "$cache"
say "Muster works as installed from its $1"
