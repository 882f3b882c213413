"""Measures how files reach the nodes, with each machine in a network namespace. It needs root.

head    The bytes that the head sends while all nodes fetch one input, without and with S3.
links   With every link limited to one rate, the time until all nodes are ready, against one node.
change  The bytes that move and are stored when one byte of a large file changes.
small   The disk space that the head needs for many files of 100 bytes.
cpu     The CPU time of each hop, beside that of `cp` and `openssl sha256`.
cancel  The time of a `muster cancel` while all nodes stage, against an idle cluster.
outage  The S3 server is killed during an upload, a job's staging and another's saving.

Each part has a new cluster. The status is 1 if a job fails, or a file arrives with other bytes.
"""

import argparse
import contextlib
import filecmp
import os
import resource
import shutil
import signal
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from _cluster import wait_until
from _files import MIB, disk_bytes, write_files, write_large_file
from _hosts import finish
from _network import private_network
from _network_cluster import NetworkCluster, network_cluster

PROGRAMS = ("muster", "minio", "ip", "tc", "unshare", "nsenter", "openssl")
SMALL_FILE_BYTES = 100
CANCELS = 15


@dataclass(frozen=True)
class Plan:
    nodes: int
    mebibytes: int
    slow_mebibytes: int
    megabits: int
    files: int
    away_seconds: int
    rounds: int


def report(measure: str, figure: str) -> None:
    print(f"  {measure:<48}{figure}", flush=True)


def as_mebibytes(size: float) -> str:
    return f"{size / MIB:,.2f} MiB"


def as_median(samples: Sequence[float], unit: str, decimals: int = 2) -> str:
    median, least, most = (f"{f(samples):.{decimals}f}" for f in (statistics.median, min, max))
    return f"{median} {unit} ({least} to {most}, of {len(samples)})"


@contextlib.contextmanager
def growth_of(
    counters: Mapping[str, Callable[[], float]], samples: dict[str, list[float]]
) -> Iterator[None]:
    """Appends to `samples` how much each counter has grown during the block."""
    before = {name: read() for name, read in counters.items()}
    yield
    for name, read in counters.items():
        samples.setdefault(name, []).append(read() - before[name])


def new_file(cluster: NetworkCluster, name: str, mebibytes: int) -> Path:
    """It is alone in its folder."""
    return write_large_file(cluster.scratch / "files" / name / "file", mebibytes)


def add_file(cluster: NetworkCluster, name: str, mebibytes: int) -> Path:
    """Makes a data set of one new file, and returns that file."""
    file = new_file(cluster, name, mebibytes)
    cluster.muster("data", "add", name, file.parent)
    return file


def comparison(cluster: NetworkCluster, file: Path) -> tuple[object, ...]:
    """A job that succeeds if every node gets the file of `add_file` as it is."""
    options = ("--nodes", len(cluster.agents), "--input", f"data={file.parent.name}")
    return (*options, "--", "cmp", "data/file", file)


def measure_head(plan: Plan) -> None:
    print(f"An input of {plan.mebibytes:,} MiB goes to {plan.nodes} nodes")
    for with_s3 in (False, True):
        with network_cluster(plan.nodes, with_s3) as cluster:
            store = "with S3" if with_s3 else "without S3"
            samples: dict[str, list[float]] = {}
            receivers = {f"{store}: for the upload, the head gets": cluster.head.received_bytes}
            with growth_of(receivers, samples):
                file = add_file(cluster, "input", plan.mebibytes)
            senders = {f"{store}: the head sends": cluster.head.sent_bytes}
            if cluster.s3:
                senders[f"{store}: the S3 server sends"] = cluster.s3.host.sent_bytes
            with growth_of(senders, samples):
                cluster.muster("run", *comparison(cluster, file))
            for measure, [size] in samples.items():
                report(measure, as_mebibytes(size))


def measure_links(plan: Plan) -> None:
    print(f"An input of {plan.slow_mebibytes:,} MiB, on links of {plan.megabits:,} Mbit/s")
    report("its bytes alone need", f"{plan.slow_mebibytes * MIB * 8 / plan.megabits / 1e6:.2f} s")
    seconds: dict[int, list[float]] = {1: [], plan.nodes: []}
    for _ in range(plan.rounds):
        with network_cluster(plan.nodes) as cluster:
            for nodes in seconds:
                add_file(cluster, f"for-{nodes}", plan.slow_mebibytes)
            for host in cluster.switch.hosts:
                host.limit(plan.megabits)
            for nodes, samples in seconds.items():
                os.sync()
                samples.append(cluster.seconds_to_start(nodes, f"for-{nodes}"))
    one, many = seconds.values()
    report("1 node is ready after", as_median(one, "s"))
    report(f"{plan.nodes} nodes are ready after", as_median(many, "s"))
    report("which is", f"{statistics.median(many) / statistics.median(one):.2f} times as long")


