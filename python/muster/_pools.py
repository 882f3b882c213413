"""Pools: like nodes that the scheduler starts for jobs that wait, and deletes when they idle."""

from __future__ import annotations

import operator
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any, Literal, TypedDict, cast

from muster._connection.scheduler import SHORTEST_WAIT_S, DeadlinePassedError, Scheduler
from muster._display.console import note, printable
from muster._display.table import Amount, Listing, Row, html_table
from muster._errors import (
    AlreadyExistsError,
    InvalidRequestError,
    NotFoundError,
    WaitTimeoutError,
)
from muster._submit.values import as_mapping, as_text, assign, at, check_keys, seconds_to_wait
from muster._units import Duration, Size, format_size, parse_duration, parse_size
from muster.v1 import pool_service_pb2 as api
from muster.v1.access_service_pb2 import GetCallerRequest

if TYPE_CHECKING:
    from typing import Self, Unpack

MachineState = Literal["STARTING", "JOINED", "DRAINING", "DELETING"]

_DURATIONS = ("idle", "boot_timeout")
_SIZES = ("memory", "gpu_memory")
_MAPS = ("labels", "settings")
_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 1.0


class PoolOptions(TypedDict, total=False):
    min_nodes: int
    idle: Duration
    boot_timeout: Duration
    price: float
    gpus: int
    fake_gpus: int
    gpu_model: str
    gpu_memory: Size
    cpus: float
    memory: Size
    labels: Mapping[str, object]
    scripts: str | os.PathLike[str]
    settings: Mapping[str, object]


class PoolChanges(PoolOptions, total=False):
    max_nodes: int


@dataclass(frozen=True)
class Machine:
    """One that a pool has asked for, and pays `price` an hour for. `name` is its node's."""

    name: str
    state: MachineState
    start_time: datetime
    price: float

    def _row(self) -> Row:
        return {
            "name": self.name,
            "state": self.state,
            "started": self.start_time,
            "price": Amount(self.price),
        }


