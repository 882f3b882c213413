"""`muster sweep`: its searches, its limits, its best trial and its early stopping."""

import json
import math

import pytest

from harness import assert_mentions, eventually, report, shell, unique

# Reports its parameter `score` as the goal, unless that is `none`.
SCORE = """
echo $MUSTER_PARAM_SCORE > outputs/model
[ $MUSTER_PARAM_SCORE = none ] ||
    echo '{"metrics": {"score": '$MUSTER_PARAM_SCORE'}}' >> "$MUSTER_EVENTS"
"""
RANGES = {
    "lr": {"min": 1e-6, "max": 1, "log": True},
    "dropout": {"min": 0.25, "max": 0.5},
    "layers": {"min": 1, "max": 3, "integer": True},
    "optimizer": ["sgd", "adam"],
}


@pytest.fixture
def sweep_file(folder):
    """Writes a sweep whose trials run a shell script. JSON is YAML too."""

    def write(script=SCORE, **keys):
        (folder / "trial.sh").write_text(script)
        goal = {} if "minimize" in keys else {"maximize": "score"}
        keys = {"command": "sh trial.sh", **goal, **keys}
        (folder / "sweep.yaml").write_text(
            "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items() if value != ())
        )
        return "sweep.yaml"

    return write


def start(cluster, *arguments):
    return int(cluster.cli("sweep", *arguments).out)


def trials(cluster, sweep):
    return cluster.json("jobs", "--array", sweep, "--limit", 0)[::-1]


def tried(cluster, sweep):
    return [trial["spec"]["params"] for trial in trials(cluster, sweep)]


def best(shown):
    return shown["elements"]["best_id"], shown["elements"]["best_value"]


def test_grid_runs_every_combination_with_the_last_parameter_changing_fastest(cluster, folder):
    (folder / "sweep.yaml").write_text(
        "command: echo {lr} {batch} {model}\n"
        "maximize: accuracy\n"
        "parameters:\n"
        "  lr: [0.1, 1e-3]\n"
        "  model: mlp\n"
        "  batch: [32, 64, 128]\n"
    )
    sweep = start(cluster, "sweep.yaml", "--gpus", 1)

    assert cluster.wait(sweep)["elements"]["succeeded"] == 6
    expected = [f"{lr} {batch} mlp" for lr in ("0.1", "1e-3") for batch in (32, 64, 128)]
    assert cluster.logs(sweep).decode().splitlines() == expected
    assert {trial["spec"]["gpus"] for trial in trials(cluster, sweep)} == {1}


def test_random_trials_fill_their_ranges_and_follow_the_seed(cluster, sweep_file):
    def draw(**keys):
        file = sweep_file(parameters=RANGES, max_trials=200, **keys)
        return tried(cluster, start(cluster, file, "--hold"))

    drawn = draw()

    rates = sorted(float(trial["lr"]) for trial in drawn)
    assert 1e-6 <= rates[0] < 1e-5 and 1e-4 < rates[100] < 1e-2 and 0.1 < rates[-1] <= 1
    dropouts = sorted(float(trial["dropout"]) for trial in drawn)
    assert 0.25 <= dropouts[0] < 0.27 and 0.48 < dropouts[-1] <= 0.5
    assert {trial["layers"] for trial in drawn} == {"1", "2", "3"}
    assert {trial["optimizer"] for trial in drawn} == {"sgd", "adam"}
    assert draw(seed=0, search="random") == drawn != draw(seed=1)


def test_dry_run_needs_no_cluster_and_lists_the_trials_that_would_run(client, cluster, sweep_file):
    file = sweep_file(parameters=RANGES, max_trials=5, seed=3)

    printed = client.cli("sweep", file, "--dry-run").out

    for params in tried(cluster, start(cluster, file, "--hold")):
        assert_mentions(printed, *params.values())


def test_max_trials_cuts_a_grid(cluster, sweep_file):
    sweep = start(cluster, sweep_file(parameters={"score": [1, 2, 3, 4]}, max_trials=2))

    assert cluster.wait(sweep)["elements"]["size"] == 2
    assert tried(cluster, sweep) == [{"score": "1"}, {"score": "2"}]


def test_no_more_trials_run_at_once_than_max_concurrent(cluster, sweep_file, gate):
    sweep = start(cluster, sweep_file(gate.shell, parameters={"n": [1, 2, 3]}, max_concurrent=2))

    cluster.wait_until_running(sweep + 1)
    cluster.wait_until_running(sweep + 2)

    assert cluster.show(sweep + 3)["reason_code"] == "ARRAY_LIMIT"
    gate.open()
    assert cluster.wait(sweep)["elements"]["succeeded"] == 3


