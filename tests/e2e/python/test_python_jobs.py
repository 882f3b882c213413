"""Submitting, following and reading jobs with the Python client."""

import json
import math
import sys
import textwrap
from datetime import timedelta

import pytest

import muster
from harness import assert_mentions, eventually, read_tree, report, unique, write_tree


def script(code):
    return [sys.executable, "-S", "-c", "import muster\n" + textwrap.dedent(code)]


def test_a_job_runs_in_a_snapshot_and_its_results_come_back(api, folder, capsys):
    train = """
        import pathlib, sys, muster
        muster.log(params={"layers": [8, 4]})
        for step, loss in enumerate([0.5, float("nan"), 0.25]):
            muster.log(loss=loss, step=step)
        pathlib.Path("outputs/model.txt").write_text(sys.argv[1])
        print("trained ✓")
    """
    write_tree(folder, {"train.py": textwrap.dedent(train)})

    job = api.submit(command="python train.py {lr}", gpus=1, params={"lr": 0.01})
    assert job.wait(show_output=True) is job

    assert (job.state, job.exit_code, job.reason_code) == ("SUCCEEDED", 0, "COMPLETED")
    shown = capsys.readouterr()
    assert shown.out == job.logs() == "trained ✓\n"
    assert_mentions(shown.err, f"Job {job.id} starts on node-", "SUCCEEDED")
    first, second, third = job.metrics()["loss"]
    assert (first, third) == ({"step": 0, "value": 0.5}, {"step": 2, "value": 0.25})
    assert math.isnan(second["value"])
    assert job.params() == {"layers": [8, 4], "lr": 0.01}
    assert job.download("./outputs/model.txt").read_text() == "0.01"
    assert read_tree(job.download(to="all")) == {"model.txt": "0.01"}
    assert list(read_tree(job.download(to="code", code=True))) == ["train.py"]


def test_keywords_and_flags_make_the_same_job(api, cluster, folder):
    write_tree(folder, {"a.py": "", "data/b": "b"})
    git = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
    cluster.spawn("sh", "-c", f"{git} && echo changed > a.py").finish()
    first = api.submit("true", hold=True)
    flags = f"""--gpus 2 --gpu-model fake --nodes 2 --ddp --cpus 1.5 --memory 64M --name n
        --experiment e --queue default --priority -3 --preemptible --grace 1s --time-limit 1h30m
        --hang-timeout 1d --retries 2 --no-requeue --hold --array 1-5:2 --after {first.id}
        --env A=1 --param lr=0.1 --input data=./data -- python a.py"""

    job = api.submit(
        ["python", "a.py"],
        gpus=2,
        gpu_model="fake",
        nodes=2,
        ddp=True,
        cpus=1.5,
        memory="64M",
        name="n",
        experiment="e",
        queue="default",
        priority=-3,
        preemptible=True,
        grace=1,
        time_limit=timedelta(minutes=90),
        hang_timeout="1d",
        retries=2,
        no_requeue=True,
        hold=True,
        array=range(1, 7, 2),
        after=first,
        env={"A": 1},
        param={"lr": 0.1},
        input={"data": folder / "data"},
    )

    assert job.message.spec == api.job(cluster.submit(*flags.split())).message.spec
    recorded = job.message.spec.provenance
    assert recorded.git_commit and recorded.git_dirty and recorded.packages_digest


def test_a_failed_job_is_returned_or_raised_as_asked(api):
    job = api.submit("echo oops; exit 3").wait()
    assert (job.state, job.exit_code) == ("FAILED", 3)
    assert_mentions(job.why(), "status 3", "oops")
    with pytest.raises(muster.JobFailedError, match=f"Job {job.id} FAILED.*3"):
        job.wait(timeout=0, check=True)
    with pytest.raises(muster.NotFoundError, match="not reported the metric 'loss'"):
        job.metrics().last("loss")


