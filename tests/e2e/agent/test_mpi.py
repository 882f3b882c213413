"""Open MPI's own mpirun, and other launchers' remote shells, inside jobs."""

import contextlib
import json
import os
import re
import subprocess

import pytest

from harness import TEST_DATA, Process, assert_mentions, eventually, shell, write_tree
from hosts import SYSTEM_PATH, Network

SCRIPT = "#!/bin/bash\n#SBATCH -N2 --ntasks-per-node=2 -o out\nmpirun ./all-reduce\n"
BATCH_AI = {
    "nodeCount": 2,
    "jobPreparation": {"commandLine": 'cp all-reduce "$AZ_BATCHAI_JOB_TEMP/prepared"'},
    "customMpiSettings": {"commandLine": '"$AZ_BATCHAI_JOB_TEMP/prepared"', "processCount": 4},
}
AZURE = """\
command: ./all-reduce
resources: {instance_count: 2}
distribution: {type: mpi, process_count_per_instance: 2}
"""
FILES = {"job.sbatch": SCRIPT, "job.json": json.dumps(BATCH_AI), "job.yml": AZURE}
WAYS = {
    "flag": ["--mpi", "--nodes", 2, "--procs-per-node", 2, "--", "mpirun", "./all-reduce"],
    "slurm": ["job.sbatch", "--snapshot"],
    "batch-ai": ["job.json"],
    "azure": ["job.yml"],
}


@pytest.fixture(scope="session")
def _compiled(launchers, tmp_path_factory):
    program = tmp_path_factory.mktemp("mpi") / "all-reduce"
    prefix = launchers.parent
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi"]
    source = TEST_DATA / "all_reduce.c"
    subprocess.run(["cc", source, "-o", program, *flags], check=True)
    return program


@pytest.fixture
def project(_compiled, folder):
    os.link(_compiled, folder / "all-reduce")
    return write_tree(folder, FILES)