class Pool:
    """A pool as it was last seen. `refresh` and `wait` update it.

    It has each setting under the name of its keyword, with sizes in bytes. `message` has all that
    the scheduler told, as a `muster.v1.pool_service_pb2.Pool`.
    """

    def __init__(self, scheduler: Scheduler, message: api.Pool) -> None:
        self._scheduler = scheduler
        self._take(message)

    def _take(self, message: api.Pool) -> None:
        self.message = message
        self.name: str = message.name
        self.provider: str = message.provider
        self.scripts: str = message.scripts
        # Only admins see them.
        self.settings: dict[str, str] = dict(message.settings)
        self.min_nodes: int = message.min_nodes
        self.max_nodes: int = message.max_nodes
        self.idle: timedelta = message.idle.ToTimedelta()
        self.boot_timeout: timedelta = message.boot_timeout.ToTimedelta()
        self.price: float = message.price
        self.gpus: int = message.gpus
        self.fake_gpus: int = message.fake_gpus
        self.gpu_model: str = message.gpu_model
        self.gpu_memory: int = message.gpu_memory_bytes
        self.cpus: float = message.cpus
        self.memory: int = message.memory_bytes
        self.labels: dict[str, str] = dict(message.labels)

    @property
    def nodes(self) -> int:
        """How many of its machines have joined, and take jobs."""
        return self.message.nodes

    @property
    def machines(self) -> Listing[Machine]:
        return Listing(map(_machine, self.message.machines))

    @property
    def error(self) -> str:
        """The provider's last failure, in its own words. Empty once that is overcome."""
        return self.message.error

    @property
    def retry_time(self) -> datetime | None:
        """When it asks for a machine again, while it pauses after a failure."""
        is_paused = self.message.HasField("retry_time")
        return self.message.retry_time.ToDatetime(timezone.utc) if is_paused else None

    @property
    def removing(self) -> bool:
        return self.message.removing

    def refresh(self) -> Self:
        self._take(_read(self._scheduler, self.name))
        return self

    def wait(self, nodes: int | None = None, timeout: Duration | None = None) -> Self:
        """Waits until `nodes` have joined, by default `min_nodes`, and returns the pool.

        It starts none itself: beyond `min_nodes`, only jobs that wait do. A provider's failure is
        shown and does not end the wait, since the pool tries again.

        Raises:
            InvalidRequestError: `nodes` is more than `max_nodes`.
            WaitTimeoutError: They have not joined within `timeout`.
            NotFoundError: The pool is gone, or is being removed.
        """
        with at("nodes"):
            if nodes is not None and operator.index(nodes) < 0:
                raise ValueError(f"{nodes} is negative; give the number of nodes to wait for")
        patience_s = seconds_to_wait(timeout)
        wanted = self.min_nodes if nodes is None else nodes
        warned = False
        for message in _watch(self._scheduler, self.name, patience_s):
            self._take(message)
            wanted = self.min_nodes if nodes is None else nodes
            self._check_staying()
            if self.nodes >= wanted:
                return self
            if wanted > self.max_nodes:
                raise InvalidRequestError(
                    f"pool {self.name} will never have {_nodes(wanted)}, since its max_nodes is "
                    f"{self.max_nodes}; wait for fewer, or raise that with client.pools.set()"
                )
            if not warned and (advice := self._lack_of_demand(wanted)):
                note(f"Pool {self.name} has {self.nodes} of {_nodes(wanted)}. {advice}")
                warned = True
        cause = _failure(self.message) or self._lack_of_demand(wanted) or "Wait again."
        raise WaitTimeoutError(
            f"pool {self.name} has {self.nodes} of {_nodes(wanted)} after {patience_s:g} s. {cause}"
        )

    def _check_staying(self) -> None:
        if self.removing:
            raise NotFoundError(
                f"pool {self.name} is being removed, and starts no nodes; create it again after "
                f"client.pools.remove({self.name!r}, wait=True)"
            )

    def _lack_of_demand(self, wanted: int) -> str:
        """Says so if nothing is bringing the pool to `wanted` nodes."""
        coming = sum(each.state in ("STARTING", "JOINED") for each in self.machines)
        if wanted <= max(self.min_nodes, coming):
            return ""
        return (
            f"Beyond its min_nodes of {self.min_nodes} it starts nodes only for jobs that wait; "
            "submit some, or raise that with client.pools.set()."
        )

    def _row(self) -> Row:
        return {
            "name": self.name,
            "provider": self.provider,
            "nodes": self.nodes,
            "starting": sum(each.state == "STARTING" for each in self.machines),
            "min_nodes": self.min_nodes,
            "max_nodes": self.max_nodes,
            "gpus": self.gpus or self.fake_gpus,
            "idle": self.idle,
            "price": Amount(self.price),
            "note": self._remark(),
        }

    def _remark(self) -> str:
        return "; ".join(filter(None, ["being removed" if self.removing else "", self.error]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pool) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> object:
        return self._scheduler.endpoint.address, self.name

    def __repr__(self) -> str:
        size = f"{_nodes(self.nodes)} of {self.min_nodes} to {self.max_nodes}"
        remark = f": {self._remark()}" if self._remark() else ""
        return printable(f"<Pool {self.name} {self.provider}, {size}{remark}>")

    def _repr_html_(self) -> str:
        row = {key: value for key, value in self._row().items() if value != ""}
        return html_table([row]) + (self.machines._repr_html_() or "")


class Pools:
    """`client.pools`. A pool is given by its name, or as a Pool. Only admins may change them."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._service = scheduler.pools

    def list(self) -> Listing[Pool]:
        """All of them, by name."""
        pages = self._scheduler.pages(self._service.ListPools, api.ListPoolsRequest())
        return Listing(Pool(self._scheduler, each) for page in pages for each in page.pools)

    def get(self, name: str | Pool) -> Pool:
        return Pool(self._scheduler, _read(self._scheduler, _name_of(name)))

    def create(
        self,
        name: str,
        *,
        provider: str | None = None,
        max_nodes: int,
        **options: Unpack[PoolOptions],
    ) -> Pool:
        """Returns the new pool without waiting for its nodes.

            client.pools.create("trial", provider="local", max_nodes=2, fake_gpus=1, idle="5m")

        The options are those of `muster pools create`: min_nodes, idle, boot_timeout, price, gpus,
        fake_gpus, gpu_model, gpu_memory, cpus, memory, labels, scripts and settings. With
        `scripts`, the provider may be left out.

        Raises:
            AlreadyExistsError: There is one of that name.
        """
        return self._create(_draft(name, _new_settings(provider, max_nodes, options)))

    def get_or_create(
        self,
        name: str,
        *,
        provider: str | None = None,
        max_nodes: int,
        **options: Unpack[PoolOptions],
    ) -> Pool:
        """Like `create`, but a pool of that name is returned unchanged, with a note if it differs.

        Of several callers at once, one creates it and all get it.

        Raises:
            NotFoundError: The pool of that name is being removed.
        """
        settings = _new_settings(provider, max_nodes, options)
        wanted = _draft(name, settings)
        try:
            # First, since any user may do this.
            pool = self.get(name)
        except NotFoundError:
            try:
                return self._create(wanted)
            except AlreadyExistsError:
                pool = self.get(name)
        pool._check_staying()
        if "settings" in settings and not pool.settings and not self._is_admin():
            del settings["settings"]  # They are hidden, and may well be the same.
        asked = Pool(self._scheduler, wanted)
        if differences := [text for key in settings for text in _differences(key, pool, asked)]:
            note(
                f"Pool {pool.name} exists, and is left as it is: {'; '.join(differences)}. "
                "client.pools.set() changes it."
            )
        return pool

    def set(self, name: str | Pool, **changes: Unpack[PoolChanges]) -> Pool:
        """Changes the settings given, and ends a pause after a failure. Returns the pool.

        `labels` and `settings` change key by key, and the value None takes one away. Machines that
        exist keep their price and labels.
        """
        if "provider" in changes:
            raise InvalidRequestError(
                f"the provider of pool {_name_of(name)} cannot be changed; create another pool"
            )
        check_keys(changes, PoolChanges.__optional_keys__)
        given = {key: value for key, value in changes.items() if value is not None}
        request = api.UpdatePoolRequest(pool=_draft(name, given, clearing=True))
        request.update_mask.paths.extend(f"{key}_bytes" if key in _SIZES else key for key in given)
        return Pool(self._scheduler, self._scheduler.call(self._service.UpdatePool, request).pool)

    def remove(
        self,
        name: str | Pool,
        force: bool = False,
        *,
        wait: bool = False,
        timeout: Duration | None = None,
    ) -> None:
        """Has its nodes finish their jobs and be deleted. With `wait`, returns once it is gone.

        `force` forgets the pool at once and requeues its jobs. Its machines are then yours to
        delete.

        Raises:
            WaitTimeoutError: With `wait`, it is not gone within `timeout`.
        """
        name, patience_s = _name_of(name), seconds_to_wait(timeout)
        self._scheduler.call(
            self._service.DeletePool, api.DeletePoolRequest(name=name, force=force)
        )
        if not wait:
            return
        last = api.Pool()
        try:
            for last in _watch(self._scheduler, name, patience_s):
                if not last.removing:  # Another has been created in its place.
                    return
        except NotFoundError:
            return
        cause = _failure(last) or "Its nodes finish their jobs first; wait again, or cancel those."
        raise WaitTimeoutError(
            f"pool {name} is still being removed after {patience_s:g} s. {cause}"
        )

    def _is_admin(self) -> bool:
        reply = self._scheduler.call(self._scheduler.access.GetCaller, GetCallerRequest())
        return bool(reply.user.admin)

    def _create(self, wanted: api.Pool) -> Pool:
        reply = self._scheduler.call(self._service.CreatePool, api.CreatePoolRequest(pool=wanted))
        return Pool(self._scheduler, reply.pool)


def _name_of(pool: str | Pool) -> str:
    if isinstance(pool, Pool):
        return pool.name
    if not isinstance(pool, str):
        raise InvalidRequestError(f"{pool!r:.80} is no pool; give a Pool or its name")
    return pool


def _new_settings(provider: str | None, max_nodes: int, options: PoolOptions) -> dict[str, Any]:
    check_keys(options, PoolOptions.__optional_keys__)
    settings = {"provider": provider, "max_nodes": max_nodes, **options}
    return {key: value for key, value in settings.items() if value is not None}


def _draft(name: str | Pool, settings: Mapping[str, Any], *, clearing: bool = False) -> api.Pool:
    """With `clearing`, None in a dict is sent as the empty value that takes its key away."""
    pool = api.Pool(name=_name_of(name))
    for key, value in settings.items():
        with at(key):
            if key in _DURATIONS:
                getattr(pool, key).FromTimedelta(parse_duration(value))
            elif key in _SIZES:
                assign(pool, f"{key}_bytes", parse_size(value))
            elif key in _MAPS:
                for entry, item in as_mapping(value).items():
                    if item is not None or clearing:
                        with at(entry):
                            getattr(pool, key)[entry] = "" if item is None else as_text(item)
            else:
                assign(pool, key, as_text(value) if key == "scripts" else value)
    return pool


def _differences(key: str, pool: Pool, asked: Pool) -> list[str]:
    has, wanted = getattr(pool, key), getattr(asked, key)
    if key in _MAPS:
        # Without the values, which may be secrets.
        names = [name for name in sorted(wanted) if has.get(name, "") != wanted[name]]
        return [f"its {key} differ in {', '.join(names)}"] if names else []

    def text(value: Any) -> str:
        if key in _DURATIONS:
            return f"{value.total_seconds():g}s"
        return format_size(value) if key in _SIZES else repr(value)

    return [] if has == wanted else [f"its {key} is {text(has)}, not {text(wanted)}"]


def _read(scheduler: Scheduler, name: str) -> api.Pool:
    pool: api.Pool = scheduler.call(scheduler.pools.GetPool, api.GetPoolRequest(name=name)).pool
    return pool


def _watch(scheduler: Scheduler, name: str, patience_s: float) -> Iterator[api.Pool]:
    """Reads the pool again and again for that long, and shows each failure that holds it up."""
    deadline = time.monotonic() + max(patience_s, SHORTEST_WAIT_S)
    request = api.GetPoolRequest(name=name)
    pause_s, shown = _FIRST_PAUSE_S, ""
    while time.monotonic() < deadline:
        try:
            pool: api.Pool = scheduler.call_until(scheduler.pools.GetPool, request, deadline).pool
        except DeadlinePassedError:
            return
        yield pool
        if pool.error not in ("", shown):
            for line in f"Pool {name} tries again. {_failure(pool)}".splitlines():
                note(line)
        shown = pool.error
        time.sleep(max(min(pause_s, deadline - time.monotonic()), 0))
        pause_s = min(pause_s * 1.5, _LONGEST_PAUSE_S)


def _failure(pool: api.Pool) -> str:
    lines = "\n  ".join(map(printable, pool.error.splitlines()))
    return f"Its provider failed: {lines}" if lines else ""


def _nodes(count: int) -> str:
    return "1 node" if count == 1 else f"{count} nodes"


def _machine(message: api.PoolMachine) -> Machine:
    return Machine(
        name=message.name,
        state=cast(MachineState, api.PoolMachine.State.Name(message.state).removeprefix("STATE_")),
        start_time=message.start_time.ToDatetime(timezone.utc),
        price=message.price,
    )