@pytest.mark.parametrize("show_output", [False, True])
def test_a_wait_that_times_out_leaves_the_job_to_be_cancelled(api, gate, show_output):
    job = api.submit(gate.shell)
    with pytest.raises(muster.WaitTimeoutError, match="goes on"):
        job.wait(show_output, timeout=0.1)
    assert not job.refresh().ended
    job.cancel("enough").wait()
    assert (job.state, job.exit_code) == ("CANCELLED", None)
    assert "enough" in job.reason


def test_a_held_job_waits_for_its_release(api):
    job = api.submit("true", hold=True)
    assert job.reason_code == "HELD"
    assert api.jobs(state="QUEUED") == [job]
    assert job.release().wait().state == "SUCCEEDED"


def test_output_is_followed_through_attempts_that_resume(api, capsys):
    counter = script("""
        last = muster.resume_from()
        count = int((last / "count").read_text()) + 1 if last else 1
        print("count", count)
        with muster.checkpoint() as folder:
            (folder / "count").write_text(str(count))
        raise SystemExit(count < 2)
    """)
    job = api.submit(counter, retries=1).wait(show_output=True, check=True)

    shown = capsys.readouterr()
    assert shown.out == "count 1\ncount 2\n"
    assert_mentions(shown.err, "Attempt 1", "starts again", "checkpoint-1")
    assert job.logs(attempt=1) == "count 1\n"
    assert read_tree(job.download(checkpoint=True)) == {"checkpoint-2/count": "2"}
    assert job.rerun(resume=True).wait().logs() == "count 3\n"
    assert job.rerun(resume="checkpoint-1").wait().logs() == "count 2\n"


def test_ranks_are_told_apart_and_only_the_first_reports(api):
    ranked = script('import os; print(os.environ["RANK"]); muster.log(seen=1)')
    job = api.submit(ranked, gpus=4, ddp=True).wait(check=True)
    assert sorted(job.logs().splitlines()) == [f"[{rank}] {rank}" for rank in range(4)]
    assert job.logs(rank=2) == "2\n"
    assert job.metrics() == {"seen": [{"step": 0, "value": 1}]}


def test_each_rank_can_have_its_own_curve(api):
    ranked = script('import os; muster.log(loss=int(os.environ["RANK"]), step=1, any_rank=True)')
    job = api.submit(ranked, gpus=4, ddp=True).wait(check=True)
    metrics = job.metrics()
    own = {f"loss/rank-{rank}": rank for rank in range(4)}
    assert {name: metrics.last(name) for name in metrics} == {"loss": 1.5, **own}
    assert metrics.mean_of == {"loss": "4 ranks"}
    assert job.metrics("loss/rank-3") == {"loss/rank-3": [{"step": 1, "value": 3}]}


def test_mlflows_runs_have_their_own_parameters_metrics_and_files(api, clients):
    text = """
        import mlflow
        with mlflow.start_run(run_name="outer"):
            for depth in (1, 2):
                with mlflow.start_run(run_name=f"fold-{depth}", nested=True):
                    mlflow.log_param("depth", depth)
                    mlflow.log_metric("loss", depth / 4, step=7)
                    mlflow.log_text(str(depth), "model.txt")
    """
    quiet = {"MLFLOW_DISABLE_TELEMETRY": True, "DO_NOT_TRACK": True}
    job = api.submit([clients / "python", "-c", textwrap.dedent(text)], env=quiet).wait(check=True)

    outer, first, second = runs = job.runs()
    assert [(run.name, run.parent) for run in runs[:2]] == [("outer", None), ("fold-1", outer.id)]
    assert (second.status, second.metrics) == ("FINISHED", {"loss": 0.5})
    assert [int(run.params["depth"]) for run in runs[1:]] == [1, 2]
    assert_mentions(repr(runs), "fold-2", "depth", "0.25")
    for name in (first, "fold-1", first.id, first.id[-8:]):
        assert job.metrics(run=name) == {"loss": [{"step": 7, "value": 0.25}]}
    assert [job.download("model.txt", run=run).read_text() for run in runs[1:]] == ["1", "2"]
    with pytest.raises(muster.NotFoundError, match="no run 'fold-3'"):
        job.metrics(run="fold-3")
    with pytest.raises(muster.NotFoundError, match="no files"):
        job.download(run=outer)


