"""--image and --conda, with real Apptainer, conda and pip, on images and packages made here."""

import os
import re
import shutil
import tempfile
from datetime import UTC, datetime, timedelta

import pytest

import muster
from harness import Process, assert_mentions, eventually, report, shell, unique, write_tree
from packages import make_channel, make_image, make_wheel, project_files
from registry import Registry


@pytest.fixture
def image(tmp_path):
    return make_image(tmp_path / "image.tar")


@pytest.fixture
def node_settings(clients, tmp_path, gate):
    """Variables for an agent that has Apptainer, and only the test's own packages to install.

    Installing the conda package `slow` leaves its pid in slow.pid, and waits at the gate.
    """
    # Its Python is a virtual environment of the clients' one, and so borrows that one's pip.
    launcher = f'#!/bin/bash\nexec -a "$0" {clients}/python "$@"\n'
    make_channel(
        tmp_path / "channel",
        {
            ("python", "3.12.0"): {
                "bin/python": launcher,
                "pyvenv.cfg": f"home = {clients}\ninclude-system-site-packages = true\n",
            },
            ("pip", "25.0"): {"share/pip": ""},
            ("chirp", "1.0"): {
                "bin/chirp": '#!/bin/sh\necho "chirp $ACTIVATED $DECLARED"\n',
                "etc/conda/activate.d/chirp.sh": "echo noise\nexport ACTIVATED=activated\n",
            },
            ("slow", "1.0"): {
                "bin/.slow-post-link.sh": f"echo $$ > {tmp_path}/slow.pid\n{gate.shell}\n"
            },
        },
    )
    make_wheel(tmp_path / "wheels")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/apptainer").symlink_to(clients / "apptainer")
    return {
        "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}",
        "CONDA_CHANNELS": (tmp_path / "channel").as_uri(),
        "CONDA_PKGS_DIRS": str(tmp_path / "packages"),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path / "wheels"),
    }


@pytest.fixture
def node(start_cluster, node_settings):
    return start_cluster("--nodes", 1, "--fake-gpus", 1, "--cpus", 8, env=node_settings)


@pytest.fixture
def conda_flags(folder, tmp_path):
    """Writes an environment.yml with these dependencies, and returns the flags that name it."""

    def write(*dependencies):
        lines = ["name: birds", f"channels: ['{(tmp_path / 'channel').as_uri()}', nodefaults]"]
        lines += ["variables: {DECLARED: declared}", "dependencies:"]
        lines += [f"  - {dependency}" for dependency in dependencies]
        (folder / "environment.yml").write_text("\n".join(lines) + "\n")
        return ["--conda", "environment.yml"]

    return write


def task_of(cluster, job):
    return cluster.show(job)["attempts"][-1]["tasks"][0]


def did_the_work(cluster, job):
    return any("does once" in note for note in task_of(cluster, job).get("notes", []))


def await_slow_install(tmp_path):
    pid_file = tmp_path / "slow.pid"
    return Process(eventually(lambda: pid_file.exists() and pid_file.read_text(), "the install"))


def test_a_job_in_an_image_has_its_tmpdir_wherever_that_is(start_cluster, node_settings, image):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as parent:
        node = start_cluster(env={**node_settings, "TMPDIR": parent})
        script = "echo $TMPDIR > $TMPDIR/name; cat $TMPDIR/name"

        assert node.cli("run", "--image", image, *shell(script)).out.startswith(parent)


def test_an_apptainer_that_cannot_start_a_container_is_not_offered(start_cluster, tmp_path):
    refusal = "#!/bin/sh\necho 'ERROR: Failed to create user namespace' >&2; exit 255\n"
    tools = write_tree(tmp_path / "tools", {"apptainer": refusal})
    (tools / "apptainer").chmod(0o755)
    cluster = start_cluster(env={"PATH": f"{tools}:{os.environ['PATH']}"})

    assert "apptainer" not in cluster.nodes()["node-1"]["runtimes"]
    checks = cluster.json("doctor", "--no-all-reduce", status=None)
    [check] = [check for check in checks if check["check"] == "images"]
    assert check["result"] == "warning"
    assert_mentions(check["finding"], "Failed to create user namespace", tools)


