"""Curves, their thinning, and the numbers of resumed jobs. test_events.py has the file's format."""

import json
import math
import re

import grpc
import pytest

import muster
from harness import DEADLINE_S, assert_mentions, eventually, report, shell
from muster.v1.job_service_pb2 import ReadMetricsRequest
from muster.v1.job_service_pb2_grpc import JobServiceStub
from terminal import Terminal

REPORT = shell('cat "$MUSTER_ATTEMPT" >> "$MUSTER_EVENTS"')


def write_events(path, points, name="loss"):
    lines = (json.dumps({"step": step, "metrics": {name: value}}) + "\n" for step, value in points)
    with path.open("a") as file:
        file.writelines(lines)


def job_with(cluster, **curves):
    (cluster.folder / "1").unlink(missing_ok=True)
    for name, values in curves.items():
        write_events(cluster.folder / "1", enumerate(values), name)
    return cluster.complete(*REPORT)


def read_series(cluster, job, **fields):
    with muster.connect(cluster.address, cluster.token) as channel:
        request = ReadMetricsRequest(id=job, **fields)
        parts = JobServiceStub(channel).ReadMetrics(request, timeout=DEADLINE_S)
        return [series for part in parts for series in part.series]


def drawing(text):
    """The lines that have Braille dots, top first, and for each the columns of those."""
    rows = [[dot.start() for dot in re.finditer("[⠁-⣿]", line)] for line in text.splitlines()]
    return [row for row in rows if row]


def test_thinned_curve_keeps_its_ends_its_spikes_and_what_is_not_finite(cluster):
    values = [math.sin(step / 1000) for step in range(100_000)]
    odd = {12_345: 50, 12_346: -60, 54_321: math.nan, 70_001: math.inf, 99_998: 7}
    for step, value in odd.items():
        values[step] = value
    job = job_with(cluster, loss=values, short=[3, 1, 2])

    curves = cluster.curves(job, "--points", 200)

    thin = dict(curves["loss"])
    assert 50 <= len(curves["loss"]) <= 200
    assert [step for step, _ in curves["loss"]] == sorted(thin)
    assert thin.keys() >= {0, 99_999, *odd}
    assert (thin.pop(54_321), thin.pop(70_001)) == ("NaN", "Infinity")
    assert thin == {step: values[step] for step in thin}
    assert curves["short"] == [(0, 3), (1, 1), (2, 2)]
    [series] = read_series(cluster, job, names=["loss"], max_points=5)
    assert (series.points, len(series.steps) <= 5) == (100_000, True)
    assert len(cluster.curves(job)["loss"]) == 100_000


def test_too_few_points_to_keep_the_spikes_are_refused(cluster):
    job = job_with(cluster, loss=range(10))

    assert_mentions(cluster.cli("metrics", job, "--json", "--points", 4, status=2).err, "points", 5)
    with pytest.raises(grpc.RpcError) as raised:
        read_series(cluster, job, max_points=4)
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_names_choose_the_metrics(cluster):
    job = job_with(cluster, loss=[2, 1], recall=[0.5, 0.75], speed=[9, 9])

    assert cluster.curves(job, "loss", "speed").keys() == {"loss", "speed"}
    assert "loss" not in cluster.cli("metrics", job, "recall").out
    assert_mentions(cluster.cli("metrics", job, "lsos", status=None).err, "lsos")


def test_curve_is_drawn_with_its_one_spike(cluster):
    flat = [1.0] * 50_000
    job = job_with(cluster, loss=[*flat, 875.0, *flat])

    printed = cluster.cli("metrics", job).out

    top, *_, bottom = drawing(printed)
    assert len(top) == 1
    assert len(bottom) > 30
    assert_mentions(printed, "loss", "875")


def test_curve_fits_a_narrow_terminal(cluster):
    job = job_with(cluster, loss=range(1000))

    with Terminal(cluster, "metrics", job, size=(24, 50), env={"NO_COLOR": "1"}) as terminal:
        rows = drawing(terminal.finish())

    assert 40 < max(map(max, rows)) < 50


