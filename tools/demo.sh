#!/usr/bin/env bash
# Starts a throwaway cluster, trains on MNIST, prints the accuracy, and stops. `./dev demo` calls it,
# with the toolchain and build/bin on PATH.
set -euo pipefail

if [[ $* != cpu && $* != cuda ]]; then
  echo "Usage: tools/demo.sh cpu|cuda, or simply ./dev demo" >&2
  exit 2
fi
toolchain=$1
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() { printf '\n==> %s\n' "$*" >&2; }

show_and_run() {
  printf '\n$ %s\n' "$*" >&2
  "$@"
}

# Prints how many GPUs CUDA would let a program use.
count_gpus() {
  local cards entry entries count=0
  cards=$(nvidia-smi -L | grep '^GPU ') || true
  if [[ ! -v CUDA_VISIBLE_DEVICES ]]; then
    grep -c . <<<"$cards" || true
    return
  fi
  IFS=', ' read -ra entries <<<"$CUDA_VISIBLE_DEVICES"
  for entry in "${entries[@]}"; do
    # An entry is an index or the start of a UUID. CUDA stops at the first that names no GPU.
    [[ $cards == *"GPU $entry:"* || $cards == *"(UUID: GPU-${entry#GPU-}"* && $entry == GPU-* ]] || break
    count=$((count + 1))
  done
  echo "$count"
}

stop_cluster() {
  trap '' INT TERM HUP PIPE # A second Ctrl-C must not leave processes behind.
  trap - EXIT
  printf '\n$ muster down\n' >&2 || true # The terminal may be gone.
  if ! muster down; then
    echo "demo: the cluster may still be running; stop it with: MUSTER_HOME=$MUSTER_HOME ./dev run muster down" >&2
    return 1
  fi
  chmod -R u+rwX "$scratch" # Jobs' inputs are read-only.
  rm -rf "$scratch"
}

describe_accuracy() {
  python - "$1" <<'END'
import json, sys

with open(sys.argv[1]) as file:
    report = json.load(file)
digits = sum(entry["support"] for entry in report["classes"])
print(f"Accuracy on {digits:,} held-out digits: {report['accuracy']:.1%}")
END
}

if [[ $toolchain == cpu ]]; then
  say "The GPUs in this demo are fake: two nodes each pretend to have one. The scheduling and the
    training are real, and the two ranks compute on the CPU."
  ranks=2 cluster=(--nodes 2 --fake-gpus 1)
else
  case $(count_gpus) in
    0)
      echo "demo: no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use fake GPUs: MUSTER_TOOLCHAIN=cpu ./dev demo" >&2
      exit 1
      ;;
    1)
      say "This demo uses the machine's one real GPU: one node, and one rank."
      ranks=1 cluster=(--nodes 1)
      ;;
    *)
      say "This demo splits the machine's real GPUs between two nodes, and trains across two ranks."
      ranks=2 cluster=(--nodes 2)
      ;;
  esac
fi

# A home of its own keeps the demo apart from any cluster that the user has.
unset MUSTER_ADDRESS MUSTER_TOKEN MUSTER_CA_FILE
scratch=$(mktemp -d -t muster-demo.XXXXXX)
export MUSTER_HOME=$scratch/home
trap stop_cluster EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

show_and_run muster up "${cluster[@]}"
show_and_run muster nodes
show_and_run muster train --data examples/mnist --model cnn --epochs 4 --gpus "$ranks"
show_and_run muster get 1 --to "$scratch/outputs"
accuracy=$(describe_accuracy "$scratch/outputs/report.json")
stop_cluster

say "The cluster is stopped and its files are removed. README.md shows how to run jobs of your own."
echo "$accuracy"
