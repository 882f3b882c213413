# shellcheck shell=bash
# Hides the folders that it is given, and tries the Muster that is installed beside it. check.sh runs a copy, in a
# mount namespace.
set -euo pipefail

here=$(dirname "$0")
# shellcheck source=packaging/expect.sh
source "$here/expect.sh"

for folder in "$@"; do
  if [[ -d $folder ]]; then mount --no-mtab -t tmpfs hidden "$folder"; fi
done

expect_libraries_from "$here/muster"
expect muster muster --version
trap 'show_and_run muster down' EXIT
show_and_run muster up --nodes 2 --fake-gpus 1

show_and_run muster train --data mnist --model cnn --epochs 2 --gpus 2
show_and_run muster get 1 --to "$here/outputs"
"$here/python/bin/python" -c 'import json, sys; sys.exit(json.load(sys.stdin)["accuracy"] < 0.85)' \
  <"$here/outputs/report.json" || fail "the model has not learnt the digits"

# That Python lacks the package, so the job gets the agent's copy.
expect /share/muster/python/ muster run -- "$here/python/bin/python" -c 'import muster; print(muster.__file__)'

printf '#!/bin/sh\n#SBATCH --ntasks=2\nsrun printenv SLURM_PROCID | sort | xargs echo tasks\n' >tasks.sh
job=$(show_and_run muster submit --snapshot tasks.sh)
show_and_run muster wait "$job"
expect "tasks 0 1" muster logs "$job"

for client in "$here"/clients/*; do
  expect "$client/" "$client/bin/python" -c 'import muster; muster.Client().close(); print(muster.__file__)'
  expect "hello from job" "$client/bin/python" python/submit_and_follow.py
done
