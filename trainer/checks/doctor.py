"""Checks what `muster doctor` says of the node, and of the protections in force on it."""

from collections.abc import Callable
from functools import partial

from .cluster import Cluster
from .report import Result
from .step import expect

PROTECTIONS = ("memory", "cpu", "scratch")


def check_nothing_fails(cluster: Cluster) -> str:
    diagnoses = cluster.ask("doctor", may_fail=True)
    failed = [f"{one['check']}: {one['finding']}" for one in diagnoses if one["result"] == "failed"]
    expect(not failed, "; ".join(failed))
    for name in ("trainer", "all-reduce"):
        found = [one for one in diagnoses if one["check"] == name]
        expect(found and found[0]["result"] == "ok", f"its check `{name}` is not ok: {found}")
    return "; ".join(
        f"{one['check']}: {one['finding']}"
        for one in diagnoses
        if one["check"] in ("driver", "trainer", "all-reduce")
    )


def title_of(protection: str) -> str:
    return f"the doctor finds the {protection} protection in force"


def check_protection(name: str, cluster: Cluster) -> str | Result:
    diagnoses = cluster.ask("doctor", "--no-all-reduce", may_fail=True)
    found = [one for one in diagnoses if one["check"] == name]
    expect(found, f"the doctor has no check named {name}")
    result, finding = found[0]["result"], str(found[0]["finding"])
    expect(result != "failed", finding)
    # A machine that cannot give a protection is not a fault of Muster's.
    return finding if result == "ok" else Result("warning", title_of(name), finding)


CHECKS: dict[str, Callable[[Cluster], str | Result]] = {
    "the doctor finds no fault": check_nothing_fails,
    **{title_of(name): partial(check_protection, name) for name in PROTECTIONS},
}
