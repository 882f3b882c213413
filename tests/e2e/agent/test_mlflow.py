"""Scripts that log with MLflow's own client, or with Lightning's logger."""

import http.client
import json
import urllib.parse

from harness import (
    DEADLINE_S,
    SHOW_MLFLOW,
    assert_mentions,
    eventually,
    held_port,
    mlflow_of,
    shell,
    unique,
)


def test_runs_of_any_experiment_land_on_the_job(cluster, script):
    experiment = unique("birds")
    text = """
        mlflow.set_experiment("its own name")
        with mlflow.start_run(run_name="outer"):
            mlflow.log_param("optimizer", "adam")
            mlflow.log_params({"lr": 0.01, "note": 'größe "x"\\n'})
            mlflow.set_tag("team", "vision")
            for loss in (3, 2, 2):
                mlflow.log_metric("loss", loss)
            for step in (0, 10, 20):
                mlflow.log_metrics({"val/accuracy": step / 40}, step=step)
            for value in ("nan", "-0.5"):
                mlflow.log_metric("odd", float(value))
            with mlflow.start_run(nested=True):
                mlflow.log_metric("inner", 1)
        mlflow.set_experiment("another")
        mlflow.log_metric("queued", 5, step=7, synchronous=False)
        mlflow.flush_async_logging()
    """

    job = cluster.complete("--experiment", experiment, *script(text))

    assert cluster.curves(job) == {
        "loss": [(0, 3), (1, 2), (2, 2)],
        "val/accuracy": [(0, 0), (10, 0.25), (20, 0.5)],
        "odd": [(0, "NaN"), (1, -0.5)],
        "queued": [(7, 5)],
    }
    params = cluster.params(job)
    assert float(params.pop("lr")) == 0.01
    assert params == {"optimizer": "adam", "note": 'größe "x"\n', "tag.team": "vision"}
    assert cluster.job_ids("--all", "--experiment", experiment) == [job]
    assert b"WARNING" not in cluster.logs(job)


def test_artifacts_become_outputs_and_the_script_reads_its_own_run_back(cluster, script, tmp_path):
    text = f"""
        import pathlib
        source = pathlib.Path({str(tmp_path / "source")!r})
        (source / "deep").mkdir(parents=True)
        (source / "deep/größe 1%.txt").write_text("deep")
        (source / "large").write_text("0123456789" * 3_000_000)
        with mlflow.start_run() as run:
            mlflow.log_artifact(source / "large")
            mlflow.log_artifacts(source / "deep", "plots/final")
            mlflow.log_text("first", "notes.txt")
            mlflow.log_text("second", "notes.txt")
            mlflow.log_param("optimizer", "adam")
            for step in (1, 2):
                mlflow.log_metric("loss", 1 / step, step=step)

        client, run_id = mlflow.MlflowClient(), run.info.run_id
        data = client.get_run(run_id).data
        assert (data.params, data.metrics) == ({{"optimizer": "adam"}}, {{"loss": 0.5}}), data
        history = client.get_metric_history(run_id, "loss")
        assert [(point.step, point.value) for point in history] == [(1, 1), (2, 0.5)], history
        listed = [(item.path, item.is_dir) for item in client.list_artifacts(run_id)]
        assert listed == [("large", False), ("notes.txt", False), ("plots", True)], listed
        back = pathlib.Path(client.download_artifacts(run_id, "plots", str(source)))
        assert (back / "final/größe 1%.txt").read_text() == "deep"
        assert mlflow.artifacts.load_text(run.info.artifact_uri + "/notes.txt") == "second"
    """

    outputs = cluster.outputs(cluster.complete(*script(text)))

    assert outputs.pop("large") == "0123456789" * 3_000_000
    assert outputs == {"notes.txt": "second", "plots/final/größe 1%.txt": "deep"}


def test_logged_model_is_an_output_that_mlflow_loads_in_a_later_job(cluster, script):
    text = """
        class Twice(mlflow.pyfunc.PythonModel):
            def predict(self, context, model_input, params=None):
                return [2 * number for number in model_input]

        with mlflow.start_run():
            mlflow.log_metric("loss", 1)
            info = mlflow.pyfunc.log_model(name="twice", python_model=Twice(), pip_requirements=[])
        assert mlflow.pyfunc.load_model(info.model_uri).predict([1]) == [2]
    """
    maker = cluster.complete(*script(text))

    load = script("""
        import os
        print(mlflow.pyfunc.load_model(os.environ["MUSTER_INPUT_MODEL"]).predict([1, 21]))
    """)
    user = cluster.complete("--input", f"model=job:{maker}/twice", *load)

    assert b"[2, 42]" in cluster.logs(user)
    assert cluster.curves(maker) == {"loss": [(0, 1)]}


def test_lightnings_logger_works_unchanged(cluster, script, tmp_path):
    text = """
        import lightning, torch
        from lightning.pytorch.loggers import MLFlowLogger

        class Line(lightning.LightningModule):
            def __init__(self, lr):
                super().__init__()
                self.save_hyperparameters()
                self.layer = torch.nn.Linear(1, 1)

            def training_step(self, batch):
                loss = (self.layer(batch) - 2 * batch).square().mean()
                self.log("train_loss", loss)
                return loss

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), self.hparams.lr)

        logger = MLFlowLogger(experiment_name="lines", run_name="first", log_model=True)
        trainer = lightning.Trainer(max_epochs=2, log_every_n_steps=1, logger=logger)
        trainer.fit(Line(0.125), torch.utils.data.DataLoader(torch.ones(3, 1)))
    """

    job = cluster.complete(*script(text))

    steps, losses = zip(*cluster.curves(job)["train_loss"], strict=True)
    assert steps == (0, 1, 2, 3, 4, 5)
    assert losses[-1] < losses[0]
    assert float(cluster.params(job)["lr"]) == 0.125
    cluster.cli("get", job, "--to", tmp_path / "got")
    assert (tmp_path / "got/epoch=1-step=6/epoch=1-step=6.ckpt").stat().st_size > 0


