"""Runs the fuzz targets, and says what they found. `./dev fuzz` calls it."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import SEEDS


def fuzz(build, target, seconds):
    """Returns whether it ended without a finding. The corpus is kept for the next run."""
    home = build / "fuzz" / target
    (corpus := home / "corpus").mkdir(parents=True, exist_ok=True)
    for seed in SEEDS[target]():
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    flags = {
        "max_total_time": seconds,
        "max_len": 8192,
        "timeout": 60,
        "close_fd_mask": 3,
        "print_final_stats": 1,
        "artifact_prefix": f"{home}/",
    }
    command = [
        build / "bin/muster-fuzz",
        *(f"-{name}={value}" for name, value in flags.items()),
        corpus,
    ]
    variables = {
        "MUSTER_FUZZ_TARGET": target,
        "ASAN_OPTIONS": "log_path=stderr",
        "UBSAN_OPTIONS": "log_path=stderr",
    }
    with tempfile.TemporaryDirectory() as folder, (log := home / "log").open("wb") as output:
        fuzzer = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(fuzzer.pid, 0)
    runs = re.search(rb"number_of_executed_units: (\d+)", log.read_bytes())
    inputs, cpu_seconds = int(runs[1]) if runs else 0, usage.ru_utime + usage.ru_stime
    print(
        f"{target:13} {inputs:>10,} inputs in {cpu_seconds:4.0f} s of CPU:",
        f"a finding, in {log}" if status else "no finding",
        flush=True,
    )
    return status == 0


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--seconds", type=int, default=600, help="for each target; default: 600")
    parser.add_argument(
        "--at-once", type=int, default=os.cpu_count(), help="default: one for each core"
    )
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help=f"default: all of {', '.join(SEEDS)}"
    )
    options = parser.parse_args()
    if unknown := set(options.targets) - set(SEEDS):
        parser.error(f"there is no target {unknown.pop()}; choose from {', '.join(SEEDS)}")
    with ThreadPoolExecutor(options.at_once) as pool:
        clean = list(
            pool.map(
                lambda name: fuzz(options.build, name, options.seconds), options.targets or SEEDS
            )
        )
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
