"""The exceptions of this package. The stubs in `muster.v1` raise grpc.RpcError instead."""

from __future__ import annotations


class MusterError(Exception):
    """A request failed. Where the scheduler refused it, the message is the scheduler's."""

    reason: str | None = None
    """Why the scheduler refused a job, for programs, such as "QUEUE_LIMIT"."""
    field: str | None = None
    """The option that it refused, such as "time_limit"."""


class SettingsError(MusterError):
    """The scheduler's address, the token or the authority's certificate is missing or unusable."""


class AuthenticationError(MusterError):
    """The scheduler refused the token."""


class PermissionDeniedError(MusterError):
    """The job is another user's, the queue is not the caller's, or only an admin may do this."""


class LimitError(MusterError):
    """A limit of the user's or the scheduler's was reached. The message names it."""


class UnavailableError(MusterError):
    """The scheduler could not be reached, also after trying again."""


class InvalidRequestError(MusterError, ValueError):
    """An option or a folder is unusable, or the job asks for more than the cluster could give."""


class NotFoundError(MusterError, LookupError):
    """There is no such job, data set, pool, file or result."""


class AlreadyExistsError(MusterError):
    """There is a pool of that name."""


class DamagedFileError(MusterError):
    """A file does not match its digest."""


class WaitTimeoutError(MusterError, TimeoutError):
    """The job did not end, or the pool get there, in the time given to `wait`. It goes on."""


class JobFailedError(MusterError):
    """`wait(check=True)` saw the job fail or be cancelled."""