def test_an_array_shows_its_elements_in_turn(api, capsys):
    array = api.submit("printenv MUSTER_ARRAY_INDEX", array=range(3)).wait(show_output=True)
    assert capsys.readouterr().out == "0\n1\n2\n"
    assert [job.id - array.id for job in api.jobs(array=array)] == [3, 2, 1]
    assert len(api.jobs(array=array, limit=2)) == 2

    cancelled = api.submit("true", array="0-99999", hold=True).cancel()
    assert cancelled.wait(show_output=True).state == "CANCELLED"


def test_a_long_curve_comes_back_whole_or_thinned(api):
    curve = script("for step in range(200_000): muster.log(loss=step == 777, other=0, step=step)")
    job = api.submit(curve).wait(check=True)
    assert [point["step"] for point in job.metrics()["loss"]] == list(range(200_000))
    [(name, thinned)] = job.metrics("loss", points=50).items()
    assert (name, len(thinned) <= 50) == ("loss", True)
    assert {"step": 777, "value": 1} in thinned


def test_a_rerun_changes_only_what_it_is_told_to(api, folder):
    write_tree(folder, {"run.sh": 'echo old "$@" $A'})
    job = api.submit("sh run.sh {lr}", params={"lr": 1}, env={"A": "a"}, hold=True)
    write_tree(folder, {"run.sh": 'echo new "$@" $A'})
    assert job.rerun(params={"lr": 2}).wait().logs() == "old 2 a\n"
    assert job.rerun("sh run.sh 3", folder=".").wait().logs() == "new 3 a\n"


def test_a_rerun_records_the_values_that_it_runs_with(api):
    job = api.submit("echo --lr {lr}", params={"lr": 0.01}, begin="2d")
    again = job.rerun(["--lr", 0.1]).wait(check=True)
    assert again.logs().endswith("--lr 0.1\n")
    assert again.params() == {"lr": 0.1}


def test_a_rerun_drops_what_it_is_given_an_empty_list_for(api):
    held = api.submit("true", hold=True)
    job = api.submit("true", after=held, only_node="node-1")
    assert job.rerun().message.spec.after == job.message.spec.after
    spec = job.rerun(after=[], only_node=[]).message.spec
    assert not spec.after and not spec.only_nodes


def test_a_rerun_with_another_jobs_outputs_does_not_wait_for_the_first(api):
    first, second = api.submit("true", hold=True), api.submit("true", hold=True)
    again = api.submit("true", input={"data": first}).rerun(input={"data": second})
    assert [after.job for after in again.message.spec.after] == [second.id]


def test_a_secret_file_gives_variables_also_to_reruns_and_pipelines(api, folder):
    write_tree(folder, {"keys.txt": "KEY=made-up-value\n", "more": "KEY=another-value\n"})
    command = "echo $KEY; echo $KEY | tr a-z A-Z"
    job = api.submit(command, secret_file="keys.txt").wait(check=True)

    assert job.logs().endswith("MADE-UP-VALUE\n")
    assert "made-up-value" not in job.logs() + str(job.message)
    assert list(read_tree(job.download(to=folder.parent / "code", code=True))) == ["more"]
    assert job.rerun().wait().logs() == job.logs()
    assert job.rerun(secret_file=[folder / "more"]).wait().logs().endswith("ANOTHER-VALUE\n")
    steps = {
        "a": {"command": command, "secret_file": "keys.txt"},
        "b": {"command": "ls; echo $KEY"},
    }
    logs = [step.wait().logs() for step in api.pipeline(steps).values()]
    assert logs == [job.logs(), "more\noutputs\n\n"]
    with pytest.raises(muster.InvalidRequestError, match="secret_file: cannot read absent"):
        api.submit("true", secret_file="absent")


