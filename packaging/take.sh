# shellcheck shell=bash
# The recipes' build step. It takes what `cmake --install` left in $STAGE; rattler-build then makes the RPATHs relative.
set -euo pipefail

cp -a "$STAGE/." "$PREFIX"
# The trainer's CMake package names where it was built. The installer will put its own folder for $PREFIX.
find "$PREFIX" -name '*.cmake' -print0 | while IFS= read -r -d '' file; do
  text=$(<"$file")
  printf '%s\n' "${text//"$TOOLCHAIN"/"$PREFIX"}" >"$file"
done
