"""Logs, tables and progress as people read them."""

import math
from types import SimpleNamespace

import pytest

import muster
from muster._display import console
from muster._logs import LogReader
from muster.v1 import job_pb2
from muster.v1.job_service_pb2 import StreamLogsRequest, StreamLogsResponse

ODD_NAME = "<b>$x$\x1b[2J\n\u202e"


def job(number, name="train.py"):
    message = job_pb2.Job(id=number, name=name, state="JOB_STATE_RUNNING")
    return muster.Job(SimpleNamespace(jobs=None), message)


def text_of(*chunks, world_size=1):
    pieces = []
    LogReader(StreamLogsRequest(), pieces.append).read(
        StreamLogsResponse(rank=rank, offset=offset, data=data, world_size=world_size)
        for rank, offset, data in chunks
    )
    return "".join(pieces)


def test_a_character_may_span_chunks_and_a_broken_one_is_replaced():
    assert text_of((0, 0, b"caf\xc3"), (0, 4, b"\xa9 \xff \xe2\x82")) == "café \ufffd \ufffd"


def test_each_line_of_several_ranks_names_its_rank():
    chunks = [(0, 0, b"a\nb\xc3"), (1, 0, b"1%\r2%\r"), (1, 6, b"\n"), (0, 4, b"\xa9\n")]
    assert text_of(*chunks, world_size=2) == "[0] a\n[0] b\n[1] 1%\r[1] 2%\r\n[0] é\n"


def test_the_dropped_middle_of_a_log_is_pointed_out(capsys):
    assert text_of((0, 0, b"start\n"), (0, 2054, b"end\n")) == "start\nend\n"
    assert "2 KiB of rank 0's output is left out" in capsys.readouterr().err


def test_names_are_harmless_in_text_and_in_html():
    odd = job(1, ODD_NAME)
    odd.message.spec.command.append(ODD_NAME)
    comparison = muster.Comparison([muster.Summary(odd, {ODD_NAME: ODD_NAME}, {})])
    metrics = muster.Metrics({ODD_NAME: [{"step": 1, "value": math.nan}]})
    for shown in (odd, muster.Listing([odd]), comparison, metrics):
        assert repr(shown).count("\n") <= 1
        assert repr(shown).replace("\n", "").isprintable()
        assert r"&lt;b&gt;$x$\x1b[2J\n\u202e" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


def test_a_comparison_has_a_column_for_every_name_also_in_a_slice():
    comparison = muster.Comparison(
        [
            muster.Summary(job(1, "鳥"), {"lr": 0.1, "name": "cnn"}, {"lr": 0.05}),
            muster.Summary(job(10), {}, {"loss": 1 / 3}),
            muster.Summary(job(11), {"unseen": 1}, {}),
        ]
    )
    assert repr(comparison[:2]).splitlines() == [
        "id  name      state    time  params.lr  params.name  loss      lr",
        "1   鳥        RUNNING        0.1        cnn                    0.05",
        "10  train.py  RUNNING                                0.333333",
    ]


@pytest.mark.parametrize(("descending", "order"), [(False, [3, 1, 0, 2]), (True, [1, 3, 0, 2])])
def test_nan_and_missing_values_sort_last_either_way(descending, order):
    metrics = [{"loss": math.nan}, {"loss": 10}, {}, {"loss": 0}]
    comparison = muster.Comparison(muster.Summary(job(n), {}, m) for n, m in enumerate(metrics))
    assert [row.job.id for row in comparison.sorted_by("loss", descending=descending)] == order
    with pytest.raises(muster.NotFoundError, match=r"no column 'los'.*'loss'"):
        comparison.sorted_by("los")


@pytest.mark.parametrize("notebook", [True, False])
def test_progress_shows_the_rate_and_the_time_left_but_not_in_a_pipe(capsys, monkeypatch, notebook):
    monkeypatch.setattr(console, "in_notebook", lambda: notebook)
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=iter([0, 50]).__next__))
    progress = console.Progress("Sending birds", 400 << 20)
    progress.add(100 << 20)
    progress.draw()
    progress.erase()
    bar = "Sending birds [####            ] 100 MiB of 400 MiB, 2 MiB/s, 2m30s left"
    assert capsys.readouterr().err == (f"\r{bar}\r{' ' * len(bar)}\r" if notebook else "")