def test_unsupported_call_says_so_and_the_script_can_go_on(cluster, script):
    text = """
        import numpy
        run = mlflow.start_run()
        mlflow.log_input(mlflow.data.from_numpy(numpy.ones(2)))
        try:
            mlflow.MlflowClient().search_traces(locations=[run.info.experiment_id])
        except mlflow.MlflowException as error:
            mlflow.log_text(str(error), "error")
    """

    error = cluster.outputs(cluster.complete(*script(text)))["error"]

    assert_mentions(error, "Muster", "not support")


def test_logging_goes_on_while_the_scheduler_is_away_and_across_a_new_agent(
    start_cluster, script, gate, tmp_path
):
    cluster = start_cluster()
    logged = tmp_path / "logged"
    text = f"""
        with mlflow.start_run():
            mlflow.log_metric("loss", 3)
            {gate.python}
            mlflow.log_metric("loss", 2)
            mlflow.log_text("while away", "first")
            open({str(logged)!r}, "w").close()
            while os.path.exists({str(logged)!r}): time.sleep(0.05)
            mlflow.log_metric("loss", 1)
            mlflow.log_text("afterwards", "second")
    """
    job = cluster.submit(*script(text))
    eventually(lambda: cluster.curves(job), "the first point")

    cluster.scheduler().kill()
    gate.open()
    eventually(logged.exists, "the script to log without a scheduler")
    cluster.agent().kill()
    logged.unlink()
    cluster.up()

    assert len(cluster.wait(job)["attempts"]) == 1
    assert cluster.curves(job) == {"loss": [(0, 3), (1, 2), (2, 1)]}
    assert cluster.outputs(job) == {"first": "while away", "second": "afterwards"}


def test_calls_reach_the_agent_whatever_proxy_the_site_has(cluster, script):
    with held_port() as port:
        proxy = [f"--env={name}=http://127.0.0.1:{port}" for name in ("http_proxy", "ALL_PROXY")]
        proxy += ["--env=no_proxy=intranet", "--env=MLFLOW_HTTP_REQUEST_MAX_RETRIES=0"]
        job = cluster.complete(*proxy, *script("mlflow.log_metric('loss', 1)"))

    assert cluster.curves(job) == {"loss": [(0, 1)]}


def test_server_of_ones_own_replaces_musters_and_gets_no_token_of_musters(cluster):
    own = "MLFLOW_TRACKING_URI=file:///srv/mlruns"

    variables = cluster.cli("run", "--env", own, "--", "env").out.splitlines()

    assert [line for line in variables if line.startswith("MLFLOW_")] == [own]


class Endpoint:
    """A waiting job's MLflow address and token, for calls that the real client would not make."""

    def __init__(self, cluster, gate):
        script = f"{SHOW_MLFLOW}; {gate.shell}"
        self.job = cluster.submit(*shell(script))
        uri, self.token = mlflow_of(cluster, self.job)
        self._uri = urllib.parse.urlsplit(uri)
        assert self._uri.hostname == "127.0.0.1"
        _, created = self.call("POST", "mlflow/runs/create", '{"experiment_id": "0"}')
        self.run = json.loads(created)["run"]["info"]["run_id"]

    def call(self, method, path, body=None, token=None):
        token = self.token if token is None else token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        connection = http.client.HTTPConnection(self._uri.netloc, timeout=DEADLINE_S)
        try:
            connection.request(method, f"{self._uri.path}/api/2.0/{path}", body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def log(self, name, token=None):
        point = {"run_id": self.run, "key": name, "value": 1, "step": 1, "timestamp": 0}
        return self.call("POST", "mlflow/runs/log-metric", json.dumps(point), token)[0]


def test_token_is_good_for_its_own_task_while_that_runs(start_cluster, gate):
    cluster = start_cluster("--cpus", 4)
    mine, other = Endpoint(cluster, gate), Endpoint(cluster, gate)
    near_miss = mine.token[:-3] + "x" + mine.token[-2:]  # It ends in the rank.

    for token in ("", "wrong", near_miss, cluster.token):
        assert mine.log("stranger", token) == 401
    mine.log("neighbour", other.token)
    assert mine.log("own") == 200
    assert cluster.cli("jobs", "--token", mine.token, status=1).out == ""

    gate.open()
    cluster.wait(mine.job)
    eventually(lambda: mine.log("late") == 401, "the token to lapse")
    assert cluster.curves(mine.job) == {"own": [(1, 1)]}


def test_malformed_calls_are_refused_and_artifacts_stay_among_the_outputs(cluster, gate):
    endpoint = Endpoint(cluster, gate)
    name = unique("stray")

    for body in ("", "not json", "[]", "[" * 100_000, '{"key": "loss", "value": "high"}'):
        assert endpoint.call("POST", "mlflow/runs/log-metric", body)[0] == 400, body[:20]
    for path in (f"../../{name}", f"%2e%2e%2f%2e%2e%2f{name}", f"a/../../../{name}"):
        assert endpoint.call("PUT", f"mlflow-artifacts/artifacts/{path}", "x")[0] == 400, path

    assert list(cluster.home.rglob(name)) == []
    assert endpoint.log("loss") == 200
    gate.open()
    cluster.wait(endpoint.job)
    assert cluster.curves(endpoint.job) == {"loss": [(1, 1)]}
