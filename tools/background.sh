# shellcheck shell=bash
# Lets work that only computes use the cores that the tests, which mostly wait, leave idle.

# Starts COMMAND... at the lowest priority, and keeps what it prints for finish_background.
start_background() {
  background_log=$(mktemp)
  (
    trap - INT # Bash would have it ignore Ctrl-C.
    renice -n 19 -p "$BASHPID" >/dev/null
    "$@"
  ) >"$background_log" 2>&1 &
  background_pid=$!
  # After a failed test too, so that nothing outlives the script and one run finds every fault.
  trap finish_background EXIT
}

# Waits for that command, prints what it printed, and returns its status.
finish_background() {
  local status=0
  trap - EXIT
  wait "$background_pid" || status=$?
  cat "$background_log" >&2
  rm "$background_log"
  return "$status"
}
