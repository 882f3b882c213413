#!/usr/bin/env bash
# Starts a Ray cluster on a job's nodes, and runs a driver on the first. docs/ray.md explains it.
#
#   muster run --nodes 2 --gpus 8 --ports 4 --secret RAY_AUTH_TOKEN -- \
#       bash with-ray.sh python driver.py
#
# Muster ends the processes that a job leaves. Do not add `ray stop`, which would also end the Ray
# processes of your other jobs on the node.
set -euo pipefail

refuse() {
  echo "with-ray.sh: $1" >&2
  exit 2
}

[[ $# -gt 0 ]] || refuse "name the driver's command, as in 'bash with-ray.sh python driver.py'"
[[ ${MUSTER_ADDRESSES:-} ]] || refuse "Ray needs ports; submit the job with --ports 4"
[[ ${RAY_AUTH_TOKEN:-} ]] || refuse "Ray needs a token; submit the job with --secret RAY_AUTH_TOKEN"
[[ -z ${RANK:-} ]] || refuse "Ray starts its own processes; leave out --ddp and --procs-per-node"

export RAY_ADDRESS=${MUSTER_ADDRESSES%%,*} RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
# Ray would serve its metrics without asking for the token.
export RAY_enable_metrics_collection=0
# Keeps Ray from replacing a local cluster's address with that of the route to a public DNS server.
if [[ $RAY_ADDRESS == 127.* ]]; then export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0; fi

# Where this is unset, Ray gives each task as many threads as the task has CPUs.
cpus=$OMP_NUM_THREADS
unset OMP_NUM_THREADS
python "$(dirname "$0")/start_node.py" "$cpus"

if [[ $NODE_RANK == 0 ]]; then exec "$@"; fi
# The other nodes succeed once the head has gone, so that the job's status is the driver's.
while (: <"/dev/tcp/${RAY_ADDRESS%:*}/${RAY_ADDRESS##*:}") 2>/dev/null; do sleep 0.5; done