def test_max_time_stops_the_running_trials_and_starts_no_more(cluster, sweep_file):
    file = sweep_file("sleep 600", parameters={"n": [1, 2, 3]}, max_concurrent=1, max_time="1s")
    sweep = start(cluster, file)

    assert cluster.wait(sweep, status=None)["elements"]["cancelled"] == 3
    assert [len(trial["attempts"]) for trial in trials(cluster, sweep)] == [1, 0, 0]
    for job in (sweep, sweep + 1):
        assert_mentions(cluster.cli("why", job).out, "time")


def test_max_time_does_not_run_while_the_sweep_waits(cluster, sweep_file):
    file = sweep_file("sleep 600", parameters={"n": [1]}, max_time="1s")
    held, later = start(cluster, file, "--hold"), start(cluster, file)

    cluster.wait(later, status=None)

    assert cluster.show(held)["state"] == "QUEUED"


@pytest.mark.parametrize(
    ("goal", "order"), [("maximize", [4, 6, 2]), ("minimize", [2, 6, 4])], ids=["max", "min"]
)
def test_best_trial_is_one_command_away_and_never_nan_infinite_or_silent(
    cluster, sweep_file, goal, order
):
    scores = ["NaN", "-2", "Infinity", "10", "none", "9", "-Infinity"]
    sweep = start(cluster, sweep_file(parameters={"score": scores}, **{goal: "score"}))
    winner, score = sweep + order[0], scores[order[0] - 1]

    assert best(cluster.wait(sweep)) == (winner, float(score))
    assert cluster.outputs(sweep) == {"model": f"{score}\n"}
    rows = cluster.json("compare", sweep)
    assert [row["id"] - sweep for row in rows[:3]] == order
    rest = {row["metrics"].get("score") for row in rows[3:]}
    assert rest == {"NaN", "Infinity", "-Infinity", None}
    assert_mentions(cluster.cli("show", sweep).out, "best", winner)


def test_result_is_the_last_value_and_a_failed_trial_is_not_the_best(cluster, sweep_file):
    script = """
        for score in $(echo $MUSTER_PARAM_SCORES | tr , ' '); do
            [ $score = fail ] && exit 3
            echo '{"metrics": {"score": '$score'}}' >> "$MUSTER_EVENTS"
        done
        exit 0
    """
    curves = ["9,1", "8,fail", "7,NaN", "NaN,2"]
    sweep = start(cluster, sweep_file(script, parameters={"scores": curves}))

    shown = cluster.wait(sweep)

    assert (shown["elements"]["failed"], best(shown)) == (1, (sweep + 4, 2))
    assert cluster.json("compare", sweep)[0]["id"] == sweep + 4


def test_sweep_without_a_result_has_no_best_and_says_which_metric_it_lacks(cluster, sweep_file):
    sweep = start(cluster, sweep_file(parameters={"score": ["none", "NaN"]}))

    assert best(cluster.wait(sweep)) == (None, None)
    assert_mentions(cluster.cli("get", sweep, status=1).err, "trial", "score")


def test_wait_prints_the_trials_and_exits_with_the_sweeps_status(cluster, sweep_file):
    waited = cluster.cli("sweep", sweep_file(parameters={"score": [0.125, 0.375]}), "--wait")
    assert 0 < waited.out.index("0.375") < waited.out.index("0.125")

    cluster.cli("sweep", sweep_file("exit 3", parameters={"n": [1, 2]}), "--wait", status=3)


def test_sweep_is_rerun_whole_and_a_trial_as_a_plain_job(cluster, sweep_file):
    sweep = start(cluster, sweep_file(parameters={"score": {"min": 0, "max": 1}}, max_trials=3))
    cluster.wait(sweep)

    again = cluster.wait(int(cluster.cli("rerun", sweep).out))
    plain = cluster.wait(int(cluster.cli("rerun", sweep + 2).out))

    assert tried(cluster, again["id"]) == tried(cluster, sweep)
    assert (plain["trial"], plain["array_id"], plain["elements"]) == (False, None, None)
    assert cluster.outputs(plain["id"]) == cluster.outputs(sweep + 2)


def test_cancelled_sweep_has_the_best_of_the_trials_that_did_not_fail(cluster, sweep_file):
    sweep = start(cluster, sweep_file(SCORE + "sleep 600", parameters={"score": [1, 3, 2]}))
    follower = cluster.submit("--after", sweep, "--", "true")
    eventually(lambda: all(cluster.curves(sweep + n) for n in (1, 2, 3)), "the trials' scores")

    cluster.cli("cancel", sweep)

    assert best(cluster.wait(sweep, status=143)) == (sweep + 2, 3)
    assert cluster.outputs(sweep) == {"model": "3\n"}
    assert cluster.wait(follower, status=143)["reason_code"] == "DEPENDENCY_UNMET"