@pytest.mark.parametrize("way", ["cli", "python"])
def test_a_secret_file_stays_out_of_a_reruns_new_snapshot(api, cluster, folder, tmp_path, way):
    write_tree(folder, {"keys.txt": "KEY=made-up-value\n", "train.py": ""})
    job = api.submit("true", secret_file="keys.txt")
    if way == "cli":
        again = api.job(int(cluster.cli("rerun", job.id, "--fresh-code").out))
    else:
        again = job.rerun(folder=".")
    assert list(read_tree(again.download(to=tmp_path / "code", code=True))) == ["train.py"]


@pytest.mark.parametrize("way", ["cli", "python"])
def test_a_secret_file_stays_out_of_an_input(api, cluster, folder, way):
    write_tree(folder, {"config/keys.txt": "KEY=made-up-value\n", "config/model.yaml": ""})
    if way == "cli":
        flags = ["--input", "config=./config", "--secret-file", "config/keys.txt"]
        job = api.job(cluster.submit(*flags, "--", "ls", "config/"))
    else:
        job = api.submit("ls config/", input={"config": "./config"}, secret_file="config/keys.txt")
    assert job.wait().logs() == "model.yaml\n"


def test_a_rerun_names_the_packages_that_have_changed(api, tmp_path, monkeypatch, capsys):
    installed = tmp_path / "venv/lib/python3.12/site-packages"
    for name in ("same-1.0", "torch-2.9"):
        (installed / f"{name}.dist-info").mkdir(parents=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    job = api.submit("true")
    (installed / "torch-2.9.dist-info").rename(installed / "torch-2.10.dist-info")
    job.rerun()
    assert f"changed since job {job.id}: torch\n" in capsys.readouterr().err


def test_the_folder_is_a_snapshot_a_shared_place_or_nothing(api, folder, tmp_path):
    write_tree(folder, {"here": ""})
    other = write_tree(tmp_path / "other", {"there": ""})
    assert api.submit("ls", folder=other).wait().logs() == "outputs\nthere\n"
    assert api.submit("ls", folder=None).wait().logs() == "outputs\n"
    assert api.submit("pwd", in_place=True).wait().logs() == f"{folder}\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gpu": 1}, "no option 'gpu'; write gpus"),
        ({"gpus": 1.5}, "gpus: 1.5 is neither a whole number"),
        ({"gpus": 64}, "64 GPUs"),
        ({"folder": "absent"}, "absent does not exist"),
        ({"folder": None, "in_place": True}, "in_place: needs the folder"),
    ],
)
def test_an_invalid_job_is_refused_with_the_cause(api, options, message):
    with pytest.raises(muster.InvalidRequestError, match=message):
        api.submit("true", **options)
    assert api.jobs(state=["QUEUED", "RUNNING"]) == []


def test_what_does_not_exist_is_named(api, folder):
    with pytest.raises(muster.NotFoundError, match="job 999999999"):
        api.job(999_999_999)
    with pytest.raises(muster.NotFoundError, match="absent"):
        api.submit("true").wait().download("absent")
    assert not list(folder.iterdir())


def test_an_experiments_jobs_are_listed_and_compared(api):
    name = unique("birds")
    jobs = [
        api.submit(report(metrics={"accuracy": score}), params={"lr": lr}, experiment=name)
        for lr, score in [(1, 0.5), (2, math.nan), (3, 0.9)]
    ]
    for job in jobs:
        job.wait(check=True)

    assert api.jobs(experiment=name) == jobs[::-1]
    [experiment] = [each for each in api.experiments() if each.name == name]
    assert (experiment.jobs, experiment.succeeded, experiment.last_job) == (3, 3, jobs[-1].id)
    ranked = api.compare(experiment=name, sort="accuracy", descending=True)
    assert [row.params["lr"] for row in ranked] == [3, 1, 2]
    assert ranked[0] == muster.Summary(jobs[2], {"lr": 3}, {"accuracy": 0.9})
    assert [row.job for row in api.compare(jobs[0].id, jobs[1:])] == jobs