@pytest.mark.parametrize(
    "values",
    [[1], [2, 2, 2], [math.nan] * 3, [1, math.inf, -math.inf, 2], [-1.7e308, 1.7e308], [0, 5e-324]],
    ids=["one point", "flat", "all NaN", "infinities", "huge range", "tiny range"],
)
def test_awkward_curve_is_still_shown(cluster, values):
    assert_mentions(cluster.cli("metrics", job_with(cluster, awkward=values)).out, "awkward")


def test_point_without_a_step_follows_its_own_metrics_previous_one(cluster):
    events = [
        report(metrics={"loss": 5}),
        report(step=10, metrics={"loss": 4}),
        report(metrics={"loss": 3, "recall": 1}),
    ]

    job = cluster.complete(*shell("; ".join(events)))

    assert cluster.curves(job) == {"loss": [(0, 5), (10, 4), (11, 3)], "recall": [(0, 1)]}


def test_each_node_has_a_curve_and_the_job_their_mean(cluster):
    script = """echo '{"step": 1, "metrics": {"rank": '$NODE_RANK'}}' >> "$MUSTER_EVENTS" """

    job = cluster.complete("--nodes", 2, *shell(script))

    assert cluster.curves(job) == {
        "rank": [(1, 0.5)],
        "rank/rank-0": [(1, 0)],
        "rank/rank-1": [(1, 1)],
    }


def test_replaced_steps_leave_no_trace_in_a_thinned_curve_or_a_comparison(cluster, folder, gate):
    write_events(folder / "1", ((step, 999 if step == 12_000 else 2) for step in range(13_000)))
    write_events(folder / "2", [(10_500, 1), (10_000, 1), (10_001, 0.5)])
    script = f'cat $MUSTER_ATTEMPT >> "$MUSTER_EVENTS"; {gate.shell}; [ $MUSTER_ATTEMPT = 2 ]'
    job = cluster.submit("--retries", 1, *shell(script))

    def thinned():
        return cluster.curves(job, "--points", 50).get("loss", [])

    eventually(lambda: (12_000, 999) in thinned(), "the first attempt's spike")
    gate.open()
    cluster.wait(job)

    assert max(value for _, value in thinned()) == 2
    assert cluster.curves(job)["loss"][9_999:] == [
        (9_999, 2),
        (10_500, 1),
        (10_000, 1),
        (10_001, 0.5),
    ]
    assert cluster.json("compare", job)[0]["metrics"] == {"loss": 0.5}


def test_every_point_counts_once_across_kills_of_both_daemons(start_cluster, folder, gate):
    cluster = start_cluster()
    write_events(folder / "early", ((step, step) for step in range(20_000)))
    write_events(folder / "late", ((step, step) for step in range(20_000, 40_000)))
    script = f'exec >> "$MUSTER_EVENTS"; cat early; {gate.shell}; cat late'
    job = cluster.submit(*shell(script))
    eventually(lambda: cluster.curves(job, "--points", 10), "the first points")

    cluster.scheduler().kill()
    cluster.agent().kill()
    gate.open()
    cluster.up()

    cluster.wait(job)
    assert cluster.curves(job) == {"loss": [(step, step) for step in range(40_000)]}


def test_events_beyond_the_cap_keep_their_start_and_end_with_a_warning(
    start_cluster, tmp_path, folder
):
    (tmp_path / "scheduler.yaml").write_text("log_limit: 64K\n")
    cluster = start_cluster("--config", tmp_path / "scheduler.yaml")

    job = job_with(cluster, loss=range(20_000))

    curve = cluster.curves(job)["loss"]
    assert (curve[0], curve[-1]) == ((0, 0), (19_999, 19_999))
    assert len(curve) < 2000
    assert all(step == value for step, value in curve)
    assert_mentions(cluster.cli("metrics", job).err, "limit")
