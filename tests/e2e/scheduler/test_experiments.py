"""What a job records, `muster rerun` of it, `muster experiments` and `muster compare`."""

import csv
import io
import math
import re
import sys
import unicodedata

import pytest

from harness import assert_mentions, report, shell, unique, write_tree
from stored import add_files

ESCAPES = "\x1b[2J\x1b]0;title\x07\r\n\x08\x7f\x9b"


@pytest.fixture
def experiment():
    return unique("birds")


def run_reporting(cluster, *options, **event):
    return cluster.complete(*options, *shell(report(**event)))


def compared(cluster, *arguments):
    return [row["id"] for row in cluster.json("compare", *arguments)]


def csv_rows(cluster, *arguments):
    text = cluster.cli("compare", "--csv", *arguments).out
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def git(cluster, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    env = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_SYSTEM": "/dev/null"}
    return cluster.spawn("git", *identity, *arguments, env=env).finish().out.strip()


def commit(cluster, files):
    write_tree(cluster.folder, files)
    git(cluster, "add", ".")
    git(cluster, "commit", "--message", "Change")
    return git(cluster, "rev-parse", "HEAD")


def git_facts(cluster, job):
    provenance = cluster.show(job)["spec"]["provenance"] or {}
    return tuple(provenance.get(f"git_{fact}") for fact in ("commit", "branch", "dirty"))


def test_experiments_count_their_jobs_by_state_and_arrays_by_their_elements(
    start_cluster, experiment
):
    cluster = start_cluster()
    label = ("--experiment", experiment)
    cluster.complete(*label, "--array", "0-2", *shell("exit $((MUSTER_ARRAY_INDEX / 2))"), status=1)
    cluster.cli("cancel", cluster.submit(*label, "--hold", "--", "true"))
    last = cluster.submit(*label, "--hold", "--", "true")
    cluster.complete("--experiment", "ants", "--", "true")
    cluster.complete("--", "true")

    listed = cluster.json("experiments")

    assert [row["name"] for row in listed] == ["ants", experiment]
    counts = {"jobs": 5, "succeeded": 2, "failed": 1, "cancelled": 1, "unfinished": 1}
    assert listed[1].items() >= (counts | {"last_job": last}).items()
    assert_mentions(cluster.cli("experiments").out, "ants", experiment)
    cluster.scheduler().kill()
    cluster.up()
    assert cluster.json("experiments") == listed


def test_parameter_reaches_the_command_and_a_variable_and_other_braces_stay(cluster):
    params = ("--param", "lr=0.01", "--param", "note=two words; $(id) {lr}")
    words = ("--lr={lr}", "{note}", "{}", "{other}")

    job = cluster.complete(*params, "--", "printf", "%s\\n", *words)

    assert cluster.logs(job) == b"--lr=0.01\ntwo words; $(id) {lr}\n{}\n{other}\n"
    assert cluster.cli("run", *params, "--", "printenv", "MUSTER_PARAM_LR").out == "0.01\n"
    assert cluster.params(job) == {"lr": 0.01, "note": "two words; $(id) {lr}"}
    for verb in ("show", "metrics"):
        assert_mentions(cluster.cli(verb, job).out, "lr", "0.01")


def test_parameters_that_would_swell_the_command_are_refused(client):
    line = ("--param", "a=" + "x" * 1000, "--dry-run", "--", "echo", "{a}" * 2000)
    assert_mentions(client.cli("submit", *line, status=2).err, "1 MiB", "file")


def test_elements_that_have_not_been_made_yet_count_as_unfinished(cluster, experiment):
    cluster.submit("--experiment", experiment, "--array", "0-99", "--hold", "--", "true")
    [row] = (row for row in cluster.json("experiments") if row["name"] == experiment)
    assert (row["jobs"], row["unfinished"]) == (100, 100)


@pytest.mark.parametrize("value", ["two words", "a;b", "$(id)", "*", "it's", "a\nb"])
def test_value_that_a_shell_would_interpret_is_refused_in_its_line(cluster, value):
    param = ("--param", f"note={value}")

    refused = cluster.cli("submit", *param, *shell("echo {note}"), status=2)

    assert_mentions(refused.err, "note", "MUSTER_PARAM_NOTE")
    assert cluster.cli("run", *param, *shell('printf %s "$MUSTER_PARAM_NOTE"')).out == value


@pytest.mark.parametrize("given", ["lr", "=1", "learning rate=1"])
def test_malformed_parameter_is_refused(cluster, given):
    assert_mentions(cluster.cli("submit", "--param", given, "--", "true", status=2).err, "param")


def test_reported_parameters_join_and_override_those_of_the_submission(cluster):
    reported = {"lr": 0.5, "layers": [64, 32], "warm": True, "optimizer": "adam"}

    job = run_reporting(cluster, "--param", "lr=0.1", "--param", "seed=7", params=reported)

    assert cluster.params(job) == reported | {"seed": 7}
    assert_mentions(cluster.cli("show", job).out, "seed", "optimizer", "adam")


def test_git_commit_branch_and_edits_of_tracked_files_are_recorded(cluster, folder):
    assert not any(git_facts(cluster, cluster.submit("--", "true")))
    git(cluster, "init", "--initial-branch", "tuning")
    head = commit(cluster, {"sub/code": "old"})
    (folder / "untracked").touch()

    clean = cluster.submit("--", "true", cwd=folder / "sub")
    write_tree(folder, {"sub/code": "edited"})
    dirty = cluster.submit("--", "true")

    assert git_facts(cluster, clean) == (head, "tuning", False)
    assert git_facts(cluster, dirty) == (head, "tuning", True)
    assert_mentions(cluster.cli("show", clean).out, head[:7], "tuning")


def test_rerun_repeats_code_data_parameters_variables_and_provenance(cluster, experiment):
    git(cluster, "init", "--initial-branch", "main")
    commit(cluster, {"code": "old-code\n"})
    add_files(cluster, {"file": "old-data\n"}, experiment)
    options = ("--experiment", experiment, "--input", f"data={experiment}", "--env", "MODE=fast")
    params = ("--param", "lr=0.1", "--param", "seed=7")
    old = cluster.complete(*options, *params, *shell("cat code data/file; echo {lr} {seed} $MODE"))
    head = commit(cluster, {"code": "new-code\n"})
    add_files(cluster, {"file": "new-data\n"}, experiment)

    def rerun(*overrides):
        job = cluster.wait(int(cluster.cli("rerun", old, *overrides).out))["id"]
        return job, " ".join(cluster.logs(job).decode().split())

    same, printed = rerun()
    assert printed == "old-code old-data 0.1 7 fast"
    assert cluster.show(same)["spec"] == cluster.show(old)["spec"]
    assert cluster.outputs(same, "--code") == {"code": "old-code\n"}
    assert rerun("--param", "lr=0.3")[1] == "old-code old-data 0.3 7 fast"
    assert rerun("--input", f"data={experiment}")[1] == "old-code new-data 0.1 7 fast"
    fresh, printed = rerun("--fresh-code")
    assert printed == "new-code old-data 0.1 7 fast"
    assert git_facts(cluster, fresh) == (head, "main", False)


def test_code_can_be_fetched_before_the_job_has_run(cluster, folder):
    write_tree(folder, {"train.py": "pass", "lib/model.py": "model"})
    job = cluster.submit("--hold", "--", "true")

    assert cluster.outputs(job, "--code") == {"train.py": "pass", "lib/model.py": "model"}


def test_packages_are_recorded_and_rerun_names_those_that_changed(cluster, tmp_path):
    venv = tmp_path / "venv"
    cluster.spawn(sys.executable, "-m", "venv", "--without-pip", venv).finish()
    [packages] = venv.glob("lib/python*/site-packages")

    def install(name, version):
        for old in packages.glob(f"{name}-*.dist-info"):
            old.rename(tmp_path / old.name)
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        write_tree(packages, {f"{name}-{version}.dist-info/METADATA": metadata})

    install("steady", "1.0")
    install("moving", "2.3.1")
    env = {"VIRTUAL_ENV": str(venv)}
    job = cluster.complete("--", "true", env=env)
    assert "moving" not in cluster.cli("rerun", job, env=env).err
    install("moving", "2.4.0")

    assert cluster.cli("show", job, "--packages").out.split() == ["moving==2.3.1", "steady==1.0"]
    assert cluster.show(job)["spec"]["python_environment"] == str(venv)
    note = cluster.cli("rerun", job, env=env).err
    assert_mentions(note, "moving", "2.3.1", "2.4.0")
    assert "steady" not in note


def test_compare_has_a_row_for_each_job_with_its_parameters_and_last_values(cluster, experiment):
    label = ("--experiment", experiment)
    falling = "; ".join(report(metrics={"loss": loss}) for loss in (3, 0.25, 0.5))
    first = cluster.complete(*label, "--name", "fit", "--param", "lr=0.125", *shell(falling))
    second = cluster.submit(*label, "--hold", "--param", "depth=4", "--", "true")
    outsider = cluster.complete("--", "true")

    ended, waiting = cluster.json("compare", *label)

    assert ended.pop("seconds") >= 0
    assert ended == {
        "id": first,
        "name": "fit",
        "state": "SUCCEEDED",
        "params": {"lr": 0.125},
        "metrics": {"loss": 0.5},
        "best": {"loss": 0.25},
        "is_best": True,
    }
    assert (waiting["id"], waiting["params"], waiting["metrics"]) == (second, {"depth": 4}, {})
    assert compared(cluster, outsider, first) == [first, outsider]
    heading, *rows = cluster.cli("compare", *label).out.splitlines()
    assert_mentions(heading, "lr", "depth", "loss")
    assert len(rows) == 2
    assert_mentions(rows[0], first, "fit", "0.125", "0.5")
    row = csv_rows(cluster, *label)[0]
    assert (row["id"], row["lr"], row["depth"], row["loss"]) == (str(first), "0.125", "", "0.5")


def test_array_is_compared_by_its_elements(cluster):
    array = cluster.complete("--array", "1-3", "--", "true")
    assert compared(cluster, array) == [array + 1, array + 2, array + 3]


def test_sorting_is_by_number_and_puts_nan_and_missing_values_last_either_way(cluster):
    def job(name, width, **metrics):
        return run_reporting(cluster, "--name", name, "--param", f"width={width}", metrics=metrics)

    nan, ten, silent = job("c", 100, loss=math.nan), job("a", 20, loss=10), job("e", 3, other=1)
    nine, low = job("d", 4, loss=9), job("b", 1000, loss=-1)
    jobs = (nan, ten, silent, nine, low)

    rising = compared(cluster, *jobs, "--sort", "loss")
    falling = compared(cluster, *jobs, "--sort", "loss", "--descending")

    assert (rising[:3], falling[:3]) == ([low, nine, ten], [ten, nine, low])
    assert compared(cluster, *jobs, "--sort", "width") == [silent, nine, ten, nan, low]
    assert compared(cluster, *jobs, "--sort", "name") == [ten, low, nan, nine, silent]
    assert compared(cluster, *jobs, "--sort", "id", "--descending") == list(reversed(jobs))
    assert [int(row["id"]) for row in csv_rows(cluster, *jobs, "--sort", "loss")] == rising
    assert cluster.json("compare", nan)[0]["metrics"] == {"loss": "NaN"}
    assert_mentions(cluster.cli("compare", nan).out, "nan")


def test_sorting_by_state_and_time_follows_those_columns(cluster):
    slow, failed = cluster.complete("--", "sleep", 0.5), cluster.complete("--", "false", status=1)
    again = cluster.complete("--", "true")

    assert compared(cluster, slow, failed, again, "--sort", "state").index(failed) != 1
    times = [row["seconds"] for row in cluster.json("compare", slow, again, "--sort", "time")]
    assert times == sorted(times)


def test_columns_narrow_the_table(cluster):
    job = run_reporting(cluster, params={"lr": 1, "depth": 2}, metrics={"loss": 3, "recall": 4})

    [row] = csv_rows(cluster, job, "--columns", "recall,lr")

    assert row.keys() & {"lr", "depth", "loss", "recall"} == {"lr", "recall"}
    assert "loss" not in cluster.cli("compare", job, "--columns", "recall,lr").out.lower()


def test_parameter_and_metric_of_one_name_get_a_column_each(cluster):
    job = run_reporting(cluster, "--param", "lr=0.5", metrics={"lr": 0.25})

    [row] = csv_rows(cluster, job)

    assert (row["param.lr"], row["lr"]) == ("0.5", "0.25")
    [narrowed] = csv_rows(cluster, job, "--columns", "param.lr", "--sort", "param.lr")
    assert list(narrowed.values())[4:] == ["0.5"]


def test_compare_names_what_it_cannot_find(cluster, experiment):
    job = run_reporting(cluster, metrics={"loss": 3})

    assert_mentions(cluster.cli("compare", status=2).err, "--experiment")
    assert_mentions(cluster.cli("compare", job, 999_999, status=1).err, 999_999)
    assert_mentions(cluster.cli("compare", "--experiment", experiment, status=None).err, experiment)
    for option in ("--sort", "--columns"):
        assert_mentions(cluster.cli("compare", job, option, "lsos", status=2).err, "lsos", "loss")


def test_text_that_looks_like_a_formula_stays_text_in_csv_and_numbers_stay_numbers(cluster):
    formulas = {"a": "=1+1", "b": "+A1", "c": "-A1", "d": "@SUM(A1)", "e": "\t=1", "f": "\r=1"}
    plain = {"quoted": 'a,"b"\n=c', "shift": -1.5}
    event = {"params": formulas | plain | {"=param": 1}, "metrics": {"=metric": -2}}
    job = run_reporting(cluster, "--name", "=cmd|' /C calc'!A0", **event)

    [row] = csv_rows(cluster, job)

    assert {key: row[key] for key in formulas} == {k: f"'{v}" for k, v in formulas.items()}
    assert row["name"] == "'=cmd|' /C calc'!A0"
    assert (row["'=param"], row["'=metric"]) == ("1", "-2")
    assert (row["quoted"], row["shift"]) == (plain["quoted"], "-1.5")
    assert cluster.params(job) == event["params"]


def assert_harmless(text):
    assert [c for c in text if unicodedata.category(c) == "Cc" and c != "\n"] == [], repr(text)


def test_control_characters_that_a_job_reports_stay_harmless_in_tables(cluster):
    events = [
        report(params={f"key{ESCAPES}": f"value{ESCAPES}"}),
        *(report(metrics={f"loss{ESCAPES}": loss}) for loss in (2, 1, 3)),
    ]
    job = cluster.complete("--param", f"given={ESCAPES}", *shell("; ".join(events)))

    for verb in ("compare", "metrics", "show"):
        said = cluster.cli(verb, job)
        assert_harmless(said.out + said.err)
        assert_mentions(said.out, "key", "given")
    assert len(cluster.cli("compare", job).out.splitlines()) == 2
    assert_harmless(cluster.cli("compare", job, "--sort", "absent", status=2).err)
    assert cluster.params(job)[f"key{ESCAPES}"] == f"value{ESCAPES}"


def test_control_characters_in_names_are_refused_or_harmless(cluster):
    dataset = add_files(cluster, {f"file{ESCAPES}": "x"})
    for option in ("--name", "--experiment"):
        said = cluster.cli("submit", option, f"x{ESCAPES}", "--", "true", status=None)
        assert_harmless(said.err)
        if re.fullmatch(r"\d+\n", said.out):
            assert_harmless(cluster.cli("compare", said.out.strip()).out)

    assert_harmless(cluster.cli("experiments").out)
    assert_harmless(cluster.cli("data", "show", dataset).out)