def test_a_sweep_ranks_its_trials_and_gives_the_best(api):
    trial = script("""
        import os, pathlib
        x = float(os.environ["MUSTER_PARAM_X"])
        muster.log(loss=x, step=1)
        pathlib.Path("outputs/x").write_text(str(x))
        raise SystemExit(x < 0)
    """)
    sweep = api.sweep(trial, minimize="loss", parameters={"x": [3, "nan", -1, 2]}, hold=True)
    with pytest.raises(muster.NotFoundError, match="no best trial"):
        sweep.best()

    sweep.release().wait(check=True)

    trials = api.job(sweep.id).trials()
    assert [row.params["x"] for row in trials] == [2, -1, 3, "nan"]
    assert sweep.best() == trials[0].job
    assert sweep.download("x").read_text() == "2.0"
    again = sweep.best().rerun().wait(check=True)
    assert (type(again), again.metrics().last("loss")) == (muster.Job, 2)
    assert len(sweep.rerun().wait().trials()) == 4


def test_jobs_are_ranked_by_their_best_or_last_values_as_the_goal_says(api):
    trial = script("""
        import os
        for value in {"overfits": [0.2, 0.6], "steady": [0.5, 0.4]}[os.environ["MUSTER_PARAM_X"]]:
            muster.log(regret=value)
    """)
    parameters = {"x": ["steady", "overfits"]}
    sweep = api.sweep(trial, minimize="regret", rank_by="best", parameters=parameters).wait()

    trials = sweep.trials()
    assert trials == api.compare(sweep)
    assert trials.goal == muster.Goal("regret", maximize=False, rank_by="best")
    places = [(row.params["x"], row.result, row.place, row.is_best) for row in trials]
    assert places == [("overfits", 0.2, 1, True), ("steady", 0.4, 2, False)]
    assert (trials[0].metrics, trials[0].best) == ({"regret": 0.6}, {"regret": 0.2})
    assert "best regret" in repr(trials)
    assert sweep.best() == trials.best() == trials[0].job
    assert api.compare(sweep, minimize="regret").best() == trials[1].job
    assert api.compare(sweep, maximize="regret", rank_by="best")[0].result == 0.6
    with pytest.raises(muster.NotFoundError, match="finite 'regrets'"):
        api.compare(sweep, minimize="regrets").best()
    with pytest.raises(muster.NotFoundError, match="no goal"):
        api.compare(api.submit(report(metrics={"sentiment": 1})).wait()).best()
    for goal in ({"rank_by": "best"}, {"maximize": "a", "minimize": "b"}, {"maximize": 1}):
        with pytest.raises(muster.InvalidRequestError, match="maximize"):
            api.compare(sweep, **goal)


def test_a_sweeps_keywords_are_its_files_keys(api, cluster, folder):
    keys = {
        "command": "echo {lr} {batch} {depth}",
        "hold": True,
        "maximize": "accuracy",
        "parameters": {
            "lr": {"min": 0.001, "max": 0.1, "log": True},
            "batch": [32, 64],
            "depth": {"min": 1, "max": 4, "integer": True},
            "fixed": "yes",
        },
        "rank_by": "best",
        "search": "random",
        "max_trials": 5,
        "max_concurrent": 2,
        "max_time": "1h",
        "early_stopping": {"min_steps": 2, "factor": 4, "max_steps": 32},
        "seed": 7,
    }
    (folder / "sweep.yaml").write_text(json.dumps(keys))
    from_file = api.job(int(cluster.cli("sweep", "sweep.yaml").out))
    assert api.sweep(**keys).message.spec == from_file.message.spec