def test_a_job_runs_in_its_image_with_its_files_and_variables(node, image, folder, tmp_path):
    write_tree(folder, {"code.txt": "code\n"})
    data = write_tree(tmp_path / "data", {"a.txt": "data\n"})
    words = "$(id) `id` 'a' \"b\""
    script = f"""
        greet; id -u; cat code.txt birds/a.txt "$MUSTER_INPUT_BIRDS/a.txt"
        echo "$KEPT $WORDS $CUDA_VISIBLE_DEVICES ${{PYTHONPATH%%:*}}"
        (echo spoilt > birds/a.txt) 2>/dev/null || echo read-only
        echo result > outputs/result.txt
        {report(step=1, metrics={"loss": 0.5})}
    """
    flags = ["--image", image, "--gpus", 1, "--input", f"birds={data}", "--env", f"WORDS={words}"]
    job = node.complete(*flags, *shell(script))

    assert node.logs(job).decode().splitlines() == [
        "hello from the image",
        str(os.getuid()),
        "code",
        "data",
        "data",
        f"image {words} 0 /app",
        "read-only",
    ]
    assert node.outputs(job) == {"result.txt": "result\n"}
    assert node.curves(job)["loss"] == [(1, 0.5)]


def test_a_jobs_processes_share_what_it_writes_to_its_image_and_the_next_job_lacks_it(node, image):
    script = """
        echo "$RANK" > "/opt/tools/$RANK"
        until [ -e /opt/tools/0 ] && [ -e /opt/tools/1 ] && [ -e /visitor ]; do sleep 0.05; done
    """
    job = node.submit("--image", image, "--procs-per-node", 2, *shell(script))
    node.wait_until_running(job)

    node.cli("exec", job, *shell("echo > /visitor"), status=None)

    node.wait(job)
    assert (
        node.cli("run", "--image", image, *shell("echo /opt/tools/*")).out == "/opt/tools/greet\n"
    )


def test_mounts_show_the_nodes_folders_in_the_image(node, image, tmp_path):
    data = write_tree(tmp_path / "a, b", {"a": "owl\n"})
    mounts = ["--mount", f"{data}:/data:ro", "--mount", f"{data}:/results"]
    script = "cat /data/a > /results/b; (echo > /data/c) 2>&- || echo read-only"

    assert node.cli("run", "--image", image, *mounts, *shell(script)).out == "read-only\n"

    assert (data / "b").read_text() == "owl\n"
    absent = node.cli("run", "--image", image, "--mount", "/absent", "--", "greet", status=125)
    assert_mentions(absent.err, "/absent", "mount")
    for flags, words in [(["--image", image, "--mount", "a:b"], "absolute"), (mounts, "--image")]:
        assert_mentions(node.cli("submit", *flags, "--", "greet", status=2).err, words)


@pytest.mark.parametrize("where", ["sbatch", "srun"])
def test_slurm_scripts_steps_run_in_a_container(
    start_cluster, node_settings, image, folder, tmp_path, where
):
    cluster = start_cluster("--nodes", 2, "--cpus", 4, env=node_settings)
    data = write_tree(tmp_path / "data", {"a": "owl"})
    options = {"sbatch": "", "srun": ""}
    options[where] = (
        f"--container-image={image} --container-mounts={data}:/data:ro --container-workdir=/data"
    )
    task = "echo $SLURM_PROCID $(greet) $(cat a) $KEPT"
    script = f"#!/bin/sh\n#SBATCH -N2 {options['sbatch']}\nsrun {options['srun']} sh -c '{task}'\n"
    write_tree(folder, {"job.sbatch": script})

    lines = sorted(cluster.cli("run", "job.sbatch").out.splitlines())

    assert lines == [f"[0] {rank} hello from the image owl image" for rank in range(2)]


def test_remote_shell_of_an_mpi_job_stays_in_the_image(start_cluster, node_settings, image):
    cluster = start_cluster("--nodes", 2, "--cpus", 4, env=node_settings)
    script = "ssh 127.0.0.2 'echo $NODE_RANK > /rank'; ssh 127.0.0.2 'greet; cat /rank'"

    job = cluster.complete("--mpi", "--nodes", 2, "--image", image, *shell(script))

    assert cluster.logs(job) == b"hello from the image\n1\n"