def measure_change(plan: Plan) -> None:
    print(f"One byte changes in the middle of a file of {plan.mebibytes:,} MiB")
    with network_cluster(1) as cluster:
        node = cluster.switch.hosts[-1]
        file = add_file(cluster, "input", plan.mebibytes)
        cluster.muster("run", *comparison(cluster, file))
        with file.open("r+b") as handle:
            middle = plan.mebibytes * MIB // 2
            [byte] = os.pread(handle.fileno(), 1, middle)
            os.pwrite(handle.fileno(), bytes([byte ^ 1]), middle)
        counters = {
            "the client sends": cluster.client.sent_bytes,
            "the head's state grows by": lambda: disk_bytes(cluster.state),
            "a node that has the old version gets": node.received_bytes,
        }
        samples: dict[str, list[float]] = {}
        with growth_of(counters, samples):
            cluster.muster("data", "add", "input", file.parent)
            cluster.muster("run", *comparison(cluster, file))
        for measure, [size] in samples.items():
            report(measure, as_mebibytes(size))


def measure_small(plan: Plan) -> None:
    print(f"A data set has {plan.files:,} files of {SMALL_FILE_BYTES} bytes")
    with network_cluster(0) as cluster:
        folder = cluster.scratch / "files"
        write_files(folder, plan.files, plan.files * SMALL_FILE_BYTES)
        before = disk_bytes(cluster.state)
        cluster.muster("data", "add", "small", folder)
        report("the head's state grows by", f"{(disk_bytes(cluster.state) - before) / 1e6:.1f} MB")
        report("of which its packs take", f"{disk_bytes(cluster.state / 'packs') / 1e6:.1f} MB")


