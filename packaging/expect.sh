# shellcheck shell=bash
# What try.sh and try-archive.sh share.

fail() {
  echo "check: $*" >&2
  exit 1
}

show_and_run() {
  printf '\n$ %s\n' "$*" >&2
  "$@"
}

# Fails unless the output of COMMAND... holds TEXT.
expect() {
  local output
  output=$(show_and_run "${@:2}")
  echo "$output"
  [[ $output == *"$1"* ]] || fail "that did not print '$1'"
}

# This machine may have a library that was forgotten, and the next one not.
expect_libraries_from() {
  local folder=$1 program strangers glibc='lib(c|m|dl|rt|pthread|resolv|util)\.so|ld-linux'
  for program in "$folder"/bin/muster*; do
    if [[ $program == */muster-build-trainer ]]; then continue; fi # A script.
    strangers=$(ldd "$program" | grep -F '=>' | grep -Fv "=> $folder/" | grep -Ev "^\s(/\S*/)?($glibc)") || true
    [[ -z $strangers ]] || fail "$program takes libraries from elsewhere:"$'\n'"$strangers"
  done
}
