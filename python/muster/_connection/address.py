"""Network addresses as people write them: HOST:PORT, or several with commas."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from muster._errors import SettingsError

DEFAULT_PORT = 7411
_MOST_ADDRESSES = 8

_ADDRESS = re.compile(
    r"(?:(?P<name>[\w.-]+)|\[(?P<ipv6>[\w:.%]+)\])(?::(?P<port>\d{1,5}))?", re.ASCII
)


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, origin: str) -> "Address":
        """Reads "host", "host:port" or "[::1]:port". `origin` tells an error where it stood."""
        if match := _ADDRESS.fullmatch(text.strip().lower()):
            port = int(match["port"] or DEFAULT_PORT)
            if 0 < port <= 65535:
                return cls(match["name"] or match["ipv6"], port)
        raise SettingsError(
            f"{origin}: {text!r} is not an address; "
            f"write HOST:PORT, like head.example.org:{DEFAULT_PORT}"
        )

    @property
    def is_loopback(self) -> bool:
        """Whether it is this machine, where traffic needs no TLS."""
        return self.host in {"localhost", "127.0.0.1", "::1"}

    def is_same_as(self, other: "Address") -> bool:
        return self == other or (self.port == other.port and self.is_loopback and other.is_loopback)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Addresses:
    """A cluster's schedulers, of which only the leader listens."""

    items: tuple[Address, ...]

    @classmethod
    def parse(cls, text: str, origin: str) -> "Addresses":
        parts = text.split(",")
        if len(parts) > _MOST_ADDRESSES:
            raise SettingsError(
                f"{origin}: there are {len(parts)} addresses; list at most {_MOST_ADDRESSES}"
            )
        return cls(tuple(Address.parse(part, origin) for part in parts))

    @property
    def first(self) -> Address:
        """It stands for the cluster: every scheduler's certificate names its host."""
        return self.items[0]

    @property
    def is_loopback(self) -> bool:
        return all(each.is_loopback for each in self)

    def includes(self, others: "Addresses") -> bool:
        return all(map(self._has, others))

    def overlaps(self, others: "Addresses") -> bool:
        return any(map(self._has, others))

    def _has(self, address: Address) -> bool:
        return any(each.is_same_as(address) for each in self)

    def __iter__(self) -> Iterator[Address]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __str__(self) -> str:
        return ",".join(map(str, self))