@pytest.fixture
def with_mpi(launchers, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{launchers}")


@pytest.fixture(scope="module")
def alice(clients):
    """A user of a team whose two hosts have no SSH server."""
    with contextlib.closing(Network()) as network:
        hosts = [network.add_host(name) for name in ("head", "worker")]
        accounts = [host.add_account("alice", "--uid", 1234) for host in hosts]
        for host in hosts:
            host.install()
            host.root.shell(f"ln -s {clients}/apptainer /usr/local/bin; touch /etc/resolv.conf")
        started = hosts[0].root.cli("init", "--hosts", "head", "--admin", "alice")
        join, login = started.out.splitlines()
        for host, account in zip(hosts, accounts, strict=True):
            # An image that borrows the host's programs.
            account.shell("mkdir -p image/bin && ln -s /usr/bin/sh image/bin/sh")
            host.root.shell(f"{join} --cpus 4")
        accounts[0].shell(login)
        yield accounts[0]


def sums(text):
    return sorted(re.findall(r"rank \d of .*", text))


def expected(nodes, uid):
    return [f"rank {rank} of 4: sum 6 on {nodes[rank // 2]} as {uid}" for rank in range(4)]


@pytest.mark.parametrize("way", WAYS)
def test_all_reduce_runs_over_two_hosts_as_the_jobs_owner(alice, project, launchers, way):
    alice.copy_in(project)
    env = {"PATH": f"{launchers}:{SYSTEM_PATH}"}

    job = alice.complete(*WAYS[way], cwd=alice.folder / project.name, env=env)

    nodes = [task["node"] for task in alice.show(job)["attempts"][0]["tasks"]]
    assert sorted(nodes) == ["head", "worker"]
    assert sums(alice.logs(job).decode()) == expected(nodes, 1234)


@pytest.mark.parametrize("way", ["flag", "slurm"])
def test_all_reduce_runs_on_a_local_cluster(with_mpi, cluster, project, way):
    job = cluster.complete(*WAYS[way])

    nodes = [task["node"] for task in cluster.show(job)["attempts"][0]["tasks"]]
    assert sums(cluster.logs(job).decode()) == expected(nodes, os.getuid())


def test_hosts_may_have_different_numbers_of_ranks(alice, project, launchers):
    alice.copy_in(project)
    options = {"cwd": alice.folder / project.name, "env": {"PATH": f"{launchers}:{SYSTEM_PATH}"}}

    ran = alice.cli("run", *WAYS["flag"][:-1], "-np", 3, "./all-reduce", **options)

    assert [line.split(" on ")[0] for line in sums(ran.out)] == [
        f"rank {rank} of 3: sum 3" for rank in range(3)
    ]


def test_all_reduce_runs_over_two_hosts_in_a_writable_image(alice, project, launchers):
    alice.copy_in(project)
    mounts = ["/usr", "/lib", "/lib64", launchers.parents[1]]
    flags = ["--image", "/home/alice/image", *(f"--mount={path}:ro" for path in mounts)]
    script = "pdsh -S -w head,worker cp all-reduce /installed && mpirun /installed"

    job = alice.complete(
        *WAYS["flag"][:5],
        *flags,
        f"--env=PATH={launchers}:/usr/bin",
        *shell(script),
        cwd=alice.folder / project.name,
    )

    nodes = [task["node"] for task in alice.show(job)["attempts"][0]["tasks"]]
    assert sums(alice.logs(job).decode()) == expected(nodes, 1234)


def test_there_is_a_slot_for_each_gpu_and_each_rank_has_its_own_nodes(with_mpi, cluster, project):
    line = './all-reduce >/dev/null && echo "$MUSTER_SLOTS $NODE_RANK $CUDA_VISIBLE_DEVICES $SAID"'
    script = f"export SAID=passed; mpirun sh -c '{line}'"

    job = cluster.complete("--mpi", "--gpus", 4, "--ports", 1, *shell(script))

    lines = sorted(cluster.logs(job).decode().splitlines())
    assert lines == ["4 0 0,1 passed"] * 2 + ["4 1 0,1 passed"] * 2


def test_killed_rank_ends_the_job_and_is_named(with_mpi, cluster, project, tmp_path):
    job = cluster.submit("--env", "OMPI_MCA_btl_tcp_if_include=lo", *WAYS["flag"], tmp_path)
    files = [tmp_path / str(rank) for rank in range(4)]
    eventually(lambda: all(file.exists() and file.read_text() for file in files), "the ranks")
    ranks = [Process(file.read_text()) for file in files]

    ranks[3].kill()

    cluster.wait(job, status=137)
    assert_mentions(cluster.cli("why", job).out.splitlines()[0], "MPI rank 3", "SIGKILL")
    assert not any(rank.alive for rank in ranks)


def test_rank_that_fails_and_a_lack_of_slots_are_named(with_mpi, cluster):
    flags = ["--mpi", "--procs-per-node", 3, "--", "mpirun"]
    line = "sleep 0.5; test $OMPI_COMM_WORLD_RANK != 2 && exec sleep 600"
    failed = cluster.complete(*flags, "sh", "-c", line, status=1)
    crowded = cluster.complete(*flags, "-np", 4, "true", status=None)

    assert_mentions(cluster.cli("why", failed).out, "MPI rank 2 failed")
    assert_mentions(cluster.cli("why", crowded).out, "more ranks than the job has slots")


def test_srun_of_an_mpi_program_is_refused_with_the_mpirun_line(cluster, project):
    for options in ("", "--mpi=pmix"):
        write_tree(
            project, {"job.sbatch": f"#!/bin/sh\n#SBATCH -n3\nsrun {options} ./all-reduce a"}
        )
        refused = cluster.cli("run", "job.sbatch", status=1)
        assert_mentions(refused.out, "mpirun -np 3 ./all-reduce a")


def test_pdsh_and_ssh_reach_the_jobs_nodes_as_deepspeed_calls_them(cluster):
    script = """
        hosts=$(cut -d' ' -f1 "$MUSTER_HOSTFILE" | paste -sd,)
        echo in | ssh -o PasswordAuthentication=no "${hosts#*,}" 'cat; echo $NODE_RANK; exit 3'
        echo "status $?"
        pdsh -S -f 1024 -w "$hosts" export A=b ';' echo %n '$A' '$NODE_RANK' | sort
        ssh -V 2>&1 | cut -c1-7
    """

    job = cluster.complete("--mpi", "--nodes", 2, *shell(script))

    lines = cluster.logs(job).decode().splitlines()
    assert lines == ["in", "1", "status 3", "127.0.0.1: 0 b 0", "127.0.0.2: 1 b 1", "OpenSSH"]


def test_remote_command_may_leave_a_worker_and_other_users_go_to_the_real_ssh(cluster, folder):
    write_tree(folder, {"bin/ssh": '#!/bin/sh\necho real "$@"\n'})
    (folder / "bin/ssh").chmod(0o755)
    script = """
        ssh 127.0.0.2 '(until [ -e go ]; do sleep 0.05; done; touch done) >&- 2>&- &'
        ssh 127.0.0.2 'touch go; until [ -e done ]; do sleep 0.05; done'
        PATH=${PATH%%:*}:$PWD/bin; ssh git@127.0.0.2 a; ssh -p 2222 127.0.0.2 b
    """

    job = cluster.complete("--mpi", "--nodes", 2, *shell(script))

    assert cluster.logs(job) == b"real git@127.0.0.2 a\nreal -p 2222 127.0.0.2 b\n"


def test_deepspeeds_rank_gets_the_jobs_gpu_and_not_the_nodes_first(cluster, gate):
    cluster.wait_until_running(cluster.submit("--nodes", 2, "--gpus", 2, *shell(gate.shell)))
    show = "import os; print(os.environ['CUDA_VISIBLE_DEVICES'])"
    as_its_launcher = ["env", "CROSS_RANK=0", "CUDA_VISIBLE_DEVICES=0", "python", "-c", show]

    assert cluster.cli("run", "--mpi", "--gpus", 1, "--", *as_its_launcher).out == "1\n"


def test_only_the_first_mpi_rank_logs(with_mpi, cluster):
    code = "import muster, os; muster.log(rank=int(os.environ['OMPI_COMM_WORLD_RANK']), step=1)"

    job = cluster.complete("--mpi", "--procs-per-node", 3, "--", "mpirun", "python", "-c", code)

    assert cluster.curves(job) == {"rank": [(1, 0)]}


def test_remote_command_has_its_grace_when_the_job_is_stopped(cluster):
    remote = 'trap "sleep 0.5; echo saved; exit" TERM; echo ready; sleep 600 & wait'
    job = cluster.submit("--mpi", "--nodes", 2, "--", "ssh", "127.0.0.2", remote)
    cluster.wait_for_log(job, b"ready")

    cluster.cli("cancel", job)

    cluster.wait(job, status=None)
    assert cluster.logs(job).split() == [b"ready", b"saved"]


def test_missing_launcher_and_rival_options_are_named(cluster):
    missing = cluster.cli("run", "--mpi", "--nodes", 2, "--", "mpirum", status=127)
    assert_mentions(missing.out, "mpirum", "PATH")
    assert_mentions(cluster.cli("submit", "--mpi", "--ddp", "--", "a", status=2).err, "--ddp")
