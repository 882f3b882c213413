"""The stacks of a job's ranks, as text."""

from collections.abc import Iterator, Sequence
from datetime import timezone

from muster._display.console import printable
from muster.v1.job_service_pb2 import GetStacksResponse, StackGroup


def describe_stacks(job_id: int, stacks: GetStacksResponse, all_threads: bool) -> str:
    taken = stacks.time.ToDatetime(timezone.utc).astimezone()
    lines = [
        f"Job {job_id}, attempt {stacks.attempt}, at {taken:%Y-%m-%d %H:%M:%S}: "
        f"{stacks.summary or 'it has no process'}.",
        *stacks.notes,
    ]
    for group in [*stacks.groups, *(stacks.others if all_threads else [])]:
        lines += ["", *_describe_group(group)]
    if stacks.others and not all_threads:
        lines += ["", "all_threads=True adds their other threads and processes."]
    return "\n".join(map(printable, lines))


def _describe_group(group: StackGroup) -> Iterator[str]:
    # The title only counts the ranks, if they are more than two.
    ranks = f" ({_rank_ranges(group.ranks)})" if len(group.ranks) > 2 else ""
    yield group.title[:1].upper() + group.title[1:] + ranks
    for frame in group.frames:
        # The folder of the environment is the same in every line.
        file = frame.file.rpartition("-packages/")[2]
        line = f":{frame.line}" if frame.line > 0 else ""
        yield f"    {frame.function} ({file}{line})"


def _rank_ranges(ranks: Sequence[int]) -> str:
    """Such as "0-2, 5"."""
    ranges: list[list[int]] = []
    for rank in ranks:
        if ranges and ranges[-1][1] == rank - 1:
            ranges[-1][1] = rank
        else:
            ranges.append([rank, rank])
    return ", ".join(f"{first}-{last}" if last > first else str(first) for first, last in ranges)
