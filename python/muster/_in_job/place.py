"""Where this process stands: which rank it is, and what stands in for a job outside one."""

import functools
import os
import sys
from pathlib import Path

# Of PyTorch's launchers, Open MPI, and MPICH and its kin.
_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK")


def is_first_rank() -> bool:
    """Whether this process speaks for the job."""
    return own_rank() == 0


def own_rank() -> int:
    """This process's number in the job, whoever launched the ranks."""
    # torch.multiprocessing.spawn sets no variables.
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    return _rank_by_variables(os.getpid())


# Reading them would be a third of the time that log() takes. A forked process reads its own.
@functools.lru_cache(maxsize=1)
def _rank_by_variables(_pid: int) -> int:
    if (named := _first_number(_RANK_VARIABLES)) is not None:
        return named
    # Lightning sets only these.
    on_each_node = _number("WORLD_SIZE") // max(_number("MUSTER_NUM_NODES"), 1)
    return _number("NODE_RANK") * max(on_each_node, 1) + _number("LOCAL_RANK")


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


def _first_number(variables: tuple[str, ...]) -> int | None:
    return next((_number(name) for name in variables if os.environ.get(name)), None)


def ranks_on_node() -> int:
    sizes = ("LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS")
    return _first_number(sizes) or 1


def rank_on_node() -> int:
    """A number that no other rank of this node has."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    return _first_number((*_RANK_VARIABLES, "LOCAL_RANK")) or 0


def in_job() -> bool:
    return bool(os.environ.get("MUSTER_EVENTS"))


def local_folder() -> Path:
    """Where events and checkpoints go outside a job."""
    return Path(".muster").resolve()


def make_local_folder() -> Path:
    folder = local_folder()
    ignore_file = folder / ".gitignore"
    if not ignore_file.exists():
        folder.mkdir(exist_ok=True)
        # This keeps a trial run's checkpoints out of commits and of snapshots.
        ignore_file.write_text("*\n")
    return folder
