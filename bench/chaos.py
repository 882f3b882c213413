"""Runs jobs while the scheduler and the agents are killed at random, and audits every job.

The jobs are submitted in rounds, to three nodes of four fake GPUs. In each round SIGKILL goes to
the scheduler, to one agent, or to all four daemons: half of the time while a submission is under
way, and otherwise up to a second after the last. Up to half a second later `muster up` starts what
is missing. The seed fixes these choices and the jobs, but not the machine's timing.

Each job writes its start and its end to a ledger of which Muster knows nothing, prints a known log
in bursts for up to two seconds, and exits with a known status. One in ten is a gang on two nodes. A
submission that got no answer is repeated with its request id; an acknowledged one never is.

The status is 1 if a job was lost, made or run twice, or has a wrong status or log.
"""

import argparse
import itertools
import random
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import grpc

from _api import CALL_SECONDS, LIVE_STATES, job_service, list_jobs
from _cluster import PATIENCE_SECONDS, Cluster, local_cluster
from muster.v1 import job_pb2
from muster.v1.job_service_pb2 import StreamLogsRequest, SubmitJobRequest
from muster.v1.job_service_pb2_grpc import JobServiceStub

NODES = 3
GPUS_PER_NODE = 4
AGENTS = tuple(f"agent-{number}" for number in range(1, NODES + 1))
KINDS = {"the scheduler": 9, "one agent": 9, "all daemons": 2}  # With their odds.
FAULTS = ("lost", "made twice", "run twice", "with a wrong status", "with a log that is not whole")

SCRIPT = """
ledger=$1 name=$2 bursts=$3 lines=$4 status=$5 rank=$NODE_RANK
echo "start $name $rank $MUSTER_NODE" >> "$ledger"
for burst in $(seq "$bursts"); do
  seq -f "$name rank $rank burst $burst line %g" "$lines"
  sleep 0.2
done
printf '%s ends without a newline' "$name" >&2
echo "end $name $rank $MUSTER_NODE" >> "$ledger"
exit "$status"
"""


@dataclass
class Job:
    """What a job is to do, and how its submission went."""

    # Its own, or Muster would take planned failures in a row for the fault of a node.
    name: str
    ranks: int
    bursts: int
    lines: int
    status: int
    id: int | None = None
    repeated: bool = False
    stored_unacknowledged: bool = False

    def log(self, rank: int) -> bytes:
        places = itertools.product(range(1, self.bursts + 1), range(1, self.lines + 1))
        text = "".join(f"{self.name} rank {rank} burst {b} line {n}\n" for b, n in places)
        return f"{text}{self.name} ends without a newline".encode()


@dataclass
class Kill:
    kind: str
    met_running_jobs: bool
    met_submission: bool


def plan_job(number: int, chance: random.Random) -> Job:
    ranks = 2 if number % 10 == 0 else 1
    # A rank that failed would have its peer stopped, at an unknown place in its log.
    fails = ranks == 1 and chance.random() < 0.3
    return Job(
        name=f"chaos-{number}",
        ranks=ranks,
        bursts=chance.randint(1, 10),
        lines=chance.choice((1, 30, 1000)),
        status=chance.randint(1, 63) if fails else 0,
    )


