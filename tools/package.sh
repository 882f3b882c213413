#!/usr/bin/env bash
# Leaves the wheel in dist, and conda packages of finished builds in the channel dist/channel. It compiles
# nothing: `./dev package` builds first, and then calls it.
set -euo pipefail

if [[ $# == 0 || $1 == -* ]]; then
  echo "Usage: tools/package.sh BUILD [TRAINER_BUILD], or simply ./dev package" >&2
  exit 2
fi
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=tools/toolchain.sh
source "$root/tools/toolchain.sh"

for build in "$@"; do
  [[ -e $build/cmake_install.cmake ]] || die "$build is no build folder; ./dev package makes one"
done

# Prints a setting of a build folder.
setting() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"; }

# Works on a copy, since setuptools would mix its files, and stale ones, into the build folder.
make_wheel() {
  say "Making the wheel"
  mkdir "$scratch/wheel"
  cp -r "$root/pyproject.toml" "$root/python" "$scratch/wheel"
  python -m pip wheel --quiet --no-index --no-build-isolation --no-deps --wheel-dir "$scratch" "$scratch/wheel"
}

# Makes a package by RECIPE of $stage, which came from BUILD.
make_package() {
  local recipe=$1 built_with sysroots
  built_with=$(setting "$2" CMAKE_PREFIX_PATH)
  sysroots=("$built_with"/conda-meta/sysroot_linux-64-*.json)
  [[ ${sysroots[0]} =~ sysroot_linux-64-([0-9.]+)- ]] || die "$2 was not built with the toolchain of ./dev"
  GLIBC=${BASH_REMATCH[1]} STAGE=$stage TOOLCHAIN=$built_with VERSION=$(setting "$2" CMAKE_PROJECT_VERSION) \
    rattler-build build --recipe "$root/packaging/$recipe" --output-dir "$scratch/output" \
    --build-num "$build_number" --test skip --no-include-recipe --log-style plain >"$scratch/log" 2>&1 || {
    cat "$scratch/log" >&2
    die "rattler-build failed; its messages are above"
  }
}

choose_toolchain
enter_environment "$toolchain"
tools=$(environment package)
PATH=$tools/bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# So that an installer takes a later commit's packages for an upgrade.
build_number=$(git -C "$root" rev-list --count HEAD 2>/dev/null || echo 0)
umask 022 # Jobs run as other accounts, which must read what is installed.

make_wheel
say "Packaging muster"
stage=$scratch/muster
"$root/tools/stage.sh" "$1" "$stage"
make_package muster.yaml "$1"
for build in "$@"; do
  stage=$(mktemp -d "$scratch/trainer.XXXXXX")
  cmake --install "$build" --component trainer --prefix "$stage" >/dev/null
  kind=$(<"$stage/share/muster/trainer-kind")
  say "Packaging muster-trainer-$kind"
  KIND=$kind make_package trainer.yaml "$build"
done

rm -rf "$root/dist/channel" "$root"/dist/muster-*.whl
mkdir -p "$root/dist/channel"
mv "$scratch"/*.whl "$root/dist"
mv "$scratch"/output/{linux-64,noarch} "$root/dist/channel"
chmod -R a+rX "$root/dist/channel" # rattler-build keeps its packages private.
ls "$root"/dist/*.whl "$root"/dist/channel/*/*.conda
