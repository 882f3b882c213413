"""Data sets: named folders that the cluster keeps, in versions."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from muster._bucket_keys import S3_SCHEME, send_bucket_keys
from muster._connection.scheduler import Scheduler
from muster._connection.settings import private_paths
from muster._display.table import Listing, Row, html_table
from muster._errors import InvalidRequestError
from muster._files.download import download, remote_path
from muster._files.local_file import existing_path
from muster._files.selection import select_input
from muster._files.upload import upload_files
from muster._job_ids import HasId
from muster._job_lookup import job_id
from muster._submit.values import at, one_or_many
from muster._units import format_size
from muster.v1 import data_service_pb2 as api
from muster.v1.job_pb2 import Input
from muster.v1.job_service_pb2 import DraftJobRequest

NAME_PATTERN = r"[A-Za-z0-9_.-]{1,64}"
# One letter would be a drive of Windows.
_URL_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{1,30}://")


@dataclass(frozen=True)
class Readers:
    """Who can read a data set, beside its owner and admins."""

    everyone: bool
    queues: tuple[str, ...]

    def __str__(self) -> str:
        return "public" if self.everyone else ", ".join(self.queues) or "private"


@dataclass(frozen=True)
class Dataset:
    """One version, whose files never change. As text it is `name@version`."""

    name: str
    version: int
    digest: str
    node_path: str
    files: int
    size_bytes: int
    owner: str
    add_time: datetime
    readers: Readers
    job: int | None  # The id of the job whose files it is.
    bucket_url: str = ""  # s3://BUCKET/PREFIX, if its files lie there.

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    def _row(self) -> Row:
        size = format_size(self.size_bytes) + (f" in {self.bucket_url}" if self.bucket_url else "")
        return {
            "name": self.name,
            "version": self.version,
            "files": None if self.node_path else self.files,
            "size": f"at {self.node_path}" if self.node_path else size,
            "readers": str(self.readers),
            "job": self.job,
            "added": self.add_time,
        }

    def _repr_html_(self) -> str:
        return html_table([self._row()])


class Datasets:
    """`client.data`. A data set is given as "birds" for the latest, "birds@2", or a Dataset."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._service = scheduler.data

    def add(
        self,
        name: str,
        folder: str | os.PathLike[str] | HasId,
        *,
        on_nodes: bool = False,
        private: bool = False,
        public: bool = False,
        queue: str | Iterable[str] | None = None,
    ) -> Dataset:
        """Uploads what is missing of the folder, and makes a version unless the latest is the same.

        `folder` may also be one file, a Job, "job:ID/PATH", or "s3://BUCKET/PREFIX", for which your
        AWS keys are stored as a secret. With `on_nodes` it is a path that the nodes already have,
        and nothing is copied. The other keywords are those of `share`. Without them, a new data set
        is for your queues, or for those who can read the job.
        """
        _check_name(name)  # Now, rather than after an hour's upload.
        request = api.AddDatasetRequest(name=name, readers=_readers(private, public, queue))
        if isinstance(folder, HasId):
            request.job = folder.id
        elif on_nodes:
            request.node_path = os.fspath(folder).replace(os.sep, "/")
        elif isinstance(folder, str) and folder.startswith("job:"):
            source = self._read_source(folder)
            request.job = job_id(self._scheduler, source.job_name or source.job)
            request.job_path = source.job_path
        elif isinstance(folder, str) and folder.startswith(S3_SCHEME):
            request.bucket_url = folder
            send_bucket_keys(self._scheduler, [folder])
        else:
            request.digest = self._upload(local_source(folder), name)
        return _dataset(self._scheduler.call(self._service.AddDataset, request).dataset)

    def share(
        self,
        dataset: str | Dataset,
        *,
        private: bool = False,
        public: bool = False,
        queue: str | Iterable[str] | None = None,
    ) -> Dataset:
        """Changes who can read all versions, and returns the latest.

        `private` is for you and admins, `public` for every user, and `queue` for the users of one
        or more queues.
        """
        readers = _readers(private, public, queue)
        if readers is None:
            raise InvalidRequestError("say who may read it: private=True, public=True or queue=")
        name = dataset.name if isinstance(dataset, Dataset) else dataset
        _check_name(name)
        request = api.ShareDatasetRequest(name=name, readers=readers)
        return _dataset(self._scheduler.call(self._service.ShareDataset, request).dataset)

    def list(self) -> Listing[Dataset]:
        """The latest version of each, by name."""
        pages = self._scheduler.pages(self._service.ListDatasets, api.ListDatasetsRequest())
        return Listing(_dataset(each) for page in pages for each in page.datasets)

    def get(self, dataset: str | Dataset) -> Dataset:
        return _dataset(self._describe(dataset).dataset)

    def versions(self, dataset: str | Dataset) -> Listing[Dataset]:
        """All of that name, oldest first."""
        return Listing(map(_dataset, self._describe(dataset).versions))

    def download(
        self,
        dataset: str | Dataset,
        path: str | os.PathLike[str] = "",
        to: str | os.PathLike[str] | None = None,
    ) -> Path:
        """Fetches it, or one `path` of it, by default into ./NAME. Returns where that is now."""
        # A download that breaks off starts again, and must not mix in a newer version then.
        found = self.get(dataset)
        request = api.ReadDatasetRequest(
            name=found.name, version=found.version, path=remote_path(path)
        )
        folder = Path(found.name if to is None else to).expanduser()
        # That is where the original often is, with changes that were never added.
        if to is None and folder.exists():
            raise InvalidRequestError(
                f"./{folder} exists; name another folder with to=, or that one to replace its files"
            )
        return download(self._scheduler, self._service.ReadDataset, request, folder)

    def remove(self, dataset: str | Dataset, *, purge: bool = False) -> Listing[Dataset]:
        """Removes one version, or for a bare name all, and returns them.

        Jobs that used them can still run again, unless `purge` is set.
        """
        name, version = parse_reference(str(dataset))
        request = api.DeleteDatasetRequest(
            name=name, version=version, all_versions=not version, purge=purge
        )
        reply = self._scheduler.call(self._service.DeleteDataset, request)
        return Listing(map(_dataset, reply.removed))

    def _read_source(self, text: str) -> Input:
        request = DraftJobRequest(options=[{"name": "input", "value": f"source={text}"}])
        reply = self._scheduler.call(self._scheduler.jobs.DraftJob, request)
        source: Input = reply.spec.inputs["source"]
        return source

    def _upload(self, path: Path, name: str) -> str:
        selection = select_input(path, private_paths(self._scheduler.endpoint))
        if not selection.files:
            raise InvalidRequestError(
                f"{path} is empty; check the path, and that its disk is mounted"
            )
        return upload_files(self._scheduler, selection, name)

    def _describe(self, dataset: str | Dataset) -> api.GetDatasetResponse:
        name, version = parse_reference(str(dataset))
        request = api.GetDatasetRequest(name=name, version=version)
        reply: api.GetDatasetResponse = self._scheduler.call(self._service.GetDataset, request)
        return reply


