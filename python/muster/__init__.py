"""Submits jobs to a Muster cluster, and reports from inside them.

    job = muster.Client().submit(["python", "train.py"], gpus=1)
    job.wait(show_output=True)
    job.metrics()

And in train.py:

    muster.log(loss=0.3, step=10)
"""

import importlib
from typing import TYPE_CHECKING

from muster._errors import (
    AlreadyExistsError,
    AuthenticationError,
    DamagedFileError,
    InvalidRequestError,
    JobFailedError,
    LimitError,
    MusterError,
    NotFoundError,
    PermissionDeniedError,
    SettingsError,
    UnavailableError,
    WaitTimeoutError,
)
from muster._in_job.checkpoints import checkpoint, checkpoint_dir, resume_from
from muster._in_job.events import log

if TYPE_CHECKING:
    from muster._client import Client, login
    from muster._connection.channel import connect
    from muster._cost import Cost
    from muster._datasets import Dataset, Readers
    from muster._diff import Diff, Difference
    from muster._display.table import Listing
    from muster._experiments import Comparison, Experiment, Goal, Summary
    from muster._job import Job, Sweep
    from muster._metrics import Metrics
    from muster._pools import Machine, Pool
    from muster._runs import Run
    from muster._schedule import Schedule
    from muster._storage import Storage, StoredItem, UserStorage
    from muster._usage import JobUsage, PoolUsage, Usage
else:
    # Every job can import this package, but few have gRPC. These load at their first use.
    _MODULE_OF = {
        "Client": "_client",
        "Comparison": "_experiments",
        "Cost": "_cost",
        "Dataset": "_datasets",
        "Diff": "_diff",
        "Difference": "_diff",
        "Experiment": "_experiments",
        "Goal": "_experiments",
        "Job": "_job",
        "JobUsage": "_usage",
        "Listing": "_display.table",
        "Machine": "_pools",
        "Metrics": "_metrics",
        "Pool": "_pools",
        "PoolUsage": "_usage",
        "Readers": "_datasets",
        "Run": "_runs",
        "Schedule": "_schedule",
        "Storage": "_storage",
        "StoredItem": "_storage",
        "Summary": "_experiments",
        "Sweep": "_job",
        "Usage": "_usage",
        "UserStorage": "_storage",
        "connect": "_connection.channel",
        "login": "_client",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'muster' has no attribute {name!r}")
        try:
            module = importlib.import_module(f"muster.{_MODULE_OF[name]}")
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"muster.{name} needs the module {error.name}, which this Python lacks; "
                "install grpcio, protobuf and pathspec",
                name=error.name,
            ) from None
        return getattr(module, name)

    def __dir__() -> list:
        return [*globals(), *_MODULE_OF]


__all__ = [
    "AlreadyExistsError",
    "AuthenticationError",
    "Client",
    "Comparison",
    "Cost",
    "DamagedFileError",
    "Dataset",
    "Diff",
    "Difference",
    "Experiment",
    "Goal",
    "InvalidRequestError",
    "Job",
    "JobFailedError",
    "JobUsage",
    "LimitError",
    "Listing",
    "Machine",
    "Metrics",
    "MusterError",
    "NotFoundError",
    "PermissionDeniedError",
    "Pool",
    "PoolUsage",
    "Readers",
    "Run",
    "Schedule",
    "SettingsError",
    "Storage",
    "StoredItem",
    "Summary",
    "Sweep",
    "UnavailableError",
    "Usage",
    "UserStorage",
    "WaitTimeoutError",
    "checkpoint",
    "checkpoint_dir",
    "connect",
    "log",
    "login",
    "resume_from",
]
