"""The Python package with other people's programs: pip, pandas, Jupyter and Optuna."""

import json
import os
import re
import shutil
import textwrap

import pytest

from harness import REPOSITORY, eventually, report, write_tree

SLOW_S = 300
UNTRACKED = shutil.ignore_patterns("__pycache__", "*.egg-info", "job-*")


def copy_examples(folder, *names):
    for name in names:
        shutil.copytree(REPOSITORY / "examples" / name, folder / name, ignore=UNTRACKED)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_package_signs_in_and_submits_without_the_cli(
    clients, cluster, client, folder, tmp_path, origin
):
    source, installed = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(REPOSITORY / "python", source / "python", ignore=UNTRACKED)
    for name in ("pyproject.toml", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    # It has git, but no compiler, no protoc and no Muster.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    laptop = {"PATH": str(tmp_path / "bin"), "PYTHONPATH": str(installed)}

    def python(*arguments):
        return client.spawn(clients / "python", *arguments, env=laptop).finish(timeout=SLOW_S)

    def pip(verb, *arguments):
        python("-m", "pip", verb, "--no-index", "--no-deps", "--no-build-isolation", *arguments)

    if origin == "wheel":
        pip("wheel", "--wheel-dir", tmp_path, source)
        [package] = tmp_path.glob("muster-*-py3-none-any.whl")
    else:
        git = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
        client.spawn("sh", "-c", git, cwd=source).finish()
        package = f"git+{source.as_uri()}"
    pip("install", "--no-cache-dir", "--no-compile", "--target", installed, package)

    def files(root):
        return {path.relative_to(root) for path in (root / "muster").rglob("*")}

    assert files(installed) == files(source / "python")
    write_tree(folder, {"greeting": "hello\n"})
    python("-c", f"import muster; muster.login({cluster.address!r}, {cluster.token!r})")
    submit = "import muster; muster.Client().submit('/bin/cat greeting').wait(show_output=True)"
    assert python("-c", submit).out == "hello\n"


def test_metrics_and_lists_become_data_frames(clients, cluster):
    events = [(2, {"loss": 0.5}), (1, {"loss": 0.75, "top": 1}), (2, {"loss": 0.25})]
    lines = [report(step=step, metrics=metrics) for step, metrics in events]
    frames = """
        import muster, sys
        client = muster.Client()
        job = client.submit(sys.argv[1], params={"lr": 0.1}).wait(check=True)
        print(job.metrics().to_pandas().to_csv(), end="")
        print(client.compare(job).to_pandas()[["state", "lr", "loss"]].to_csv(index=False), end="")
        print(len(client.jobs(limit=1).to_pandas()), job.metrics("absent").to_pandas().empty)
    """
    ran = cluster.spawn(clients / "python", "-c", textwrap.dedent(frames), "; ".join(lines))
    assert ran.finish().out.splitlines() == [
        *("step,loss,top", "1,0.75,1.0", "2,0.5,", "2,0.25,"),
        *("state,lr,loss", "SUCCEEDED,0.1,0.25"),
        "1 True",
    ]


def test_the_notebook_trains_a_cnn_on_the_cluster(clients, cluster, folder, tmp_path):
    copy_examples(folder, "notebook", "mnist")
    notebook = folder / "notebook/mnist.ipynb"
    assert not any(cell.get("outputs") for cell in json.loads(notebook.read_text())["cells"])
    private = {"JUPYTER_DATA_DIR": str(tmp_path), "IPYTHONDIR": str(tmp_path)}

    # PATH has the toolchain's Python, which is not the kernel's.
    execute = (clients / "jupyter-execute", "--inplace", notebook)
    cluster.spawn(*execute, env=private).finish(timeout=SLOW_S)

    cells = json.loads(notebook.read_text())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    printed = "".join(line for output in outputs for line in output.get("text", []))
    tables = ["".join(output["data"]["text/html"]) for output in outputs if "data" in output]
    assert float(re.search(r"epoch 3: accuracy ([\d.]+)%", printed)[1]) > 90
    assert "predicted [7, 2, 1, 0, 4" in printed
    for table, word in zip(tables, ["mnist", "SUCCEEDED", "accuracy", "0.0001"], strict=True):
        assert word in table
    [job] = cluster.json("jobs", "--all", "--experiment", "mnist-notebook", "--limit", 1)
    assert job["spec"]["python_environment"] == str(clients.parent)


def test_the_optuna_study_runs_trials_in_parallel(clients, start_cluster, folder):
    cluster = start_cluster("--cpus", 4)
    copy_examples(folder, "optuna", "mnist")
    cluster.cli("nodes", "drain", "node-1")

    study = (clients / "python", "optuna/study.py", "--trials", 6, "--parallel", 3)
    running = cluster.spawn(*study, env={"PATH": f"{clients}:{os.environ['PATH']}"})
    eventually(lambda: len(cluster.job_ids()) == 3, "three trials at once")
    cluster.cli("nodes", "resume", "node-1")

    printed = running.finish(timeout=SLOW_S).out
    best, accuracy = re.search(r"Job (\d+) is the best.* ([\d.]+)\.\n", printed).groups()
    rows = cluster.json("compare", "--experiment", "mnist-optuna")
    results = [row["metrics"]["accuracy"] for row in rows]
    assert len(results) == 6
    assert float(accuracy) == max(results) > 0.7
    assert (folder / f"job-{best}/weights.npy").is_file()