def test_a_pipelines_jobs_take_each_others_outputs_in_any_order(api):
    jobs = api.pipeline(
        {
            "evaluate": {"command": "cat model/m; echo $A", "input": {"model": "job:train/m"}},
            "train": {"command": "cp data/d outputs/m", "input": {"data": "job:prepare"}},
            "rescue": {"command": "true", "after_failure": "train"},
            "prepare": {"command": "echo $A > outputs/d", "env": {"A": "own"}},
        },
        env={"A": "default"},
    )
    assert jobs["evaluate"].wait().logs() == "own\ndefault\n"
    assert jobs["rescue"].wait().reason_code == "DEPENDENCY_UNMET"
    assert all(job.name == name for name, job in jobs.items())
    assert api.submit("cat x/m", input={"x": jobs["train"]}).wait().logs() == "own\n"


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"after": "a"}, "wait for each other: a, then b, then a"),
        ({"after": "c"}, "b: after: the pipeline has no job 'c'; it has a, b"),
        ({"gpus": 64}, "64 GPUs"),
    ],
)
def test_a_faulty_pipeline_submits_nothing(api, second, message):
    before = api.jobs(limit=1)
    with pytest.raises(muster.InvalidRequestError, match=message):
        api.pipeline({"a": {"command": "true", "after": "b"}, "b": {"command": "true", **second}})
    assert api.jobs(limit=1) == before


def test_a_range_of_gpus_is_kept_changed_and_cleared(api):
    def limits(job):
        return job.message.spec.gpus, job.message.spec.max_gpus

    job = api.submit("true", gpus="2-8", ddp=True, hold=True)
    assert limits(job) == limits(job.rerun(hold=True)) == (2, 8)
    assert "<td>2-8</td>" in job._repr_html_()
    assert limits(job.rerun(gpus=(1, 4), hold=True)) == (1, 4)
    assert limits(job.rerun(gpus=2, hold=True)) == (2, 0)

    assert limits(job.change(gpus="1-2")) == (1, 2)
    assert limits(job.change(name="other")) == (1, 2)
    assert limits(job.change(gpus=2)) == (2, 0)
    assert (job.refresh().name, job.message.spec.ddp) == ("other", True)


def test_a_change_replaces_a_time_limit_and_refuses_what_is_fixed(api):
    job = api.submit("sleep 99", time_limit="1h")
    eventually(lambda: job.refresh().state == "RUNNING", "its start")
    assert job.change(time_limit="2h").message.spec.time_limit.seconds == 7200
    for options, words in [
        ({}, "say what to change"),
        ({"image": "x"}, "image cannot be changed"),
        ({"gpus": (1, 2, 4)}, "is not a range"),
        ({"gpus": 2}, "only its time limit"),
    ]:
        with pytest.raises(muster.MusterError, match=words):
            job.change(**options)


def test_a_running_job_shows_its_size_its_stacks_and_its_odd_rank(api):
    code = """
        import os, time
        def all_reduce():
            time.sleep(99)
        def load():
            time.sleep(99)
        print("up", flush=True)
        load() if os.environ["RANK"] == "3" else all_reduce()
    """
    job = api.submit(script(code), gpus=(2, 8), ddp=True)
    eventually(lambda: job.refresh().state == "RUNNING" and job.logs().count("up") == 4, "4 ranks")

    assert "4 of 2-8" in repr(api.jobs(state="RUNNING"))
    stacks = job.stacks()
    assert stacks.startswith(f"Job {job.id}, attempt 1, at ")
    assert_mentions(stacks, "rank 3 is in load", "(0-2)\n", "    all_reduce (<string>:5)\n")
    assert "rank 3" in job.why()

    with pytest.raises(muster.MusterError, match="does not run"):
        job.cancel().wait().stacks()


def test_logs_have_a_tail_and_times_as_the_cli_prints_them(api, cluster, capsys):
    job = api.submit("seq 1000; sleep 1.1; echo end", procs_per_node=2).wait()
    capsys.readouterr()

    assert job.logs(tail=2) == "[0] 1000\n[0] end\n[1] 1000\n[1] end\n"
    assert job.logs(tail=0) == ""
    assert capsys.readouterr().err == ""
    for options, flags in [({}, []), ({"rank": 1}, ["--rank", 1])]:
        expected = cluster.logs(job.id, "--timestamps", "--tail", 3, *flags).decode()
        assert job.logs(timestamps=True, tail=3, **options) == expected
    with pytest.raises(muster.InvalidRequestError, match="tail: '2' is not a whole number"):
        job.logs(tail="2")
