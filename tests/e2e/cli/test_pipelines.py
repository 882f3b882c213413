"""A job's outputs as another's input, and `muster pipeline`."""

import textwrap

import pytest

from attempts import wait_for_reason
from harness import assert_mentions, eventually, shell, unique

MAKE = """
    mkdir -p outputs/weights; echo fc1 > outputs/weights/fc1; echo notes > outputs/notes
    echo stray > stray
"""
LIST = shell("cd in && grep -r . | sort")


def write_pipeline(folder, text):
    (folder / "pipeline.yaml").write_text(textwrap.dedent(text))
    return "pipeline.yaml"


def submit_pipeline(cluster, text, *flags):
    """Returns the jobs' ids by name."""
    ids = cluster.cli("pipeline", write_pipeline(cluster.folder, text), *flags).out.splitlines()
    return {cluster.show(job)["name"]: int(job) for job in ids}


def test_job_waits_for_the_one_whose_outputs_it_takes(cluster, gate):
    maker = cluster.submit(*shell(f"{gate.shell}; {MAKE}"))
    user = cluster.submit("--input", f"in=job:{maker}", *LIST)
    assert_mentions(wait_for_reason(cluster, user, "WAITING_FOR_DEPENDENCY")["reason"], maker)

    gate.open()

    cluster.wait(user)
    assert cluster.logs(user) == b"notes:notes\nstray:stray\nweights/fc1:fc1\n"
    assert f"outputs of job {maker}" in cluster.cli("show", user).out
    assert cluster.cli("rerun", user, "-f").stdout == cluster.logs(user)


def test_input_can_be_one_folder_or_one_file_of_the_outputs(cluster):
    maker = cluster.complete(*shell(MAKE))

    for part, listing in [
        ("weights", "fc1:fc1\n"),
        ("weights/", "fc1:fc1\n"),
        ("weights/fc1", "fc1:fc1\n"),
        ("notes", "notes:notes\n"),
    ]:
        assert cluster.cli("run", "--input", f"in=job:{maker}/{part}", *LIST).out == listing


def test_outputs_of_every_node_are_passed_on(cluster):
    maker = cluster.submit("--nodes", 2, *shell("echo x > outputs/shard-$NODE_RANK"))

    assert cluster.cli("run", "--input", f"in=job:{maker}", *LIST).out == "shard-0:x\nshard-1:x\n"


def test_job_that_left_nothing_gives_an_empty_folder(cluster):
    maker = cluster.submit("--", "true")

    assert cluster.cli("run", "--input", f"in=job:{maker}", "--", "ls", "-A", "in/").out == ""


def test_part_that_the_job_did_not_leave_is_named_and_fails_only_the_job(cluster):
    maker = cluster.submit("--hold", *shell(MAKE))
    user = cluster.submit("--input", f"in=job:{maker}/weigh", "--", "true")

    cluster.cli("release", maker)

    shown = cluster.wait(user, status=None)
    assert (shown["state"], len(shown["attempts"])) == ("FAILED", 1)
    assert_mentions(shown["reason"], "weigh", f"job {maker}")


def test_failed_jobs_outputs_go_only_to_a_job_that_asks_for_any_ending(cluster):
    maker = cluster.submit(*shell("echo half > outputs/model; exit 3"))
    given = ("--input", f"in=job:{maker}")

    strict, lenient = (
        cluster.submit(*given, *LIST),
        cluster.submit(*given, "--after-any", maker, *LIST),
    )

    assert cluster.wait(strict, status=143)["reason_code"] == "DEPENDENCY_UNMET"
    cluster.wait(lenient)
    assert cluster.logs(lenient) == b"model:half\n"


def test_source_that_can_have_no_outputs_is_refused(cluster):
    array, plain = cluster.submit("--array", "1-2", "--", "true"), cluster.submit("--", "true")

    for source, word in [(999_999, 999_999), (array, "array"), (f"{plain}/../x", "../x")]:
        refused = cluster.cli("submit", "--input", f"in=job:{source}", "--", "true", status=2)
        assert_mentions(refused.err, word)


def test_jobs_of_a_file_stand_in_any_order_and_share_its_defaults_and_snapshot(cluster):
    experiment = unique("birds")
    text = f"""
        experiment: {experiment}
        gpus: 1
        env: {{WHO: all}}
        jobs:
          evaluate:
            command: cat data/file model/file; echo $WHO
            input: {{data: "job:prepare", model: "job:train/best"}}
          train:
            command: mkdir outputs/best; tr a-z A-Z < data/file > outputs/best/file
            gpus: 2
            input: {{data: "job:prepare"}}
          prepare:
            command: echo images > outputs/file
    """

    ids = submit_pipeline(cluster, text)

    specs = {name: cluster.wait(job)["spec"] for name, job in ids.items()}
    assert cluster.logs(ids["evaluate"]) == b"images\nIMAGES\nall\n"
    gpus = {name: spec["gpus"] for name, spec in specs.items()}
    assert gpus == {"prepare": 1, "train": 2, "evaluate": 1}
    assert len({spec["code_digest"] for spec in specs.values()}) == 1
    assert set(cluster.job_ids("--all", "--experiment", experiment)) == set(ids.values())


