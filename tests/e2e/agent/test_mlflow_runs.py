"""Each of MLflow's runs keeps its own parameters, metrics and files, under its job."""

import json

from harness import assert_mentions, unique

ADDS = """
        class Adds(mlflow.pyfunc.PythonModel):
            def __init__(self, amount):
                self.amount = amount

            def predict(self, context, model_input, params=None):
                return [self.amount + number for number in model_input]

        def log(amount, **more):
            more |= {"python_model": Adds(amount), "pip_requirements": []}
            return mlflow.pyfunc.log_model(name="model", **more)
"""


def runs_of(cluster, job):
    return {run["name"]: run for run in cluster.json("runs", job)}


def test_nested_runs_keep_their_own_and_the_parent_speaks_for_the_job(cluster, script):
    text = f"""{ADDS}
        with mlflow.start_run(run_name="search") as parent:
            uris = []
            for amount in (1, 2, 3):
                with mlflow.start_run(run_name=f"try-{{amount}}", nested=True) as run:
                    mlflow.log_param("amount", amount)
                    mlflow.log_metric("score", amount % 3)
                    mlflow.log_text(str(amount), "note")
                    uris += [log(amount).model_uri, f"runs:/{{run.info.run_id}}/model"]
            children = f"tags.mlflow.parentRunId = '{{parent.info.run_id}}' and metrics.score > 0"
            found = mlflow.search_runs(filter_string=children, order_by=["metrics.score DESC"])
            assert list(found["params.amount"]) == ["2", "1"], found
            mlflow.log_metric("score", 2)
            mlflow.log_text("all", "note")
        loaded = [mlflow.pyfunc.load_model(uri).predict([0])[0] for uri in uris]
        assert loaded == [1, 1, 2, 2, 3, 3], loaded
    """

    job = cluster.complete(*script(text))

    runs = runs_of(cluster, job)
    assert [run["parent"] for run in runs.values()] == ["", *[runs["search"]["id"]] * 3]
    assert {run["status"] for run in runs.values()} == {"FINISHED"}
    assert cluster.curves(job) == {"score": [(0, 2)]}
    assert cluster.params(job) == {}
    assert cluster.curves(job, "--run", "try-1") == {"score": [(0, 1)]}
    cluster.cli("get", job, "--run", "try-3", "--to", "third")
    assert (cluster.folder / "third/note").read_text() == "3"
    assert (cluster.folder / "third/model/MLmodel").exists()
    assert_mentions(cluster.cli("runs", job).out, "amount", "  try-2")


def test_every_rank_has_a_curve_and_the_job_their_mean(cluster, script):
    text = """
        rank = int(os.environ["RANK"])
        for step in range(3):
            mlflow.log_metric("loss", 10 * rank + step, step=step)
    """

    job = cluster.complete("--nodes", 2, "--procs-per-node", 2, *script(text))

    assert cluster.curves(job) == {
        "loss": [(step, 15 + step) for step in range(3)],
        **{f"loss/rank-{r}": [(step, 10 * r + step) for step in range(3)] for r in range(4)},
    }


def test_autolog_of_a_grid_search_gives_the_best_score_and_registers_its_model(cluster, script):
    name = unique("iris")
    text = f"""
        from sklearn import datasets, model_selection, neighbors
        mlflow.sklearn.autolog(log_models=False)
        x, y = datasets.load_iris(return_X_y=True)
        search = model_selection.GridSearchCV(
            neighbors.KNeighborsClassifier(), {{"n_neighbors": [5, 100]}}, cv=3
        )
        with mlflow.start_run(run_name="search"):
            search.fit(x, y)
            mlflow.sklearn.log_model(
                search.best_estimator_, registered_model_name={name!r}, pip_requirements=[]
            )
        mlflow.log_text(str(search.best_score_), "score")
    """

    job = cluster.complete(*script(text))

    assert b"WARNING mlflow.utils.autologging" not in cluster.logs(job)
    [row] = cluster.json("compare", job)
    assert row["metrics"]["best_cv_score"] > 0.9
    assert str(row["params"]["best_n_neighbors"]) == "5"
    children = [run for run in cluster.json("runs", job) if run["parent"]]
    assert {str(run["params"]["n_neighbors"]) for run in children} == {"5", "100"}
    assert_mentions(cluster.cli("data", "show", name).out, f"job {job}", "MLmodel")


def test_registered_models_are_data_sets_that_later_jobs_load(cluster, script):
    name = unique("Adds Model")
    text = f"""{ADDS}
        for amount in (1, 2):
            with mlflow.start_run():
                info = log(amount, registered_model_name={name!r})
                assert int(info.registered_model_version) == amount
    """
    cluster.complete(*script(text))

    load = f"""
        uris = [f"models:/{name}/{{version}}" for version in (1, 2, "latest")]
        mlflow.log_text(str([mlflow.pyfunc.load_model(uri).predict([0])[0] for uri in uris]), "got")
    """

    assert json.loads(cluster.outputs(cluster.complete(*script(load)))["got"]) == [1, 2, 2]


def test_registered_model_that_holds_a_secret_is_private(cluster, script):
    plain, leaky = unique("plain"), unique("leaky")
    text = f"""{ADDS}
        log(1, registered_model_name={plain!r})
        log(os.environ["KEY"], registered_model_name={leaky!r})
    """

    cluster.complete("--secret", "KEY", *script(text), env={"KEY": unique("made-up")})

    readers = {each["name"]: each["readers"]["queues"] for each in cluster.json("data list")}
    assert (readers[plain], readers[leaky]) == (["default"], [])


def test_runs_in_a_row_keep_their_files_and_the_job_has_the_last_good_ones(cluster, script):
    text = f"""{ADDS}
        uris = []
        for amount, steps in ((1, 2), (3, 4), (100, 1)):
            mlflow.start_run(run_name=f"fold-{{amount}}")
            for step in range(steps):
                mlflow.log_metric("loss", amount, step=step)
            mlflow.log_text(str(amount), "note")
            uris.append(log(amount).model_uri)
            mlflow.end_run("FAILED" if amount == 100 else "FINISHED")
        loaded = [mlflow.pyfunc.load_model(uri).predict([0])[0] for uri in (*uris, "outputs/model")]
        assert loaded == [1, 3, 100, 3], loaded
    """

    job = cluster.complete(*script(text))

    assert cluster.curves(job) == {"loss": [(step, 2) for step in range(4)]}
    for run, note in {(): "3", ("--run", "fold-1"): "1", ("--run", "fold-100"): "100"}.items():
        cluster.cli("get", job, "note", *run, "--to", "got")
        assert (cluster.folder / "got/note").read_text() == note


def test_new_run_of_a_later_attempt_replaces_the_curve(cluster, script):
    text = """
        attempt = int(os.environ["MUSTER_ATTEMPT"])
        open("left", "w").close()
        for step in range(4 - attempt):
            mlflow.log_metric("loss", attempt, step=step)
        os._exit(2 - attempt)
    """

    assert cluster.curves(cluster.complete("--retries", 1, *script(text))) == {
        "loss": [(0, 2), (1, 2)]
    }
