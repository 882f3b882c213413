"""Drafts a change of a submitted job."""

from collections.abc import Iterable, Mapping
from typing import Any

from muster._connection.scheduler import Scheduler
from muster._errors import InvalidRequestError
from muster._job_lookup import find_job
from muster._submit.draft import Draft
from muster._submit.spelling import FIELDS, range_end_of
from muster._submit.values import as_text, at, check_keys, one_or_many
from muster.v1.job_option_pb2 import job_option
from muster.v1.job_service_pb2 import UpdateJobRequest

_CHANGEABLE = {
    name for name, field in FIELDS.items() if field.GetOptions().Extensions[job_option].changeable
}


def draft_change(
    scheduler: Scheduler, job_id: int, options: Mapping[str, Any], untag: str | Iterable[str] | None
) -> UpdateJobRequest:
    given = {key: value for key, value in options.items() if value is not None}
    if fixed := sorted(given.keys() & FIELDS.keys() - _CHANGEABLE):
        raise InvalidRequestError(f"{fixed[0]} cannot be changed; rerun the job with it instead")
    check_keys(given, {*_CHANGEABLE, "untag"})
    if untag is not None:
        given.setdefault("tag", [])
    if not given:
        raise InvalidRequestError("say what to change, such as time_limit='30m'")
    draft = Draft()
    draft.update(scheduler, given)
    request = UpdateJobRequest(id=job_id, spec=draft.spec)
    if "tag" in given:
        with at("untag"):
            unwanted = set(map(as_text, one_or_many(() if untag is None else untag)))
        # The request replaces the whole list, and the caller's copy of it may be old.
        tags = dict.fromkeys([*find_job(scheduler, job_id).spec.tags, *draft.spec.tags])
        request.spec.tags[:] = [tag for tag in tags if tag not in unwanted]
    for key in given:
        request.update_mask.paths.append(FIELDS[key].name)
        # Also for a plain number, which clears the range.
        if end := range_end_of(FIELDS[key]):
            request.update_mask.paths.append(end)
    return request
