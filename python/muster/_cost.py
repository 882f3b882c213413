"""What a job costs on the nodes of pools."""

from dataclasses import dataclass

from muster._display.console import note
from muster._display.table import Amount
from muster.v1.job_pb2 import Job


@dataclass(frozen=True)
class Cost:
    """In the currency of the pools' prices.

    `hourly` is of one element, and while the job waits, on the dearest pool that could run it.
    `at_most` is if every element and retry ran to the time limit, and None without one.
    """

    hourly: float
    at_most: float | None
    spent: float


def cost_of(job: Job) -> Cost | None:
    if not job.HasField("cost"):
        return None
    at_most = job.cost.at_most if job.cost.HasField("at_most") else None
    return Cost(job.cost.hourly, at_most, job.cost.spent)


def note_cost(job: Job) -> None:
    """Says what a job that was just submitted will cost, if anything."""
    if not job.cost.hourly:
        return
    subject, whole = f"Job {job.id}", ""
    if job.HasField("elements"):
        element = "trial" if job.spec.HasField("sweep") else "element"
        subject, whole = f"Each {element} of job {job.id}", "all of them "
    rate = f"{subject} costs {Amount(job.cost.hourly)} an hour"
    if job.cost.HasField("at_most"):
        retries = ", with every retry" if job.spec.retries else ""
        note(
            f"{rate}, and {whole}at most {Amount(job.cost.at_most)} within the time limit{retries}."
        )
    else:
        note(f"{rate}; time_limit= would bound that.")
