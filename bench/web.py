"""Measures the web page in Chromium, and what fifty open pages cost the scheduler.

The jobs are made through the public API, a hundred to a call. A tenth of them wait behind a job
that has all GPUs. The rest were cancelled while they waited, which is quick to set up.

The list is loaded with an empty cache, and timed from the start of the navigation to the frame that
shows its rows. Each load is in a new window, which Chromium is still setting up, unless the row
says otherwise. The search matches only the oldest job. A change of state is timed from just before
`muster cancel` is spawned. Gestures take a step in each frame; at 60 Hz no frame is under 16.7 ms.

Fifty tabs would measure Chromium, so light clients stand in for them. They replay the calls that
real pages made while jobs came and went: the list, the cluster, and a running job's log and curves.
"""

import argparse
import contextlib
import http.client
import json
import os
import random
import statistics
import struct
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from _api import CALL_SECONDS, job_service, settings
from _cluster import Cluster, local_cluster, wait_until
from muster.v1.job_pb2 import Dependency, Job, JobSpec
from muster.v1.job_service_pb2 import (
    CancelJobRequest,
    GetJobRequest,
    ListJobsRequest,
    SubmitJobRequest,
    SubmitPipelineRequest,
)
from muster.v1.job_service_pb2_grpc import JobServiceStub

SCRIPTS = Path(__file__).resolve().parent.parent / "web/bench"
GPUS = 8
BATCH = 100
OLDEST = "needle"
FULL = {"jobs": 100_000, "log_mb": 100, "points": 1_000_000, "repeats": 10, "seconds": 4}
QUICK = {"jobs": 2_000, "log_mb": 4, "points": 50_000, "repeats": 2, "seconds": 1}
PAGES = 50
ROUNDS = 3

LOG = r"""
import sys
step = written = 0
while written < int(sys.argv[1]):
    step += 1
    written += sys.stdout.write(
        f"\x1b[32mINFO\x1b[0m epoch {step // 5000} step {step} loss {1 / step:.6f}"
        f" lr 3.0e-04 grad_norm {step % 977 / 100:.2f} 1843 images/s\n"
    )
"""
CURVE = r"""
import math, os, random, sys
with open(os.environ["MUSTER_EVENTS"], "a") as events:
    for step in range(int(sys.argv[1])):
        loss = math.exp(-step / 3e5) + random.random() / 10
        events.write(f'{{"step": {step}, "metrics": {{"loss": {loss}}}}}\n')
"""
LIVE = """
import itertools, time, muster
for step in itertools.count(1):
    print("step", step, flush=True)
    muster.log(step=step, loss=1 / step, accuracy=1 - 1 / step)
    time.sleep(0.1)
"""

Samples = dict[str, list[float]]


def submit(service: JobServiceStub, spec: JobSpec) -> int:
    return int(service.SubmitJob(SubmitJobRequest(spec=spec), timeout=CALL_SECONDS).job.id)


def get(service: JobServiceStub, job: int) -> Job:
    found: Job = service.GetJob(GetJobRequest(id=job), timeout=CALL_SECONDS).job
    return found


def submit_python(cluster: Cluster, script: str, *arguments: int) -> str:
    command = (sys.executable, "-c", script, *map(str, arguments))
    return cluster.muster("submit", "--", *command).strip()


