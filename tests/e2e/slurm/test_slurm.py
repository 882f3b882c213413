"""What Muster's stand-ins for Slurm do beyond printing what Slurm prints."""

import os
import signal
from pathlib import Path

import pytest

from attempts import paste_remedy
from harness import assert_mentions, eventually, write_tree


class Slurm:
    """Runs the stand-ins as the user of a cluster."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.env = {"PATH": f"{cluster.cli('slurm-path').out.strip()}:{os.environ['PATH']}"}

    def __call__(self, *line, status=0, env=None):
        return self.cluster.spawn("env", *line, env=self.env | (env or {})).finish(status)

    def submit(self, script, *options):
        (self.cluster.folder / "job.sbatch").write_text("#!/bin/bash\n" + script)
        return int(self("sbatch", "--parsable", "-o", "out", *options, "job.sbatch").out)

    def output(self):
        path = self.cluster.folder / "out"
        return path.read_text() if path.exists() else ""


@pytest.fixture
def slurm(cluster):
    return Slurm(cluster)


def test_script_saved_on_windows_runs_with_a_note_and_shows_in_musters_log(cluster, folder):
    text = "\ufeff#!/bin/bash\r\n#SBATCH -J birds --gres=gpu:1\r\necho $SLURM_JOB_NAME $1\r\n"
    (folder / "train.sh").write_bytes(text.encode())

    result = cluster.cli("run", "train.sh", "--experiment", "old", "--", "two")

    assert result.out == "birds two\n"
    assert_mentions(result.err, "CRLF", "byte order mark", "1 fake GPU")
    [job] = cluster.job_ids("--all", "--limit", 1, "--experiment", "old")
    assert (folder / f"slurm-{job}.out").read_text() == "birds two\n"


@pytest.mark.parametrize("verb", ["change", "rerun"])
def test_shape_of_a_scripts_job_is_the_scripts_to_say(slurm, cluster, verb):
    job = slurm.submit("true", "--hold", "--gres=gpu:1")

    assert_mentions(cluster.cli(verb, job, "--gpus", 2, status=2).err, "--gpus", "#SBATCH")

    cluster.cli("change", job, "--time-limit", "1h")
    cluster.cli("cancel", job)


def test_failed_elements_of_a_scripts_array_run_again_by_the_remedy(slurm, cluster, folder):
    script = "echo $SLURM_ARRAY_TASK_ID >> ran; [ $SLURM_ARRAY_TASK_ID != 2 ] || [ -e mended ]"
    job = slurm.submit(script, "--array=1-3")
    cluster.cli("wait", job, status=1)
    (folder / "mended").touch()

    cluster.cli("wait", int(paste_remedy(cluster, job)[1]))

    assert sorted((folder / "ran").read_text().split()) == ["1", "2", "2", "3"]


def test_dry_run_needs_no_cluster(client, folder):
    (folder / "a.sbatch").write_text(
        "#!/bin/sh\n#SBATCH -N2 --gpus-per-node=a100:4 -t 1-0 -p lab\n"
    )
    spec = client.json("submit", "a.sbatch", "--dry-run")
    asked = [spec[key] for key in ("nodes", "gpus", "gpu_model", "time_limit", "queue")]
    assert asked == [2, 8, "a100", 86_400, "lab"]


def test_option_without_meaning_warns_once_and_one_that_matters_is_refused(slurm, folder):
    (folder / "job").write_text("#!/bin/sh\n#SBATCH --mail-type=END -p nowhere\n")

    warned = slurm("sbatch", "--mail-type=ALL", "--test-only", "job").err

    assert warned.count("--mail-type") == warned.count("--partition=nowhere") == 1
    for option in ("--container=x", "--gres=fpga:1", "--dependency=after:1+5", "--deadline=now"):
        assert_mentions(slurm("sbatch", option, "job", status=1).err, option.split("=")[0])


def test_sites_own_resource_is_a_warning_and_the_script_has_a_scratch_folder(slurm, cluster):
    script = 'srun sh -c \'test -w "$SLURM_TMPDIR" && echo "$SLURM_TMPDIR"\''
    options = ["--wait", "-N2", "--gres=nvme:100,gpu:1", "-o", "out"]

    warned = slurm("sbatch", *options, "--wrap", script).err

    assert_mentions(warned, "warning", "nvme:100", "SLURM_TMPDIR")
    folders = set(slurm.output().split())
    assert len(folders) == 2
    eventually(lambda: not any(map(os.path.exists, folders)), "the folders' removal")


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("-C [red|blue] -N2", {"node_labels": {"colour": "blue"}}),
        ("-C red|big", {"only_nodes": ["node-1", "node-3"]}),
        ("-C (red|blue)&big", {"only_nodes": ["node-3"]}),
        ("-C blue*2 -N2", {"node_labels": {"colour": "blue"}}),
        ("-C [fake|a100] --gres=gpu:1", {"gpu_model": "fake,a100"}),
    ],
)
def test_constraints_choose_among_labels_and_models(start_cluster, options, wanted):
    cluster = start_cluster("--nodes", 3, "--fake-gpus", 1)
    for number, labels in enumerate(["colour=red", "colour=blue", "colour=blue size=big"], 1):
        cluster.cli("nodes", "label", f"node-{number}", *labels.split())
    slurm = Slurm(cluster)

    spec = cluster.show(slurm.submit("true", "--hold", *options.split()))["spec"]

    assert {key: spec[key] for key in wanted} == wanted
    mixed = slurm("sbatch", "-N2", "-C", "[red*1&blue*1]", "job.sbatch", status=1)
    assert_mentions(mixed.err, "--constraint", "--nodelist")


def test_test_only_refuses_what_cannot_fit_and_an_unknown_excluded_node_is_named(slurm):
    too_large = slurm("sbatch", "--test-only", "-N3", "--wrap", "true", status=1)
    assert_mentions(too_large.err, "too few nodes")
    assert "nod-1" in slurm("sbatch", "--test-only", "-x", "nod-1", "--wrap", "true").err


def test_script_with_carriage_returns_alone_keeps_its_options(client, folder):
    (folder / "a.sbatch").write_bytes(b"#!/bin/sh\r#SBATCH -N2\rtrue\r")
    assert client.json("submit", "a.sbatch", "--dry-run")["nodes"] == 2


def test_module_is_the_nodes_own_or_a_warning(slurm, folder):
    script = "set -e; module load cuda/12; echo loaded $LOADED"
    slurm.cluster.wait(slurm.submit(script))
    assert_mentions(slurm.output(), "warning", "module load cuda/12", "loaded")

    write_tree(folder, {"modules/init/bash": "module() { LOADED=$2; }"})
    slurm.env["MODULESHOME"] = str(folder / "modules")
    slurm.cluster.wait(slurm.submit(script))
    assert slurm.output() == "loaded cuda/12\n"


def test_missing_folder_is_named_and_a_snapshot_ships_it_to_every_node(slurm, folder):
    write_tree(folder, {"gone/data": "shipped\n"})
    line = ("sbatch", "--parsable", "--hold", "-N2", "-D", "gone", "--wrap", "srun cat data")
    in_place, shipped = int(slurm(*line).out), int(slurm(*line, "--snapshot").out)
    (folder / "gone").rename(folder / "elsewhere")

    slurm("scontrol", "release", in_place, shipped)

    assert_mentions(slurm.cluster.wait(in_place, status=None)["reason"], "gone", "--snapshot")
    slurm.cluster.wait(shipped)
    assert slurm.cluster.outputs(shipped) == {f"slurm-{shipped}.out": "shipped\n" * 2}


def test_step_outlives_the_scheduler_and_the_agents(start_cluster, gate):
    slurm = Slurm(start_cluster("--nodes", 2))
    cluster = slurm.cluster
    job = slurm.submit(f'srun sh -c "echo before; {gate.shell}; echo after"; srun echo next', "-N2")
    eventually(lambda: slurm.output() == "before\n" * 2, "the step to start")

    for daemon in (cluster.scheduler(), cluster.agent(1), cluster.agent(2)):
        daemon.kill()
    gate.open()

    eventually(lambda: slurm.output().count("next") == 2, "the second step")
    cluster.up()
    assert len(cluster.wait(job)["attempts"]) == 1
    assert slurm.output().split() == ["before"] * 2 + ["after"] * 2 + ["next"] * 2


def test_cancelled_tasks_get_one_sigterm_and_their_last_words_arrive(slurm, folder):
    (folder / "task").write_text(
        "trap 'echo saving; sleep 0.5; echo saved; exit' TERM; echo ready; "
        "while :; do sleep 0.1; done"
    )
    job = slurm.submit("srun bash task", "-N2")
    eventually(lambda: slurm.output().count("ready") == 2, "the tasks to start")

    slurm("scancel", job)

    slurm.cluster.wait(job, status=143)
    assert (slurm.output().count("saving"), slurm.output().count("saved")) == (2, 2)


def test_steps_port_takes_only_the_jobs_key_and_listings_hide_the_environment(slurm, gate):
    slurm.env["HF_TOKEN"] = "very-secret"
    job = slurm.submit(f"echo $MUSTER_ADDRESSES $HF_TOKEN; {gate.shell}")
    address, secret = eventually(slurm.output, "the script to start").split()

    for way in ("-plaintext", "-insecure"):
        said = slurm("grpcurl", way, "-connect-timeout", 1, address, "list", status=1).err
        assert_mentions(said, "failed to dial")
    assert secret not in slurm.cluster.cli("show", job, "--json").out


def test_sacct_tells_how_jobs_ended(slurm):
    job = slurm.submit("exit $SLURM_ARRAY_TASK_ID", "--array=3,0", "-J", "a|b\x1b")
    slurm.cluster.wait(job, status=3)

    rows = slurm("sacct", "-j", job, "-o", "JobID,State,ExitCode", "--parsable2").out

    assert rows == f"JobID|State|ExitCode\n{job}_0|COMPLETED|0:0\n{job}_3|FAILED|3:0\n"
    table = slurm("sacct").out
    assert table.split()[:2] == ["JobID", "JobName"]
    assert f"{job}_3 " in table
    assert "\x1b" not in table


def test_scancel_with_an_empty_variable_cancels_nothing(slurm):
    job = slurm.submit("true", "--hold")
    for words in ([""], ["--name="], ["-u", "", ""]):
        slurm("scancel", *words, status=1)
    assert slurm.cluster.show(job)["state"] == "QUEUED"


def test_interrupted_srun_leaves_no_job(slurm):
    srun = slurm.cluster.spawn(
        "env", "srun", "sh", "-c", "echo $SLURM_JOB_ID; sleep 600", env=slurm.env
    )
    srun.wait_for_output(b"\n")

    srun.popen.send_signal(signal.SIGINT)

    assert slurm.cluster.wait(int(srun.finish(130).out), status=None)["state"] == "CANCELLED"


def test_script_has_a_tmpdir_its_own_host_and_musters_env_option(cluster, folder):
    (folder / "a.sbatch").write_text('#!/bin/sh\necho "$TMPDIR $HOSTNAME $FOO ${RANK-none}"\n')
    caller = {"TMPDIR": "", "HOSTNAME": "login", "FOO": "0", "MUSTER_JOB_ID": "1", "RANK": "3"}
    result = cluster.cli("run", "a.sbatch", "--env", "FOO=1", env=caller)
    temporary, rest = result.out.split(" ", 1)
    assert rest == f"{os.uname().nodename} 1 none\n"
    assert Path(temporary).name.startswith("muster-")
    assert not Path(temporary).exists()


def test_steps_on_other_nodes_have_their_own_tmpdir(cluster, folder):
    step = "sh -c 'test $TMPDIR = $MUSTER_TMPDIR && echo $TMPDIR'"
    (folder / "a.sbatch").write_text(f"#!/bin/sh\n#SBATCH -N2\nsrun {step}\n")

    lines = cluster.cli("run", "a.sbatch", env={"TMPDIR": ""}).out.splitlines()

    assert len(set(lines)) == 2


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        ("-n2 --gpus-per-task=1", ["0", "1"]),
        ("-n2 --gpus-per-task=1 --gpu-bind=none", ["0,1", "0,1"]),
        ("-n4 --gres=gpu:2 --gpu-bind=single:2", ["0", "0", "1", "1"]),
        ("--gres=gpu:2 --ntasks-per-gpu=2", ["0", "0", "1", "1"]),
    ],
)
def test_tasks_see_the_gpus_that_they_are_bound_to(cluster, slurm, options, seen):
    script = "srun sh -c 'echo $SLURM_PROCID $CUDA_VISIBLE_DEVICES' | sort"
    cluster.wait(slurm.submit(script, "-N1", *options.split()))
    assert slurm.output().splitlines() == [f"{rank} {gpus}" for rank, gpus in enumerate(seen)]


def test_ranks_go_round_the_nodes_if_asked_and_other_layouts_are_refused(cluster, slurm):
    script = "srun sh -c 'echo $SLURM_PROCID $SLURM_NODEID $SLURM_LOCALID' | sort"
    cluster.wait(slurm.submit(script, "-N2", "-n4", "-m", "cyclic:block"))
    assert slurm.output().splitlines() == ["0 0 0", "1 1 0", "2 0 1", "3 1 1"]
    for option in ("--distribution=plane=2", "--gpu-bind=map_gpu:1,0"):
        assert_mentions(slurm("sbatch", option, "--wrap", "true", status=1).err, option)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="threads are bounded by real CPUs")
def test_script_has_all_threads_and_each_task_its_share(start_cluster, monkeypatch):
    cluster = start_cluster("--cpus", 2)
    slurm = Slurm(cluster)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    show = "printenv OMP_NUM_THREADS"
    cluster.wait(slurm.submit(f"{show}; srun -n1 {show}; srun -n1 -c2 {show}", "-N1", "-n2"))
    assert slurm.output().split() == ["2", "1", "2"]


def test_singletons_that_are_submitted_at_once_run_one_at_a_time(slurm, cluster, folder):
    write_tree(folder, {"one.sbatch": "#!/bin/bash\nmkdir busy && sleep 0.1 && rmdir busy\n"})
    line = ("sbatch", "--parsable", "-J", "alone", "-d", "singleton", "one.sbatch")

    submissions = [cluster.spawn("env", *line, env=slurm.env) for _ in range(6)]

    cluster.cli("wait", *(int(each.finish().out) for each in submissions))


def test_job_and_its_steps_inherit_the_callers_umask_and_limits(slurm, cluster, folder):
    write_tree(folder, {"job.sbatch": "#!/bin/bash\numask; ulimit -Sn; srun sh -c 'ulimit -Sn'\n"})

    def printed(options):
        slurm("bash", "-c", f"umask 027; ulimit -Sn 321; sbatch -W -o out {options} job.sbatch")
        return slurm.output().split()

    assert printed("") == ["0027", "321", "321"]
    assert (folder / "out").stat().st_mode & 0o777 == 0o640
    assert printed("--propagate=NONE")[1] != "321"
    assert slurm("bash", "-c", "ulimit -Sn 321; srun sh -c 'ulimit -Sn'").out.split() == ["321"]


@pytest.mark.parametrize("export", ["ALL", "NONE"])
def test_callers_environment_is_in_no_file_but_the_database(start_cluster, export):
    slurm = Slurm(cluster := start_cluster())
    write_tree(cluster.folder, {"job.sbatch": "#!/bin/bash\necho ${#NOTE}\n"})
    env = {"NOTE": "made-up-note", "MUSTER_NOTE": "made-up-note"}

    slurm("sbatch", "-W", "-o", "out", f"--export={export}", "job.sbatch", env=env)

    assert slurm.output() == ("12\n" if export == "ALL" else "0\n")

    def holders():
        found = cluster.spawn("grep", "-rlF", "made-up-note", cluster.home).finish(None).out
        return {Path(path).name.removesuffix("-wal") for path in found.split()}

    eventually(
        lambda: holders() == ({"muster.db"} if export == "ALL" else set()), "the node to forget it"
    )
