"""Runs the fuzz targets, and says what they found. `./dev fuzz` calls it."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import REPOSITORY, SEEDS

# Without libFuzzer, and so without its guidance: the folder and the command.
SCRIPTED = {
    "python": (REPOSITORY, ["pytest", "-qs", "tests/python/test_fuzzed_parsers.py"]),
    "page": (REPOSITORY / "web", ["npm", "test", "src/fuzz.test.ts"]),
}
TARGETS = [*SEEDS, *SCRIPTED]


def prepare_libfuzzer(build, home, target, seconds):
    """Returns its command. The corpus is kept for the next run."""
    (corpus := home / "corpus").mkdir(exist_ok=True)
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
    return [
        build / "bin/muster-fuzz",
        *(f"-{name}={value}" for name, value in flags.items()),
        corpus,
    ]


def fuzz(build, target, seconds):
    """Returns whether it ended without a finding."""
    (home := build / "fuzz" / target).mkdir(parents=True, exist_ok=True)
    folder, command = SCRIPTED.get(target) or (
        None,
        prepare_libfuzzer(build, home, target, seconds),
    )
    variables = {
        "MUSTER_FUZZ_TARGET": target,
        "FUZZ_SECONDS": str(seconds),
        "ASAN_OPTIONS": "log_path=stderr",
        "UBSAN_OPTIONS": "log_path=stderr",
    }
    with tempfile.TemporaryDirectory() as scratch, (log := home / "log").open("wb") as output:
        fuzzer = subprocess.Popen(
            command,
            cwd=folder or scratch,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        # libFuzzer can hang while it reports that memory has run out.
        (watchdog := threading.Timer(seconds + 180, fuzzer.kill)).start()
        _, status, usage = os.wait4(fuzzer.pid, 0)
        watchdog.cancel()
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
        "targets", nargs="*", metavar="TARGET", help=f"default: all of {', '.join(TARGETS)}"
    )
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}; choose from {', '.join(TARGETS)}")
    with ThreadPoolExecutor(options.at_once) as pool:
        clean = list(
            pool.map(
                lambda name: fuzz(options.build, name, options.seconds), options.targets or TARGETS
            )
        )
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
