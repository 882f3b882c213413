"""Submits several jobs that name each other, all or none."""

import copy
import graphlib
import uuid
from collections.abc import Mapping

from muster._connection.scheduler import Scheduler
from muster._cost import note_cost
from muster._errors import InvalidRequestError
from muster._submit.draft import Draft
from muster._submit.environment import set_python
from muster._submit.options import JobOptions, StepOptions
from muster._submit.secrets import send_secrets
from muster._submit.submission import Folder, send_files
from muster._submit.values import as_mapping, at, check_keys
from muster.v1.job_pb2 import Dependency, Input, Job, JobSpec
from muster.v1.job_service_pb2 import DraftJobRequest, SubmitPipelineRequest


def submit_pipeline(
    scheduler: Scheduler, steps: Mapping[str, StepOptions], defaults: JobOptions, folder: Folder
) -> dict[str, Job]:
    """Returns the jobs in an order in which they can run."""
    if not steps:
        raise InvalidRequestError("the pipeline has no jobs; give a dict of names and options")
    ids = {name: -place for place, name in enumerate(steps, 1)}
    shared = Draft()
    set_python(shared.spec)
    shared.update(scheduler, defaults, DraftJobRequest(ids_by_name=ids))
    drafts = {name: copy.deepcopy(shared) for name in steps}
    for name, draft in drafts.items():
        with at(name):
            check_keys(as_mapping(steps[name]), StepOptions.__optional_keys__)
            draft.spec.name = draft.spec.name or name
            draft.update(scheduler, steps[name], DraftJobRequest(ids_by_name=ids))
    order = _put_in_order({name: draft.spec for name, draft in drafts.items()}, ids)

    send_files(scheduler, list(drafts.values()), folder)
    specs = [drafts[name].spec for name in order]
    send_secrets(scheduler, specs)
    request = SubmitPipelineRequest(specs=specs, request_id=uuid.uuid4().hex)
    jobs = scheduler.call(scheduler.jobs.SubmitPipeline, request).jobs
    for job in jobs:
        note_cost(job)
    return dict(zip(order, jobs, strict=True))


def _put_in_order(specs: dict[str, JobSpec], ids: dict[str, int]) -> list[str]:
    """The scheduler lets a job name only those before it, by their places in the request."""
    names = {number: name for name, number in ids.items()}
    needs = {name: [names[link.job] for link in _links(spec)] for name, spec in specs.items()}
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise InvalidRequestError(
            f"the pipeline's jobs wait for each other: {', then '.join(error.args[1])}; "
            "take one of those links out"
        ) from None
    for spec in specs.values():
        for link in _links(spec):
            link.job = -1 - order.index(names[link.job])
    return order


def _links(spec: JobSpec) -> list[Dependency | Input]:
    """Where the spec names another job of the pipeline."""
    links: list[Dependency | Input] = [*spec.after, *spec.inputs.values()]
    return [link for link in links if link.job < 0]
