"""`muster simulate`, on traces and on a cluster's history."""

import collections
import csv
import gzip
import random

import pytest

from harness import assert_mentions, shell

CLUSTER = "queue,nodes,gpus_per_node\n007,1,8\nbig,2,8\n"
TRACE = """job,submit_s,duration_s,gpus,user,queue
a,0,1000,8,u,007
b,10,100,8,u,007
c,20,50,12,v,big
"""
FILES = ("--trace", "jobs.csv", "--cluster", "cluster.csv")


@pytest.fixture(autouse=True)
def _files(folder):
    (folder / "cluster.csv").write_text(CLUSTER)
    (folder / "jobs.csv").write_text(TRACE)


def stays(client, *options):
    client.cli("simulate", *FILES, *options, "--runs-out", "runs.csv")
    return (client.folder / "runs.csv").read_text().splitlines()


def test_fifo_on_own_nodes_gives_what_one_works_out_by_hand(client):
    options = ("--policy", "fifo", "--no-borrowing")
    assert stays(client, *options) == [
        "job,node,gpus,start_s,end_s",
        *("c,1,6,20,70", "c,2,6,20,70", "a,0,8,0,1000", "b,0,8,1000,1100"),
    ]
    figures = client.json("simulate", *FILES, *options)
    assert figures["mean_completion_s"] == pytest.approx((1000 + 1090 + 50) / 3)
    assert figures["max_wait_s"] == 990
    assert figures["utilisation"] == pytest.approx((8800 + 600) / (24 * 1100))
    assert_mentions(client.cli("simulate", *FILES, *options).out, "713 s", "35.6%")


def test_borrower_is_preempted_for_the_owner_and_pays_for_its_restart(client):
    figures = client.json("simulate", *FILES)
    assert figures["preemptions"] == 1
    assert figures["queues"]["big"]["max_wait_s"] == 0
    assert figures["queues"]["007"]["max_wait_s"] == 50 + 40


@pytest.mark.parametrize("options", ["", "--no-borrowing", "--no-preemption", "--policy fifo"])
@pytest.mark.parametrize("seed", range(3))
def test_stays_never_overfill_a_node_and_add_up_to_each_jobs_work(client, folder, options, seed):
    dice = random.Random(seed)
    jobs = {}
    for job in range(300):
        gpus = dice.choice([1, 1, 1, 2, 4, 8, 16])
        queue = "big" if gpus > 8 else dice.choice(["007", "big"])
        duration = int(10 ** dice.uniform(0, 5))
        jobs[str(job)] = (dice.randrange(200_000), duration, gpus, job % 3, queue)
    rows = (",".join(map(str, (job, *rest))) for job, rest in jobs.items())
    (folder / "jobs.csv").write_text("\n".join([TRACE.splitlines()[0], *rows]))

    changes, spans = collections.Counter(), collections.defaultdict(list)
    for stay in csv.DictReader(stays(client, *options.split())):
        node, gpus, start, end = (float(stay[key]) for key in ("node", "gpus", "start_s", "end_s"))
        changes[node, start] += gpus
        changes[node, end] -= gpus
        spans[stay["job"]].append((start, end, gpus))
        assert options != "--no-borrowing" or (node == 0) == (jobs[stay["job"]][4] == "007")
    held = 0
    for _, change in sorted(changes.items()):
        held += change
        assert held <= 8
    for job, (submit, duration, gpus, _, _) in jobs.items():
        restarts = sum(part for _, _, part in spans[job]) / gpus - 1
        work = sum((end - start) * part for start, end, part in spans[job]) / gpus
        assert work == duration + restarts * (60 if gpus > 8 else 40)
        assert spans[job][0][0] >= submit
        assert {part for _, _, part in spans[job]} == {min(gpus, 8)}


def reordered(text):
    return "".join(",".join([*line.split(",")[::-1], "x"]) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: "Exported jobs\n\n" + text.replace(",", "\t").replace("\n", "\t\n\n"),
        lambda text: '"' + text.replace(",", '", "').replace("\n", '"\n"')[:-2],
        lambda text: text.replace("queue", "Queue ").replace("gpus", "GPUs") + ",,,,,\n",
        reordered,
    ],
)
def test_files_as_people_save_them_give_the_same_result(client, folder, resave):
    clean = stays(client)
    (folder / "jobs.csv").write_bytes(resave(TRACE).encode())
    (folder / "cluster.csv").write_bytes(resave(CLUSTER).encode())
    assert stays(client) == clean


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TRACE.replace("100,", "soon,"), ["jobs.csv, line 3", "duration_s", "soon"]),
        (TRACE.replace("b,10", "\r\nb,-10"), ["line 4", "submit_s", "-10"]),
        (TRACE.replace("12,", "1.5,"), ["line 4", "gpus"]),
        (TRACE.replace("big", "small"), ["line 4", "small", "cluster.csv"]),
        (TRACE.replace("50,", "50,5,"), ["line 4", "7 cells"]),
        (TRACE.replace(",", ";").replace("1000", "1.000"), ["line 2", "1.000", "thousands"]),
        (TRACE[:-9], ["line 4", "4 cells"]),
        (TRACE.replace("b,10", '"b,10'), ["line 3", "quote"]),
        (TRACE.replace("duration_s", "length"), ["line 1", "lacks duration_s"]),
        (TRACE.splitlines()[0], ["no jobs"]),
        ("", ["empty"]),
        (TRACE.encode("utf-16"), ["UTF-8"]),
        (gzip.compress(TRACE.encode(), mtime=0), ["gunzip"]),
    ],
)
def test_bad_trace_is_refused_by_line_and_earlier_results_stay(client, folder, content, words):
    before = stays(client)
    (folder / "jobs.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    refused = client.cli("simulate", *FILES, "--runs-out", "runs.csv", status=2)
    assert_mentions(refused.err, *words)
    assert (folder / "runs.csv").read_text().splitlines() == before


def test_job_that_can_never_start_is_named_and_names_stay_text(client, folder):
    (folder / "jobs.csv").write_text(TRACE + 'huge,0,1,9,u,007\n"=A1,""x""",0,1,1,u,big\n')
    assert_mentions(client.cli("simulate", *FILES, "--no-borrowing").err, "huge", "left out")
    assert client.json("simulate", *FILES, "--no-borrowing")["left_out"] == 1
    assert '\'=A1,"x"' in [row[0] for row in csv.reader(stays(client))]


def test_history_shows_what_more_nodes_would_have_done(start_cluster, gate):
    cluster = start_cluster("--fake-gpus", 1)
    assert_mentions(cluster.cli("simulate", "--history", status=1).err, "nothing to replay")
    jobs = [cluster.submit("--gpus", 1, *shell(gate.shell)) for _ in range(3)]
    gate.open()
    cluster.cli("wait", *jobs)

    figures = cluster.json("simulate", "--history", "--add-nodes", 2)

    assert (figures["jobs"], figures["nodes"], figures["max_wait_s"]) == (3, 3, 0)
    assert figures["baseline"]["nodes"] == 1
    assert figures["baseline"]["mean_wait_s"] > 0
    assert list(cluster.nodes()) == ["node-1"]