def cpu_seconds_of_commands() -> float:
    """Of this process's children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_cpu(plan: Plan) -> None:
    print(f"CPU seconds for each GiB, of a file of {plan.mebibytes:,} MiB")
    samples: dict[str, list[float]] = {}
    for _ in range(plan.rounds):
        with network_cluster(1) as cluster:
            file = new_file(cluster, "input", plan.mebibytes)
            head, first = cluster.scheduler.cpu_seconds, cluster.agents[0].cpu_seconds
            with growth_of({"cp, and openssl sha256": cpu_seconds_of_commands}, samples):
                cluster.client.run("cp", "--reflink=never", file, cluster.scratch / "copy")
                cluster.client.run("openssl", "sha256", file)
            with growth_of({"client": cpu_seconds_of_commands, "head, in": head}, samples):
                cluster.muster("data", "add", "input", file.parent)
            with growth_of({"head, out": head, "node, in from the head": first}, samples):
                cluster.seconds_to_start(1, "input")
            cluster.add_nodes(1)
            second = cluster.agents[1].cpu_seconds
            sent_before = cluster.head.sent_bytes()
            with growth_of({"peer, out": first, "node, in from a peer": second}, samples):
                cluster.seconds_to_start(2, "input")
            if cluster.head.sent_bytes() - sent_before > plan.mebibytes * MIB / 10:
                sys.exit("the second node fetched from the head, and not from its peer")
    for hop, seconds in samples.items():
        report(hop, as_median([each * 1024 / plan.mebibytes for each in seconds], "s"))


def state_of(cluster: NetworkCluster, job: str) -> str:
    return str(cluster.json("show", job)["state"])


def time_cancel(cluster: NetworkCluster, job: str) -> dict[str, float]:
    start = time.monotonic()
    cluster.muster("cancel", job)
    answered = time.monotonic()
    cluster.muster("wait", job, check=False)
    return {"the command returns": answered - start, "the job has ended": time.monotonic() - start}


def measure_cancel(plan: Plan) -> None:
    print(f"Running jobs are cancelled while {plan.nodes} nodes fetch {plan.mebibytes:,} MiB")
    with network_cluster(plan.nodes) as cluster:
        add_file(cluster, "input", plan.mebibytes)
        sleeper = ("submit", "--cpus", 0.1, "--", "sleep", 3600)
        jobs = [cluster.muster(*sleeper) for _ in range(2 * CANCELS)]
        wait_until(lambda: all(state_of(cluster, job) == "RUNNING" for job in jobs), "the jobs")
        times: dict[str, list[dict[str, float]]] = defaultdict(list)
        times["idle"] = [time_cancel(cluster, job) for job in jobs[:CANCELS]]

        last = cluster.switch.hosts[-1]
        before = last.received_bytes()
        staging = cluster.muster(
            "submit", "--nodes", plan.nodes, "--input", "data=input", "--", "true"
        )
        wait_until(lambda: last.received_bytes() > before + MIB, "the staging")
        for job in jobs[CANCELS:]:
            sample = time_cancel(cluster, job)
            if state_of(cluster, staging) != "STARTING":
                break
            times["staging"].append(sample)
        cluster.muster("wait", staging)
    if "staging" not in times:
        sys.exit("the staging ended before the first cancel; give more --mebibytes")
    for moment in times["idle"][0]:
        for load, samples in times.items():
            report(
                f"{load}: {moment} after", as_median([1e3 * s[moment] for s in samples], "ms", 0)
            )


def check_download(cluster: NetworkCluster, original: Path, *verb: object) -> None:
    folder = cluster.scratch / "fetched" / original.parent.name
    cluster.muster(*verb, "--to", folder)
    if not filecmp.cmp(original, folder / "file", shallow=False):
        sys.exit(f"the {original.parent.name} came back with other bytes")


def measure_outage(plan: Plan) -> None:
    print(f"S3 is away for {plan.away_seconds} s, in transfers of {plan.slow_mebibytes:,} MiB")
    with network_cluster(plan.nodes, with_s3=True) as cluster:
        assert cluster.s3
        store, client, size = cluster.s3.host, cluster.client, plan.slow_mebibytes * MIB
        staged = add_file(cluster, "input", plan.slow_mebibytes)
        saved, added = (new_file(cluster, name, plan.slow_mebibytes) for name in ("save", "upload"))
        for host in cluster.switch.hosts:
            if host is not store:
                host.limit(plan.megabits)

        def totals() -> tuple[int, int, int]:
            """What has been uploaded, saved and staged."""
            uploaded = client.sent_bytes()
            return uploaded, store.received_bytes() - uploaded, store.sent_bytes()

        def shares() -> list[float]:
            return [(now - then) / size for now, then in zip(totals(), before, strict=True)]

        before = totals()
        add = ("muster", "data", "add", "upload", added.parent)
        upload = client.start(*add)
        saving = cluster.muster("submit", "--", "cp", saved, "outputs/file")
        staging = cluster.muster("submit", *comparison(cluster, staged))
        wait_until(lambda: min(shares()) > 0.2, "all three transfers")
        cluster.s3.daemon.kill()
        report("uploaded, saved and staged before", ", ".join(f"{s:.0%}" for s in shares()))
        if max(shares()) >= 1:
            sys.exit("a transfer ended too soon; give more --slow-mebibytes, or fewer --megabits")
        time.sleep(plan.away_seconds)
        cluster.s3.start()
        back = time.monotonic()

        finish(upload, check=False)
        report("the upload", "went on" if upload.returncode == 0 else "had to be run again")
        if upload.returncode != 0:
            client.run(*add)
        attempts = [len(job["attempts"]) for job in cluster.json("wait", saving, staging)]
        report("all three have ended, from its return, after", f"{time.monotonic() - back:.1f} s")
        report("attempts of the jobs that save and stage", ", ".join(map(str, attempts)))
        check_download(cluster, added, "data", "get", "upload")
        check_download(cluster, saved, "get", saving)
        report("files that were lost or changed", "none")


PARTS = {
    "head": measure_head,
    "links": measure_links,
    "change": measure_change,
    "small": measure_small,
    "cpu": measure_cpu,
    "cancel": measure_cancel,
    "outage": measure_outage,
}


def read_command_line() -> tuple[list[str], Plan]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    for option, default, meaning in (
        ("--nodes", 8, "from 2 to 64"),
        ("--mebibytes", 1024, "of the large file"),
        ("--slow-mebibytes", 256, "of a file on limited links, in `links` and `outage`"),
        ("--megabits", 200, "a second, on such a link"),
        ("--files", 200_000, "in `small`"),
        ("--away-seconds", 60, "in `outage`"),
        ("--rounds", 3, "of `links` and `cpu`"),
    ):
        parser.add_argument(
            option, type=int, default=default, help=f"{meaning}; default: {default}"
        )
    numbers = vars(parser.parse_args())
    parts = numbers.pop("parts") or list(PARTS)
    plan = Plan(**numbers)
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"there is no part '{unknown[0]}'; choose from {', '.join(PARTS)}")
    if min(numbers.values()) < 1 or not 2 <= plan.nodes <= 64:
        parser.error("--nodes must be from 2 to 64, and every other number at least 1")
    if min(plan.mebibytes, plan.slow_mebibytes) < 32:
        parser.error("the files need at least 32 MiB, since nodes ask no peer for less")
    return parts, plan


def main() -> None:
    parts, plan = read_command_line()
    if os.geteuid() != 0:
        sys.exit("this benchmark needs root, to join network namespaces to each other")
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        sys.exit(f"{missing[0]} is not on PATH; install iproute2, and run `./dev bench staging`")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with private_network("run it outside any container"):
        for part in parts:
            PARTS[part](plan)


if __name__ == "__main__":
    main()