class Ledger:
    """The jobs' own record of their starts and ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def entries(self, event: str) -> Counter[tuple[str, int, str]]:
        """Counts by job, rank and node."""
        rows = (line.split() for line in self.path.read_text().split("\n")[:-1])
        return Counter((job, int(rank), node) for what, job, rank, node in rows if what == event)

    def jobs_started(self) -> int:
        return len({job for job, _, _ in self.entries("start")})

    def runs_under(self, daemons: tuple[str, ...]) -> bool:
        """Whether a job is running that one of the daemons looks after."""
        running = self.entries("start") - self.entries("end")
        agents = {node.replace("node", "agent") for _, _, node in running}
        return bool(agents) and ("scheduler" in daemons or not agents.isdisjoint(daemons))


def submit(service: JobServiceStub, ledger: Ledger, jobs: list[Job]) -> None:
    for job in jobs:
        words = map(str, (ledger.path, job.name, job.bursts, job.lines, job.status))
        spec = job_pb2.JobSpec(
            command=["sh", "-c", SCRIPT, "sh", *words],
            name=job.name,
            gpus=job.ranks,
            nodes=job.ranks,
        )
        request = SubmitJobRequest(spec=spec, request_id=job.name)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while job.id is None:
            sent = time.time_ns()
            try:
                accepted = service.SubmitJob(request, timeout=CALL_SECONDS).job
            except grpc.RpcError as error:
                down = cast(grpc.Call, error).code() == grpc.StatusCode.UNAVAILABLE
                if not down or time.monotonic() > deadline:
                    raise
                job.repeated = True
                time.sleep(0.02)
            else:
                job.id = accepted.id
                job.stored_unacknowledged = accepted.submit_time.ToNanoseconds() < sent


def let_queue_shrink(ledger: Ledger, submitted: int) -> bool:
    """Keeps the kills from running ahead of the jobs. False if the jobs are stuck."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while submitted - ledger.jobs_started() > GPUS_PER_NODE:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def run_rounds(
    cluster: Cluster, ledger: Ledger, jobs: list[Job], rounds: int, chance: random.Random
) -> list[Kill]:
    kills = []
    bounds = [len(jobs) * number // rounds for number in range(rounds + 1)]
    with job_service(cluster) as service, ThreadPoolExecutor(1) as submitter:
        for first, end in itertools.pairwise(bounds):
            if not let_queue_shrink(ledger, first):
                break
            (kind,) = chance.choices(list(KINDS), list(KINDS.values()))
            victims = {
                "the scheduler": ("scheduler",),
                "one agent": (chance.choice(AGENTS),),
                "all daemons": ("scheduler", *AGENTS),
            }[kind]
            if chance.random() < 0.5:
                split, delay = chance.randrange(first, end), chance.uniform(0, 0.004)
            else:
                split, delay = end, chance.uniform(0, 1)

            submit(service, ledger, jobs[first:split])
            rest = submitter.submit(submit, service, ledger, jobs[split:end])
            time.sleep(delay)
            submitting = jobs[end - 1].id is None
            cluster.kill(*victims)
            kills.append(Kill(kind, ledger.runs_under(victims), submitting))
            time.sleep(chance.uniform(0, 0.5))
            cluster.muster("up")
            rest.result()
            if len(kills) % 10 == 0:
                print(f"{len(kills)} kills, {end} jobs submitted", file=sys.stderr)
    return kills


def let_jobs_end(service: JobServiceStub) -> None:
    """Gives up in the end, and leaves the stuck ones to the audit."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while list(list_jobs(service, LIVE_STATES)) and time.monotonic() < deadline:
        time.sleep(0.1)


def read_log(service: JobServiceStub, job: int, rank: int) -> bytes:
    chunks = service.StreamLogs(StreamLogsRequest(id=job, rank=rank), timeout=CALL_SECONDS)
    return b"".join(chunk.data for chunk in chunks)


def faults_of(
    service: JobServiceStub, job: Job, records: list[job_pb2.Job], starts: list[int]
) -> list[str]:
    """`records` are Muster's jobs of this name, and `starts` the ledger's count for each rank."""
    lost, made_twice, run_twice, wrong_status, broken_log = FAULTS
    faults = [made_twice] * (len(records) > 1) + [run_twice] * (max(starts) > 1)
    record = next((record for record in records if record.id == job.id), None)
    if record is None or record.state in LIVE_STATES or min(starts) == 0:
        return [*faults, lost]
    state = job_pb2.JOB_STATE_FAILED if job.status else job_pb2.JOB_STATE_SUCCEEDED
    if (record.state, record.HasField("exit_code"), record.exit_code) != (state, True, job.status):
        faults.append(wrong_status)
    if any(read_log(service, record.id, rank) != job.log(rank) for rank in range(job.ranks)):
        faults.append(broken_log)
    return faults


def audit(service: JobServiceStub, ledger: Ledger, jobs: list[Job]) -> Counter[str]:
    records = defaultdict(list)
    for record in list_jobs(service):
        records[record.name].append(record)
    starts = Counter((name, rank) for name, rank, _ in ledger.entries("start").elements())
    found = Counter[str]()
    for job in jobs:
        counts = [starts[job.name, rank] for rank in range(job.ranks)]
        if faults := faults_of(service, job, records[job.name], counts):
            found.update(faults)
            reasons = [attempt.reason for each in records[job.name] for attempt in each.attempts]
            print(f"{job}: {', '.join(faults)}; its attempts: {reasons}", file=sys.stderr)
    return found


def report(kills: list[Kill], jobs: list[Job], faults: Counter[str]) -> None:
    print(f"{'killed':<15}{'times':>7}{'with its jobs running':>24}{'during a submission':>22}")
    for kind in (*KINDS, "in all"):
        rows = [kill for kill in kills if kind in (kill.kind, "in all")]
        running = sum(kill.met_running_jobs for kill in rows)
        submitting = sum(kill.met_submission for kill in rows)
        print(f"{kind:<15}{len(rows):>7}{running:>24}{submitting:>22}")
    figures = {
        "jobs acknowledged": len(jobs),
        "after a repeated submission": sum(job.repeated for job in jobs),
        "of which the unanswered one had been stored": sum(j.stored_unacknowledged for j in jobs),
        **{fault: faults[fault] for fault in FAULTS},
    }
    print()
    for what, count in figures.items():
        print(f"{count:>7,} {what}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--jobs", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--kills", type=int, default=150, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    arguments = parser.parse_args()
    if not 1 <= arguments.kills <= arguments.jobs:
        parser.error("--kills must be at least 1, and at most --jobs")

    chance = random.Random(arguments.seed)
    jobs = [plan_job(number, chance) for number in range(1, arguments.jobs + 1)]
    with local_cluster("--nodes", str(NODES), "--fake-gpus", str(GPUS_PER_NODE)) as cluster:
        ledger = Ledger(cluster.scratch / "ledger")
        before = time.monotonic()
        kills = run_rounds(cluster, ledger, jobs, arguments.kills, chance)
        acknowledged = [job for job in jobs if job.id is not None]
        with job_service(cluster) as service:
            let_jobs_end(service)
            seconds = time.monotonic() - before
            faults = audit(service, ledger, acknowledged)

    print(f"Seed {arguments.seed}, {seconds:.0f} s")
    report(kills, acknowledged, faults)
    if len(acknowledged) < len(jobs):
        sys.exit("the cluster stopped starting jobs, so not all were submitted")
    if faults:
        sys.exit("not every job came through; see above")


if __name__ == "__main__":
    main()