def test_an_image_is_pulled_once_until_its_file_changes(node, image, tmp_path):
    jobs = [node.submit("--image", image, "--", "greet") for _ in range(3)]
    node.cli("wait", *jobs)
    assert sum(did_the_work(node, job) for job in jobs) == 1
    [digest] = {task_of(node, job)["image_digest"] for job in jobs}
    assert re.fullmatch("sha256:[0-9a-f]{64}", digest)

    make_image(tmp_path / "image.tar", "welcome")
    job = node.complete("--image", image, "--", "greet")
    assert node.logs(job) == b"welcome from the image\n"
    assert task_of(node, job)["image_digest"] != digest


def test_statuses_guests_and_sigterm_pass_through_an_image(node, image):
    node.complete("--image", image, *shell("exit 3"), status=3)
    node.complete("--image", image, *shell("kill -9 $$"), status=137)
    node.complete("--image", image, "--", "no-such-command", status=127)

    script = """
        trap 'echo term; stop=1' TERM
        echo ready
        while [ -z "$stop" ]; do sleep 0.05; done 2>/dev/null
        sleep 0.3; echo saved
    """
    job = node.submit("--image", image, *shell(script))
    node.wait_for_log(job, b"ready")
    assert node.cli("exec", job, "--", "greet").out == "hello from the image\n"
    node.cli("cancel", job)
    node.wait(job, status=143)
    assert node.logs(job).split() == [b"ready", b"term", b"saved"]


def test_an_unusable_image_fails_the_job_and_not_the_node(node, tmp_path):
    (tmp_path / "broken.tar").write_text("not an archive")
    for reference, words in [
        (f"docker-archive:{tmp_path}/broken.tar", ["pulling the image", "FATAL"]),
        (f"{tmp_path}/absent.sif", ["has no image"]),
        ("relative.sif", ["full path"]),
    ]:
        shown = node.show(node.complete("--image", reference, "--", "true", status=125))
        assert_mentions(shown["reason"], *words)
        assert len(shown["attempts"]) == 1
    node.complete("--", "true")


def test_an_environment_is_built_once_and_activated(node, conda_flags, folder):
    flags = conda_flags("chirp", "python", "pip", "pip: [birdsong]")
    command = shell("chirp; python -m birdsong")
    first = node.cli("run", *flags, *command)
    assert first.out == "chirp activated declared\ntweet\n"
    assert first.err.count("does once") == 1

    file = folder / "environment.yml"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    again = node.cli("run", *flags, *command)
    assert again.out == first.out
    assert "building" not in again.err


def test_requirements_are_installed_and_a_failure_is_the_reason(node, folder):
    write_tree(folder, {"requirements.txt": "birdsong==1.0\n", "wrong.txt": "birdsong==2.0\n"})
    ran = node.cli("run", "--conda", "requirements.txt", "--", "python", "-m", "birdsong")
    assert ran.out == "tweet\n"

    shown = node.show(node.complete("--conda", "wrong.txt", "--", "true", status=125))
    assert_mentions(shown["reason"], "wrong.txt", "No matching distribution", "birdsong==2.0")
    assert len(shown["attempts"]) == 1


def test_an_environment_works_inside_an_image(node, image, conda_flags):
    ran = node.cli("run", "--image", image, *conda_flags("chirp"), *shell("greet; chirp"))
    assert ran.out == "hello from the image\nchirp activated declared\n"


def test_a_build_shows_its_progress_and_stops_with_its_job(node, conda_flags, tmp_path):
    run = node.start("run", *conda_flags("slow"), "--", "true")
    installer = await_slow_install(tmp_path)
    eventually(lambda: re.search(r"after \d+s", run.err), "a note of progress")
    [job] = node.job_ids()
    assert node.show(job)["state"] == "STARTING"

    node.cli("cancel", job)
    run.finish(143)
    assert not installer.alive


def test_a_build_starts_afresh_after_its_agent_was_killed(
    node, node_settings, conda_flags, tmp_path, gate
):
    job = node.submit(*conda_flags("slow", "chirp"), "--", "chirp")
    orphan = await_slow_install(tmp_path)
    node.agent().kill()
    node.up(env=node_settings)
    orphan.wait()
    gate.open()

    node.wait(job)
    assert node.logs(job) == b"chirp activated declared\n"


