# shellcheck shell=bash
# What create, list and delete share.
set -euo pipefail

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

# Prints the pool's setting KEY, or fails with how to set it to WHAT.
required() {
  local variable=MUSTER_SETTING_${1^^}
  [[ ${!variable:-} ]] || ask_for "$1" "$2"
  printf '%s\n' "${!variable}"
}

ask_for() {
  fail "the pool's setting $1 is missing or wrong; run: muster pools set $MUSTER_POOL --setting $1=$2"
}

# Only the end of an error is shown, and az buries the cause in JSON or in a traceback. The cause is
# the innermost message, less the links to the portal that follow one about a quota.
cause() {
  local message
  message=$(sed -En -e 's/^\s*Message: //p' -e 's/.*"message\\*": *\\*"([^"\\]+).*/\1/p' <<<"$1" |
    sed -En '$ { s/ (Setup Alerts|Submit a request) .*//; p }')
  printf '%.800s\n' "${message:-$1}"
}

# Runs az in the pool's resource group.
azure() {
  local error words=$*
  { error=$(az "$@" --resource-group "$group" --only-show-errors 2>&1 >&3); } 3>&1 ||
    fail "az ${words%% --*}: $(cause "$error")"
}

# Prints Azure's name for the node POOL-N. Its disk has the same, and its interface has VMNic added.
machine_of() {
  [[ $1 =~ ^"$MUSTER_POOL"-([0-9]+)$ ]] || fail "$1 is no node of the pool $MUSTER_POOL"
  printf '%s\n' "$prefix-${BASH_REMATCH[1]}"
}

group=$(required resource_group NAME)

# A name tells whose a resource is, even one that lacks tags. It holds a digest of the pool's name,
# since Azure ignores letter case and allows neither '_' nor '.', nor more than 64 characters.
digest=$(sha256sum <<<"$MUSTER_POOL")
prefix=muster-$MUSTER_CLUSTER_ID-${digest:0:12}
