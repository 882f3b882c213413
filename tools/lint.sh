#!/usr/bin/env bash
# Runs every linter, also after one has failed. `./dev lint` calls it, with the toolchain on PATH and
# everything built.
set -euo pipefail

if [[ $# -lt 1 || $# -gt 2 || ${2:---fix} != --fix ]]; then
  echo "Usage: ./dev lint [--fix]" >&2
  exit 2
fi
python=$(command -v python) # The toolchain's, which has gRPC.
PATH=$1/bin:$PATH
fix=${2:-}
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Fills the array NAME with the files that match PATTERNS..., whether git tracks them or only could.
list_files() {
  local -n list=$1
  local file
  list=()
  while IFS= read -r -d '' file; do
    if [[ -f $file ]]; then list+=("$file"); fi # git still lists a deleted file.
  done < <(git ls-files -z --cached --others --exclude-standard -- "${@:2}")
  if [[ ${#list[@]} == 0 ]]; then
    echo "lint: git lists no files like '$2'; run this in a git checkout" >&2
    exit 1
  fi
}

declare -a cpp_sources cpp_headers shell_scripts python_files typed_files examples
list_files cpp_sources '*.cc'
list_files cpp_headers '*.h'
list_files shell_scripts dev .ci/run trainer/check-gpu packaging/muster-build-trainer '*.sh' deploy/providers/\*/{create,list,delete}
list_files python_files '*.py' '*.ipynb'
list_files typed_files 'python/*.py' 'bench/*.py' 'tools/*.py' 'packaging/*.py' 'trainer/*.py' ':!python/muster/*'
list_files examples 'examples/*.py'

failed=()
check() {
  printf '==> %s\n' "$1" >&2
  "${@:2}" || failed+=("$1")
}

if [[ $fix ]]; then
  echo "==> Applying the formatters" >&2
  # What they cannot mend, the checks below report.
  clang-format -i "${cpp_sources[@]}" "${cpp_headers[@]}" || true
  buf format --write proto || true
  ruff check --quiet --fix-only "${python_files[@]}" || true
  ruff format --quiet "${python_files[@]}" || true
  npm --prefix web run --silent format >/dev/null || true
fi

check "clang-format" clang-format --dry-run --Werror "${cpp_sources[@]}" "${cpp_headers[@]}"
check "buf lint" buf lint proto
check "buf format" buf format --diff --exit-code proto
check "shellcheck" shellcheck --external-sources "${shell_scripts[@]}"
check "ruff check" ruff check --quiet "${python_files[@]}"
check "ruff format" ruff format --quiet --diff "${python_files[@]}"
check "mypy" mypy --python-executable "$python" python/muster "${typed_files[@]}"
# One folder at a time, since several have a train.py.
for folder in $(dirname "${examples[@]}" | sort -u); do
  check "mypy $folder" mypy --python-executable "$python" "$folder"
done
check "eslint, prettier and tsc" npm --prefix web run --silent lint
check "clang-tidy" "$python" tools/tidy.py "${cpp_sources[@]}"

if [[ ${#failed[@]} -gt 0 ]]; then
  printf 'lint: %s failed\n' "${failed[@]}" >&2
  echo "The findings are above. './dev lint --fix' mends those of the formatters." >&2
  exit 1
fi
echo "==> Every linter passed" >&2