def test_a_rerun_has_its_jobs_packages_on_any_node(
    start_cluster, node_settings, conda_flags, tmp_path
):
    cluster = start_cluster("--nodes", 2, env=node_settings)
    one, other = cluster.nodes()
    flags = conda_flags("chirp")
    first = cluster.complete(*flags, "--only-node", one, "--", "chirp")
    shutil.rmtree(tmp_path / "channel")
    shutil.rmtree(tmp_path / "packages")
    programs = {"1.0": "#!/bin/sh\necho pinned\n", "2.0": "#!/bin/sh\necho newer\n"}
    make_channel(
        tmp_path / "channel", {("chirp", v): {"bin/chirp": t} for v, t in programs.items()}
    )

    assert cluster.cli("run", *flags, "--only-node", other, "--", "chirp").out == "newer\n"
    assert cluster.cli("rerun", first, "--only-node", other, "-f").out == "pinned\n"
    both = cluster.cli("run", *flags, "--nodes", 2, *shell("ls $CONDA_PREFIX/conda-meta/*.json"))
    assert len(set(re.findall(r"chirp-(\S+)", both.out))) == 1


def test_a_tag_is_resolved_for_each_job_and_kept_by_its_reruns(
    start_cluster, node_settings, tmp_path
):
    cluster = start_cluster("--nodes", 2, env=node_settings)
    one, other = cluster.nodes()
    with Registry() as registry:
        flags = ("--image", registry.push(make_image(tmp_path / "old.tar", "old")))
        first = cluster.complete(*flags, "--only-node", one, "--", "greet")
        registry.push(make_image(tmp_path / "new.tar", "new"))

        again = cluster.cli("rerun", first, "--only-node", other, "-f")
        both = cluster.cli("run", *flags, "--nodes", 2, "--", "greet")

    assert again.out == "old from the image\n"
    assert both.out.count("new from the image") == 2


def test_python_takes_the_keywords_of_the_command_line(api, cluster, folder):
    write_tree(folder, {"part/a.txt": "a\n"})
    job = api.submit("cat a.txt", code="part", only_node="node-2", exclusive=True, ports=2)
    cluster.wait(job.id)
    assert cluster.logs(job.id) == b"a\n"
    assert task_of(cluster, job.id)["node"] == "node-2"

    later = datetime.now(UTC) + timedelta(hours=1)
    for begin in ("1h", later, later.isoformat()):
        assert cluster.show(api.submit("true", begin=begin).id)["state"] == "QUEUED"
    for options in ({"begin": "soon"}, {"conda": "absent.yml"}):
        with pytest.raises(muster.InvalidRequestError, match=next(iter(options))):
            api.submit("true", **options)


def test_requirements_name_other_files_and_the_project_itself(node, folder):
    write_tree(
        folder,
        {
            "requirements/train.txt": "-r base.txt  # shared\r\n-e .\r\n",
            "requirements/base.txt": "birdsong\n",
            **project_files("old"),
        },
    )
    line = ("--conda", "requirements/train.txt", *shell("python -m birdsong; cd /; sing"))
    first = node.complete(*line)
    write_tree(folder, project_files("new"))
    second = node.complete(*line)
    (folder / "requirements/base.txt").write_text("# nothing\n")
    third = node.complete(*line)

    assert [node.logs(job) for job in (first, second)] == [b"tweet\nold\n", b"tweet\nnew\n"]
    assert b"No module named birdsong" in node.logs(third)
    assert [did_the_work(node, job) for job in (first, second, third)] == [True, False, True]


def test_the_pip_section_of_an_environment_file_names_the_project_too(node, folder, conda_flags):
    write_tree(folder, {"more.txt": "birdsong\n", **project_files("song")})
    flags = conda_flags("python", "pip", "pip:\n    - -r more.txt\n    - -e .")

    assert node.cli("run", *flags, *shell("python -m birdsong; sing")).out == "tweet\nsong\n"


def test_caches_last_from_job_to_job_also_in_an_image(node, image):
    name = unique("kernel")
    node.complete(*shell(f"mkdir -p $TRITON_CACHE_DIR; echo built > $TRITON_CACHE_DIR/{name}"))
    look = f"cat $TRITON_CACHE_DIR/{name}; echo more >> $TRITON_CACHE_DIR/{name}; echo $HF_HOME."

    assert node.cli("run", "--image", image, *shell(look)).out == "built\n.\n"
    assert node.cli("run", "--env", "HF_HOME=/x", "--image", image, *shell(look)).out == (
        "built\nmore\n/x.\n"
    )


def test_ssh_enters_a_jobs_image(node, image, gate):
    job = node.submit("--image", image, *shell(gate.shell))

    assert node.cli("ssh", job, "--", "greet").out == "hello from the image\n"