def test_failure_cancels_the_jobs_that_need_it_and_starts_those_that_wait_for_it(cluster):
    text = """
        command: "true"
        jobs:
          prepare: {command: "false"}
          train: {input: {data: "job:prepare"}}
          evaluate: {after: train}
          alert: {after_failure: prepare}
          tidy: {after_any: [evaluate, alert]}
          apart: {gpus: 0}
    """

    ids = submit_pipeline(cluster, text)

    assert {name: cluster.wait(job, status=None)["reason_code"] for name, job in ids.items()} == {
        "prepare": "EXITED",
        **dict.fromkeys(("train", "evaluate"), "DEPENDENCY_UNMET"),
        **dict.fromkeys(("alert", "tidy", "apart"), "COMPLETED"),
    }


def test_follow_prints_the_jobs_in_turn_and_exits_with_the_first_failure(cluster, folder):
    text = """
        jobs:
          second: {command: "echo two; exit 4", after: first}
          first: {command: echo one}
          third: {command: echo three, after: second}
    """

    followed = cluster.cli("pipeline", write_pipeline(folder, text), "-f", status=4)

    assert [word for word in followed.out.split() if not word.isdigit()] == ["one", "two"]


def test_sweep_in_a_pipeline_passes_on_its_best_trials_outputs(cluster, folder):
    (folder / "trial.sh").write_text("""
        echo $(cat data/file) $1 > outputs/model
        echo '{"metrics": {"score": '$1'}}' >> "$MUSTER_EVENTS"
    """)
    text = """
        jobs:
          prepare: {command: echo images > outputs/file}
          search:
            command: sh trial.sh {score}
            input: {data: "job:prepare"}
            maximize: score
            parameters: {score: [1, 3, 2]}
          evaluate: {command: cat best/model, input: {best: "job:search"}}
    """

    ids = submit_pipeline(cluster, text)

    cluster.wait(ids["evaluate"])
    assert cluster.logs(ids["evaluate"]) == b"images 3\n"


def test_pipeline_goes_on_after_a_restart(start_cluster, gate):
    cluster = start_cluster()
    text = f"""
        jobs:
          first: {{command: "{gate.shell}; echo made > outputs/file"}}
          second: {{command: cat in/file, input: {{in: "job:first"}}}}
    """
    ids = submit_pipeline(cluster, text)

    cluster.scheduler().kill()
    gate.open()
    cluster.up()

    cluster.wait(ids["second"])
    assert cluster.logs(ids["second"]) == b"made\n"


def test_pipeline_whose_reply_is_lost_is_submitted_once(site, folder):
    site.start_scheduler()
    link = site.link()
    name = unique("once")
    file = write_pipeline(
        folder, f"command: echo {name}\njobs: {{a: {{gpus: 0}}, b: {{after: a}}}}"
    )
    link.lose_reply_to(b"experiment-" + name.encode())
    flags = ("--address", link.address, "--token", site.token)
    submitting = site.start("pipeline", file, "--experiment", f"experiment-{name}", *flags)
    stored = eventually(site.job_ids, "the jobs")

    link.break_connections()

    assert sorted(map(int, submitting.finish().out.split())) == sorted(stored)
    assert site.job_ids() == stored


@pytest.mark.parametrize(
    ("jobs", "words"),
    [
        ("{good: {gpus: 0}, greedy: {gpus: 64, after: good}}", ["greedy", "64"]),
        ("{good: {gpus: 0}, odd: {input: {d: 'data:absent'}}}", ["odd", "absent"]),
        ("{good: {gpus: 0}, odd: {input: {d: 'job:god'}}}", ["odd", "god"]),
        ("{good: {gpus: 0}, odd: {gups: 1}}", ["gups"]),
        ("{hen: {after: egg}, egg: {input: {d: 'job:hen'}}}", ["hen", "egg"]),
        ("{narcissus: {after: narcissus}}", ["narcissus"]),
        ("{twin: {gpus: 0}, twin: {gpus: 1}}", ["twin"]),
        ("{}", ["jobs"]),
        ("{" + ", ".join(f"j{n}: {{gpus: 0}}" for n in range(101)) + "}", ["100"]),
    ],
    ids=["too large", "no data", "no job", "typo", "cycle", "itself", "twice", "empty", "too many"],
)
def test_pipeline_with_one_bad_job_submits_none(cluster, folder, jobs, words):
    before = cluster.job_ids("--all", "--limit", 1)
    file = write_pipeline(folder, f"command: echo\njobs: {jobs}\n")

    refused = cluster.cli("pipeline", file, status=None)

    assert (refused.status in (1, 2), refused.out) == (True, "")
    assert_mentions(refused.err, *words)
    assert cluster.job_ids("--all", "--limit", 1) == before
