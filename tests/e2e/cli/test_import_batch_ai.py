"""Batch AI's JSON files, as `muster submit` reads them."""

import json

import pytest

from harness import assert_mentions, read_tree, write_tree

SCRIPT = {
    "pythonInterpreterPath": "sh",
    "pythonScriptFilePath": "$AZ_BATCHAI_JOB_MOUNT_ROOT/my-scripts/train.sh",
}


def write_job(folder, **properties):
    write_tree(
        folder, {"batch/job.json": json.dumps({"properties": {"nodeCount": 1} | properties})}
    )
    return "batch/job.json"


def test_directories_and_preparation(cluster, folder):
    write_tree(folder, {"photos/a": "owl"})
    line = 'cat "$AZ_BATCHAI_INPUT_DATA/a" "$AZ_BATCHAI_JOB_TEMP/b" > "$AZ_BATCHAI_OUTPUT_MODEL/c"'
    file = write_job(
        folder,
        customToolkitSettings={"commandLine": line},
        jobPreparation={"commandLine": 'printf %s "$END" > "$AZ_BATCHAI_JOB_TEMP/b"'},
        environmentVariables=[{"name": "END", "value": "$(et)"}],
        inputDirectories=[{"id": "DATA", "path": "$AZ_BATCHAI_MOUNT_ROOT/share/photos"}],
        outputDirectories=[{"id": "MODEL", "pathPrefix": "$AZ_BATCHAI_MOUNT_ROOT/share"}],
    )
    cluster.cli("get", cluster.complete(file, "--input", "DATA=./photos"), "--to", "got")
    assert read_tree(folder / "got")["MODEL/c"] == "owl$(et)"


def test_pytorch_ranks_run_from_a_mapped_share(cluster, folder):
    write_tree(folder, {"copy/train.sh": 'echo "$@"'})
    arguments = "$AZ_BATCHAI_TASK_INDEX $AZ_BATCHAI_PYTORCH_INIT_METHOD"
    file = write_job(folder, nodeCount=2, pyTorchSettings=SCRIPT | {"commandLineArgs": arguments})
    assert_mentions(cluster.cli("submit", file, status=2).err, "my-scripts", "--input my_scripts=")
    job = cluster.complete(file, "--input", "my_scripts=./copy")
    assert cluster.logs(job, "--rank", 1).startswith(b"1 tcp://")


def test_parameter_servers_run_beside_the_workers_and_end_with_them(cluster, folder):
    script = """
        case $1 in
          ps) touch serving; sleep 600;;
          master) until [ -e serving ]; do sleep 0.05; done;;
          worker) echo "$TF_CONFIG";;
        esac
    """
    write_tree(folder, {"batch/my-scripts/train.sh": script})
    settings = SCRIPT | {
        "workerCount": 2,
        "parameterServerCount": 1,
        "masterCommandLineArgs": "master",
        "workerCommandLineArgs": "worker",
        "parameterServerCommandLineArgs": "ps",
    }
    job = cluster.complete(write_job(folder, nodeCount=2, tensorFlowSettings=settings))
    config = json.loads(cluster.logs(job, "--rank", 1))
    assert config["task"] == {"type": "worker", "index": 1}
    assert len(set(config["cluster"]["worker"] + config["cluster"]["ps"])) == 3


def test_dry_run_is_a_job_file_for_the_same_job(client, folder):
    limit = {"maxWallClockTime": "PT1H30M"}
    file = write_job(folder, nodeCount=2, tensorFlowSettings=SCRIPT, constraints=limit)
    printed = client.cli("submit", file, "--dry-run").out
    assert_mentions(printed, "nodes: 2", "time_limit: 1h30m")
    (folder / "again.yaml").write_text(printed)
    assert client.cli("submit", "again.yaml", "--dry-run").out == printed


def test_saved_dialog_without_a_script_takes_a_command(cluster, folder):
    form = {"ToolType": "tensorflow", "NumberOfVMs": None, "TensorFlowSettings": {}}
    (folder / "form.json").write_text(json.dumps(form))
    assert_mentions(cluster.cli("submit", "form.json", "--dry-run").err, "no script")
    cluster.cli("submit", "form.json", status=2)
    assert cluster.logs(cluster.complete("form.json", "--", "echo", "a  b")) == b"a  b\n"


@pytest.mark.parametrize("toolkit", ["horovod", "customMpi", "cntk", "chainer"])
def test_toolkits_with_several_processes_start_through_mpirun(client, folder, toolkit):
    file = write_job(folder, nodeCount=2, **{f"{toolkit}Settings": SCRIPT | {"processCount": 4}})
    spec = client.json("submit", file, "--dry-run")
    assert (spec["mpi"], spec["nodes"], spec["procs_per_node"]) == (True, 2, 2)
    assert "mpirun" in spec["command"][-1]