def test_sweep_outlives_its_client_and_a_restart_and_runs_each_trial_once(
    start_cluster, sweep_file, gate, tmp_path
):
    cluster = start_cluster("--cpus", 4)
    script = f"""{SCORE}
        echo $MUSTER_PARAM_SCORE >> {tmp_path}/ledger
        [ $MUSTER_PARAM_SCORE = 9 ] || {gate.shell}
    """
    file = sweep_file(script, parameters={"score": [9, 1, 2, 3]}, max_concurrent=1)
    laptop = cluster.start("sweep", file, "--wait")
    sweep = eventually(lambda: cluster.job_ids("--all"), "the sweep")[-1]
    cluster.wait_until_running(sweep + 2)

    laptop.popen.kill()
    cluster.scheduler().kill()
    gate.open()
    cluster.up()

    assert best(cluster.wait(sweep)) == (sweep + 1, 9)
    assert (tmp_path / "ledger").read_text().split() == ["9", "1", "2", "3"]


class Puppets:
    """A sweep whose trials all run, and report what the test tells them to until the gate opens."""

    def __init__(self, cluster, sweep_file, gate, count, **keys):
        self._cluster, self._orders = cluster, gate.path.parent
        script = f"""
            echo started; echo partial > outputs/model
            order={self._orders}/order-$MUSTER_JOB_ID
            while [ -e {gate.path} ]; do
                [ -e $order ] && mv $order $order.taken && cat $order.taken >> "$MUSTER_EVENTS"
                sleep 0.05
            done
        """
        self.id = start(cluster, sweep_file(script, parameters={"n": list(range(count))}, **keys))
        self.trials = range(self.id + 1, self.id + 1 + count)

    def report(self, trial, step, score, *, stops):
        draft = self._orders / "draft"
        draft.write_text(json.dumps({"step": step, "metrics": {"score": score}}) + "\n")
        draft.rename(self._orders / f"order-{trial}")
        if stops:
            assert self._cluster.wait(trial, status=143)["reason_code"] == "STOPPED_EARLY"
        else:
            point = (step, score)
            eventually(lambda: point in self._cluster.curves(trial).get("score", []), "the point")

    def survivors(self):
        return [t["id"] for t in trials(self._cluster, self.id) if t["state"] == "SUCCEEDED"]


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)], ids=["max", "min"])
def test_trial_goes_past_a_rung_only_among_the_best_third(cluster, sweep_file, gate, goal, sign):
    keys = {goal: "score", "early_stopping": {"min_steps": 2, "factor": 3, "max_steps": 18}}
    sweep = Puppets(cluster, sweep_file, gate, 7, **keys)
    a, b, c, d, e, f, g = sweep.trials

    for trial, step, score, stops in [
        (a, 2, 50, False),
        (b, 2, 10, True),
        (c, 1, 0, False),  # Before the first rung.
        (c, 2, 90, False),
        (d, 3, 20, True),  # Past a rung is at it.
        (e, 2, 30, True),
        (f, 2, 60, False),  # The second best of six.
        (g, 2, 40, True),
        (f, 5, 0, False),  # Between rungs.
        (c, 6, 95, False),
        (f, 6, 99, False),
        (c, 18, 97, False),
        (f, 18, 1, False),  # No rung is at max_steps.
        (a, 6, 55, True),
    ]:
        sweep.report(trial, step, sign * score, stops=stops)
    gate.open()

    shown = cluster.wait(sweep.id)
    assert sweep.survivors() == [c, f]
    assert (shown["elements"]["stopped_early"], best(shown)) == (5, (c, sign * 97))
    assert (cluster.logs(b), cluster.outputs(b)) == (b"started\n", {"model": "partial\n"})
    assert cluster.curves(b) == {"score": [(2, sign * 10)]}
    assert_mentions(cluster.cli("why", b).out, "score", sign * 10, "step 2")


def test_value_that_is_not_finite_stops_a_trial_and_sets_no_bar(cluster, sweep_file, gate):
    sweep = Puppets(cluster, sweep_file, gate, 4, early_stopping=True)
    nan, infinite, sound, worse = sweep.trials

    sweep.report(nan, 1, math.nan, stops=True)
    sweep.report(infinite, 1, math.inf, stops=True)
    sweep.report(sound, 1, 0.5, stops=False)
    sweep.report(worse, 1, 0.25, stops=True)
    gate.open()

    assert best(cluster.wait(sweep.id)) == (sound, 0.5)
    assert sweep.survivors() == [sound]