def local_source(given: str | os.PathLike[str]) -> Path:
    """The file or folder that an input or a data set is made of."""
    # The rest of a URL may hold a password or a signature, so the error leaves it out.
    if isinstance(given, str) and (scheme := _URL_SCHEME.match(given)):
        raise InvalidRequestError(
            f"Muster cannot read {scheme[0]} URLs, only {S3_SCHEME} ones; copy the files to a "
            f"folder and give its path, or, if the store has an S3 interface, write "
            f"{S3_SCHEME}BUCKET/PREFIX and set AWS_ENDPOINT_URL"
        )
    return existing_path(given)


def parse_reference(text: str) -> tuple[str, int]:
    """Returns the name and the version, which is 0 where the text has none."""
    name, mark, version = text.partition("@")
    if mark and not (version.isdecimal() and 0 < int(version) < 1 << 31):
        raise InvalidRequestError(
            f"{text!r} names no version of a data set; write NAME or NAME@1, NAME@2 and so on"
        )
    return name, int(version or 0)


def _readers(private: bool, public: bool, queue: str | Iterable[str] | None) -> api.Readers | None:
    choices = bool(private) + bool(public) + (queue is not None)
    if choices > 1:
        raise InvalidRequestError("private=, public= and queue= exclude each other; give one")
    with at("queue"):
        queues = [] if queue is None else one_or_many(queue)
        return api.Readers(everyone=bool(public), queues=queues) if choices else None


def _check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidRequestError(
            f"{name!r} cannot name a data set; use 1 to 64 letters, digits, '-', '_' or '.'"
        )


def _dataset(message: api.Dataset) -> Dataset:
    return Dataset(
        name=message.name,
        version=message.version,
        digest=message.digest,
        node_path=message.node_path,
        files=message.files,
        size_bytes=message.size_bytes,
        owner=message.owner,
        add_time=message.add_time.ToDatetime(timezone.utc),
        readers=Readers(message.readers.everyone, tuple(message.readers.queues)),
        job=message.job or None,
        bucket_url=message.bucket_url,
    )