def fill(service: JobServiceStub, count: int) -> None:
    blocker = submit(service, JobSpec(command=["sleep", "inf"], name=OLDEST, gpus=GPUS, cpus=1))
    wait_until(lambda: get(service, blocker).attempts, "a job to start")
    for batch in range(count // BATCH):
        if batch % 100 == 0:
            print(f"Submitting: {batch * BATCH:,} of {count:,}", file=sys.stderr)
        doomed = batch < 0.9 * count // BATCH
        specs = [
            JobSpec(
                command=["python", "train.py", "--lr", f"{1 / (number + 1):g}", "--epochs", "90"],
                name=f"trial-{batch * BATCH + number}",
                experiment=f"sweep-{batch}",
                gpus=1 << (number % 4),
                cpus=1,
                env={"SEED": str(number)},
                search_path=os.environ["PATH"],
                # Cancelling the first then cancels them all.
                after=[Dependency(job=-1)] if doomed and number else [],
            )
            for number in range(BATCH)
        ]
        jobs = service.SubmitPipeline(SubmitPipelineRequest(specs=specs), timeout=CALL_SECONDS).jobs
        if doomed:
            service.CancelJob(CancelJobRequest(id=jobs[0].id), timeout=CALL_SECONDS)


class OtherPage:
    """Signs in, and reads the list as the page does."""

    def __init__(self, origin: str, token: str) -> None:
        self._host = urlsplit(origin).netloc
        self.headers = {"Origin": origin, "Content-Type": "application/json"}
        with self.connect() as connection:
            connection.request("POST", "/session", json.dumps({"token": token}), self.headers)
            reply = connection.getresponse()
            self.headers |= {
                "Content-Type": "application/grpc-web+proto",
                "Accept-Encoding": "gzip",
                "Cookie": reply.headers["Set-Cookie"].partition(";")[0],
                "Muster-Key": json.load(reply)["key"],
            }

    def connect(self) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(http.client.HTTPConnection(self._host, timeout=CALL_SECONDS))

    def list_jobs(self, connection: http.client.HTTPConnection) -> None:
        message = ListJobsRequest(page_size=50).SerializeToString()
        frame = struct.pack(">BI", 0, len(message)) + message
        connection.request("POST", "/api/muster.v1.JobService/ListJobs", frame, self.headers)
        if b"grpc-status:0" not in connection.getresponse().read()[-256:].replace(b" ", b""):
            sys.exit("ListJobs failed over HTTP")


def churn(service: JobServiceStub, page: OtherPage, seconds: float) -> Samples:
    """Submits jobs that really run, reads the list between them, and returns milliseconds."""
    samples: Samples = defaultdict(list)
    submitted: dict[int, int] = {}
    end = time.monotonic() + seconds
    with page.connect() as connection:
        while time.monotonic() < end:
            # The scheduler reads the same clock.
            before = time.time_ns()
            submitted[submit(service, JobSpec(command=["true"]))] = before
            samples["SubmitJob"].append((time.time_ns() - before) / 1e6)
            # Uneven, so that the calls do not fall into step with the pages'.
            time.sleep(random.uniform(0.03, 0.07))
            before = time.time_ns()
            page.list_jobs(connection)
            samples["another page's ListJobs"].append((time.time_ns() - before) / 1e6)
            time.sleep(random.uniform(0.03, 0.07))
    wait_until(lambda: all(get(service, job).HasField("end_time") for job in submitted), "jobs")
    for job, before in submitted.items():
        start = get(service, job).attempts[0].start_time.ToNanoseconds()
        samples["from submitting to the start"].append((start - before) / 1e6)
    return samples


@contextlib.contextmanager
def crowd(cluster: Cluster, plan: Path, rates: list[float]) -> Iterator[None]:
    """Keeps the pages open during the block, and adds their calls a second to `rates`."""
    with cluster.background("node", str(SCRIPTS / "crowd.ts"), str(plan)) as process:
        assert process.stdout
        if (line := process.stdout.readline()) != "under way\n":
            sys.exit(line + process.stdout.read())
        yield
        process.terminate()
        counts = json.load(process.stdout)
    if counts["failed"] or not counts["answered"]:
        sys.exit(f"the pages' calls: {counts}")
    rates.append(counts["answered"] / counts["seconds"])


def print_table(heading: str, samples: Samples) -> None:
    print(f"\n{heading:<44}{'count':>6}{'median':>12}{'95th pct':>12}{'worst':>12}")
    for measure, taken in samples.items():
        ranked = sorted(taken)
        figures = (statistics.median(ranked), ranked[int(0.95 * len(ranked))], ranked[-1])
        print(f"{measure:<44}{len(taken):>6}", *(f"{ms:>9.1f} ms" for ms in figures), sep="")


def measure_browser(cluster: Cluster, link: str, size: dict[str, int]) -> list[Any]:
    """Returns the recordings of the pages' calls."""
    log = submit_python(cluster, LOG, size["log_mb"] * 10**6)
    curve = submit_python(cluster, CURVE, size["points"])
    cluster.muster("wait", log, curve)
    plan = {
        "link": link,
        "search": OLDEST,
        "logJob": int(log),
        "curveJob": int(curve),
        "liveJob": int(submit_python(cluster, LIVE)),
        "repeats": size["repeats"],
        "seconds": size["seconds"],
    }
    figures = json.loads(cluster.spawn("node", str(SCRIPTS / "page.ts"), json.dumps(plan)))
    print(
        f"Chromium {figures['browser']}, headless; {size['jobs']:,} jobs, a log of "
        f"{size['log_mb']} MB, a curve of {size['points']:,} points\n"
        f"The page is {figures['bundleBytes'] / 1000:.1f} KB, gzipped."
    )
    print_table("time to", figures["waits"])
    print_table("time between frames", figures["frames"])
    return list(figures["recordings"])


def measure_crowd(cluster: Cluster, origin: str, recordings: list[Any], seconds: float) -> None:
    page = OtherPage(origin, settings(cluster)["token"])
    plan = cluster.scratch / "crowd.json"
    plan.write_text(
        json.dumps(
            {"origin": origin, "headers": page.headers, "pages": PAGES, "recordings": recordings}
        )
    )
    samples: Samples = defaultdict(list)
    rates: list[float] = []
    with job_service(cluster) as service:
        churn(service, page, 0.1)  # The first call connects.
        # In turns, so that a busy moment on the machine touches both alike.
        for _ in range(ROUNDS):
            turns = {"alone": churn(service, page, seconds)}
            with crowd(cluster, plan, rates):
                turns[f"with {PAGES} pages"] = churn(service, page, seconds)
            for company, turn in turns.items():
                for measure, taken in turn.items():
                    samples[f"{measure}, {company}"] += taken
    print_table("while jobs come and go", dict(sorted(samples.items())))
    print(
        f"The {PAGES} pages are light clients that replay real pages' calls, "
        f"{statistics.mean(rates):.0f} a second in all."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--quick", action="store_true", help="a small size, to check the set-up")
    size = QUICK if parser.parse_args().quick else FULL

    # CPUs are only a reservation, and no submitted job should have to wait for one.
    with local_cluster("--nodes", "1", "--fake-gpus", str(GPUS), "--cpus", "32") as cluster:
        with job_service(cluster) as service:
            fill(service, size["jobs"])
        link = cluster.muster("web", "--url").strip()
        recordings = measure_browser(cluster, link, size)
        address = urlsplit(link)
        measure_crowd(cluster, f"{address.scheme}://{address.netloc}", recordings, size["seconds"])


if __name__ == "__main__":
    main()