def test_rungs_are_remembered_across_a_restart(start_cluster, sweep_file, gate):
    cluster = start_cluster("--cpus", 4)
    sweep = Puppets(cluster, sweep_file, gate, 3, early_stopping=True)
    good, before, after = sweep.trials
    sweep.report(good, 1, 9, stops=False)
    sweep.report(before, 1, 1, stops=True)

    cluster.scheduler().kill()
    cluster.up()

    sweep.report(after, 1, 5, stops=True)
    gate.open()
    assert cluster.wait(sweep.id)["elements"]["stopped_early"] == 2
    assert sweep.survivors() == [good]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"maximize": ()}, ["goal", "maximize"]),
        ({"maximize": "a", "minimize": "b"}, ["maximize", "minimize"]),
        ({"parameters": ()}, ["parameters"]),
        ({"parameters": {"lr": []}}, ["lr"]),
        ({"parameters": {"lr": {"min": 0, "max": 1}}}, ["max_trials"]),
        ({"parameters": {"lr": {"min": 2, "max": 1}}, "max_trials": 1}, ["lr", "min", "max"]),
        ({"parameters": {"lr": {"min": 0, "max": 1, "log": True}}, "max_trials": 1}, ["lr", "log"]),
        ({"parameters": {"lr": {"min": 0, "max": 1}}, "search": "grid"}, ["lr", "grid"]),
        ({"parameters": {name: list(range(10)) for name in "abcde"}}, ["max_trials"]),
        ({"parameters": {"x": ["a; b"]}, "command": "echo {x} | cat"}, ["MUSTER_PARAM_X"]),
        ({"max_trials": 10_001}, ["max_trials"]),
        ({"search": "bayes"}, ["bayes", "grid", "random"]),
        ({"early_stopping": {"factor": 1}}, ["factor"]),
        ({"max_trails": 3}, ["max_trails", "max_trials"]),
        ({"array": "1-3"}, ["array"]),
        ({"parameters": {"lr": "0.1, 0.2"}}, ["brackets", "[0.1, 0.2]"]),
    ],
    ids="-".join,
)
def test_sweep_that_makes_no_sense_is_refused(cluster, sweep_file, keys, words):
    refused = cluster.cli("sweep", sweep_file(**{"parameters": {"n": [1]}} | keys), status=2)

    assert refused.out == ""
    assert_mentions(refused.err, *words)


def test_grid_that_is_cut_says_so(client, sweep_file):
    cut = sweep_file(parameters={"a": [1, 2, 3], "b": [1, 2, 3]}, max_trials=3)
    assert_mentions(client.cli("sweep", cut, "--dry-run").err, "3 of the grid's 9", "random")


# Reports each of the values in its parameter `curve` as `regret`.
CURVE = """
for value in $MUSTER_PARAM_CURVE; do
    echo '{"metrics": {"regret": '$value'}}' >> "$MUSTER_EVENTS"
done
"""


@pytest.mark.parametrize(("rank_by", "winner", "value"), [("last", 2, 0.4), ("best", 1, 0.2)])
def test_ranking_goes_by_best_or_last_and_is_the_same_everywhere(
    cluster, sweep_file, rank_by, winner, value
):
    curves = {"curve": ["0.5 0.2 0.9", "0.5 0.4", "NaN"]}
    experiment = unique("regrets")
    keys = {"minimize": "regret", "rank_by": rank_by, "experiment": experiment}
    sweep = start(cluster, sweep_file(CURVE, parameters=curves, **keys))

    assert best(cluster.wait(sweep)) == (sweep + winner, value)
    for compared in ([sweep], ["--experiment", experiment], [sweep + 1, sweep + 2, sweep + 3]):
        rows = cluster.json("compare", *compared)
        assert [row["id"] for row in rows if row["is_best"]] == [sweep + winner]
    assert_mentions(cluster.cli("show", sweep).out, rank_by)
    assert_mentions(cluster.cli("compare", sweep).out, "0.2", "0.9")


def test_misspelt_goal_stops_the_sweep_and_lists_what_was_reported(cluster, sweep_file):
    scores = {"score": list(range(20))}
    sweep = start(cluster, sweep_file(parameters=scores, maximize="scor", max_concurrent=1))

    cluster.cli("wait", sweep, status=None)

    assert cluster.show(sweep)["state"] == "FAILED"
    assert sum(trial["state"] == "SUCCEEDED" for trial in trials(cluster, sweep)) == 2
    assert_mentions(cluster.cli("why", sweep).out, "'scor'", "only score")


@pytest.mark.parametrize(
    ("metric", "winner"), [("sentiment_accuracy", 1), ("val_loss", 0), ("glossiness", None)]
)
def test_without_a_goal_only_whole_words_say_what_is_better(cluster, metric, winner):
    jobs = [cluster.complete(*shell(report(metrics={metric: value}))) for value in (1, 2)]

    def marked(*options):
        return [row["id"] for row in cluster.json("compare", *jobs, *options) if row["is_best"]]

    assert marked() == ([] if winner is None else [jobs[winner]])
    assert marked("--maximize", metric) == [jobs[1]]
