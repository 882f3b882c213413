"""A job's folder follows it from attempt to attempt, with no change to its script."""

import shutil
import tarfile
from pathlib import Path

import pytest

from attempts import checkpoint_names, checkpointing, endings, wait_for_job
from faults import wait_for_attempt, wait_for_node
from harness import (
    TEST_DATA,
    Gate,
    assert_mentions,
    eventually,
    python,
    read_tree,
    shell,
    unique,
    write_tree,
)
from stored import MIB, is_stored

FIRST_RELEASE = TEST_DATA / "first-release.tar.gz"


def listed(cluster, job, *arguments):
    entries = cluster.json("ls", job, *arguments)
    return {entry["path"] for entry in entries if entry["kind"] != "DIRECTORY"}


def wait_until_saved(cluster, job, *paths):
    eventually(lambda: listed(cluster, job) >= set(paths), f"job {job} to save {paths}")


def wait_for_checkpoint_of(cluster, job, size):
    """A job's first checkpoint may be committed before its last node has joined in."""

    def has_size(shown):
        return any(checkpoint["size_bytes"] >= size for checkpoint in shown["checkpoints"])

    wait_for_job(cluster, job, has_size, "to commit every shard")


def attempts(*scripts):
    cases = "".join(f"{number})\n{script}\n;;\n" for number, script in enumerate(scripts, 1))
    return shell(f"case $MUSTER_ATTEMPT in\n{cases}esac")


def test_next_attempt_finds_files_with_their_modes_and_times_at_the_same_path(cluster, folder):
    write_tree(folder, {"settings": "shipped", "gone/inside": "code"})
    look = """
        pwd; echo "$MUSTER_OUTPUT_DIR $MUSTER_CHECKPOINT_DIR"
        stat -c '%n %a %Y' run/old.pt run/new.pt run/empty outputs/a; cat settings gone latest
    """
    first = f"""
        mkdir -p run/empty; echo 1 > run/old.pt; echo 2 > run/new.pt; echo a > outputs/a
        touch -d 2020-01-01 run/old.pt; chmod 700 run/new.pt; ln -s "$PWD/run/new.pt" latest
        echo changed > settings; rm -r gone; echo file > gone
        {look}
        exit 1
    """
    job = cluster.submit("--retries", 1, *attempts(first, look))

    assert endings(cluster.wait(job)) == ["EXITED", "COMPLETED"]
    assert cluster.logs(job) == cluster.logs(job, "--attempt", 1)
    assert_mentions(cluster.cli("why", job).out, "that attempt 1 saved")


def test_start_over_gives_each_attempt_the_snapshot_alone(cluster):
    job = cluster.submit("--start-over", "--retries", 1, *attempts("touch last.pt; exit 1", "ls"))

    cluster.wait(job)

    assert cluster.logs(job) == b"outputs\n"


def test_rerun_resumes_at_the_same_path_and_leaves_the_old_jobs_files_alone(cluster):
    old = cluster.complete(*shell("pwd; echo x >> last.pt"))

    new = int(cluster.cli("rerun", old, "--resume").out)
    cluster.wait(new)

    assert cluster.logs(new) == cluster.logs(old)
    assert [cluster.outputs(job)["last.pt"] for job in (old, new)] == ["x\n", "x\nx\n"]


def test_path_stays_without_the_right_to_mount(site):
    site.start_scheduler()
    if shutil.which("setpriv") is None or Path("/proc/self").stat().st_uid != 0:
        pytest.skip("needs root, and setpriv to drop a capability")
    node = site.add_node("plain", launcher=["setpriv", "--bounding-set", "-sys_admin"])

    job = site.submit("--retries", 1, *attempts("pwd -P; touch last.pt; exit 1", "pwd -P; ls *.pt"))
    site.wait(job)

    path = f"{node.state}/jobs/{job}/work\n"
    assert site.logs(job, "--attempt", 1).decode() == path
    assert site.logs(job).decode() == f"{path}last.pt\n"
    node.wait_until_without_tasks()
    assert list(node.state.glob("jobs/*")) == []


HALF_WRITTEN = {
    "in place, still open": "echo 2 > model.pt; exec 3> optimizer.pt; printf 2 >&3; sleep 1.5",
    "in place, between two files": "echo 2 > model.pt",
    "a new folder": "mkdir step-2; echo 2 > step-2/model.pt",
    "a zip without its end": "printf 'PK\\003\\004' > model.pt; sleep 1.5",
}


@pytest.mark.parametrize("writing", HALF_WRITTEN.values(), ids=HALF_WRITTEN)
def test_kill_in_the_middle_of_a_checkpoint_leaves_the_one_before(cluster, gate, writing):
    first = f"""
        echo 1 > model.pt; echo 1 > optimizer.pt; {gate.shell}
        echo more >> train.log; {writing}; kill -KILL $$
    """
    job = cluster.submit("--retries", 1, *attempts(first, "ls; cat *.pt *.log"))
    wait_until_saved(cluster, job, "model.pt", "optimizer.pt")
    gate.open()

    cluster.wait(job)

    assert cluster.logs(job).split() == b"model.pt optimizer.pt outputs train.log 1 1 more".split()
    assert cluster.outputs(job, "--attempt", 1) != cluster.outputs(job)


@pytest.mark.parametrize(
    "ending",
    ["sys.exit(0)", "sys.exit(130)", "signal.signal(15, signal.SIG_DFL); signal.raise_signal(15)"],
)
def test_checkpoint_of_a_handler_of_sigterm_is_saved_although_its_shell_dies(
    cluster, folder, ending
):
    script = f"""if True:
        import pathlib, signal, sys, time
        def save(*_):
            pathlib.Path("last.pt").write_text("saved")
            {ending}
        signal.signal(15, save)
        print("ready")
        time.sleep(600)
    """
    write_tree(folder, {"train.py": script})
    job = cluster.submit(*attempts("python3 train.py; echo done", "cat last.pt"))
    cluster.wait_for_log(job, b"ready")

    cluster.cli("hold", "--now", job)
    cluster.cli("release", job)
    cluster.wait(job)

    assert cluster.logs(job) == b"saved"


def test_stream_of_samples_and_a_log_hold_back_no_checkpoint(cluster):
    script = """
        mkdir samples; exec > train.txt; echo 1 > last.pt
        for n in $(seq 6000); do echo $n | tee samples/$n.png; sleep 0.05; done
    """
    job = cluster.submit(*shell(script))

    wait_until_saved(cluster, job, "last.pt", "train.txt", "samples/1.png")


def test_long_log_arrives_whole_as_it_grows(cluster, gate, tmp_path):
    end = Gate(tmp_path / "end")
    script = f"seq 300000 > a.log; {gate.shell}; echo end >> a.log; echo 1 > b.pt; {end.shell}"
    job = cluster.submit(*shell(script))
    wait_until_saved(cluster, job, "a.log")
    gate.open()
    wait_until_saved(cluster, job, "b.pt")

    log = cluster.outputs(job)["a.log"]
    end.open()

    assert log.split() == [*map(str, range(1, 300001)), "end"]


def test_attempt_that_fails_on_half_a_checkpoint_gets_one_free_try_from_the_save_before(
    cluster, gate, tmp_path
):
    second = Gate(tmp_path / "second")
    script = f"""
        if [ $MUSTER_ATTEMPT = 1 ]; then
            mkdir step-1; touch step-1/a step-1/b; {gate.shell}
            mkdir step-2; touch step-2/a; {second.shell}; kill -KILL $$
        fi
        ls "$(ls -d step-* | tail -1)/b"
    """
    job = cluster.submit("--retries", 1, *shell(script))
    wait_until_saved(cluster, job, "step-1/b")
    gate.open()
    wait_until_saved(cluster, job, "step-2/a")
    second.open()

    assert endings(cluster.wait(job)) == ["SIGNALLED", "EXITED", "COMPLETED"]
    assert cluster.logs(job) == b"step-1/b\n"
    assert_mentions(cluster.cli("why", job).out, "half a checkpoint", "uses no retry")


def test_each_node_gets_all_shards_and_its_own_version_of_a_shared_name(cluster, gate):
    # Neither may be stopped for the other's exit before it has written.
    first = f"""
        trap '' TERM; echo ready; {gate.shell}
        echo $NODE_RANK | tee shard-$NODE_RANK.pt > rng.pt; exit 75
    """
    job = cluster.submit("--nodes", 2, *attempts(first, "cat shard-* rng.pt"))
    for rank in (0, 1):
        cluster.wait_for_log(job, b"ready", "--rank", rank)
    gate.open()

    cluster.wait(job)

    assert [cluster.logs(job, "--rank", rank).split() for rank in (0, 1)] == [
        [b"0", b"1", b"0"],
        [b"0", b"1", b"1"],
    ]


def test_gang_saves_no_checkpoint_while_one_node_still_writes_its_shard(cluster, gate):
    first = f"""
        echo 1 > shard-$NODE_RANK.pt; {gate.shell}
        [ $NODE_RANK = 0 ] && echo 2 > shard-0.pt && exec sleep 600
        exec 3> shard-1.pt; sleep 3; kill -KILL $$
    """
    job = cluster.submit("--nodes", 2, "--retries", 1, *attempts(first, "cat shard-*"))
    wait_until_saved(cluster, job, "shard-0.pt", "shard-1.pt")
    gate.open()

    cluster.wait(job)

    assert cluster.logs(job, "--rank", 0) == b"1\n1\n"


@pytest.mark.parametrize("nodes", [1, 2])
def test_block_commits_when_every_rank_has_written_its_shard(cluster, gate, nodes):
    script = f"""
        import os, sys, time, muster
        rank = os.environ["RANK"]
        if last := muster.resume_from():
            sys.exit(print(*sorted(os.listdir(last)), (last / "same").read_text()))
        with muster.checkpoint() as folder:
            time.sleep(int(rank))
            (folder / f"shard-{{rank}}").write_text(rank)
            (folder / "same").write_text(rank)
        {gate.python}
        with muster.checkpoint() as folder:
            (folder / f"shard-{{rank}}").touch()
            if rank == "1":
                time.sleep(2)
                os.kill(os.getpid(), 9)
        time.sleep(600)
    """
    job = cluster.submit("--gpus", 2, "--nodes", nodes, "--ddp", "--retries", 1, *python(script))
    wait_for_checkpoint_of(cluster, job, 3)
    gate.open()

    assert checkpoint_names(cluster.wait(job)) == ["checkpoint-1"]
    assert cluster.logs(job, "--rank", 0) == b"same shard-0 shard-1 0\n"


def test_checkpoint_waits_for_a_node_that_had_a_shard_in_the_one_before(cluster, gate):
    script = f"""
        [ -n "$MUSTER_RESUME_FROM" ] && exec ls "$MUSTER_RESUME_FROM"
        shard() {{ mkdir "$dir/$1"; echo > "$dir/$1/$NODE_RANK"; }}
        shard a; commit a; {gate.shell}
        [ $NODE_RANK = 0 ] && shard b && commit b && sleep 2 && kill -KILL $$
        exec sleep 600
    """
    job = cluster.submit("--nodes", 2, "--retries", 1, *checkpointing(script))
    wait_for_checkpoint_of(cluster, job, 2)
    gate.open()

    assert checkpoint_names(cluster.wait(job)) == ["a"]
    assert cluster.logs(job, "--rank", 0) == b"0\n1\n"


def test_file_that_a_kill_has_closed_is_not_saved_during_another_ranks_grace(cluster, gate):
    first = f"""
        [ $RANK = 1 ] && trap 'sleep 2; exit' TERM && while sleep 0.1; do :; done
        echo whole > last.pt; {gate.shell}; echo torn > last.pt; kill -KILL $$
    """
    job = cluster.submit("--procs-per-node", 2, "--retries", 1, *attempts(first, "cat last.pt"))
    wait_until_saved(cluster, job, "last.pt")
    gate.open()

    cluster.wait(job)

    assert cluster.logs(job, "--rank", 0) == b"whole\n"


def test_running_jobs_files_are_listed_fetched_and_given_to_another_job(cluster, api, gate):
    job = cluster.submit(*shell(f"mkdir step-1; echo 1 > step-1/w.pt; {gate.shell}; rm -r step-1"))
    wait_until_saved(cluster, job, "step-1/w.pt")

    judge = cluster.complete("--input", f"model=job:{job}@now/step-1", "--", "cat", "model/w.pt")

    assert cluster.logs(judge) == b"1\n"
    assert cluster.outputs(job) == {"step-1/w.pt": "1\n"}
    assert api.job(job).files() == {"step-1/w.pt": 2}
    assert_mentions(cluster.cli("ls", job, "step-1").out, "step-1/w.pt", "2 B")
    assert_mentions(cluster.cli("ls", job, "absent", status=None).err, "no 'absent'")


def test_input_of_a_job_that_has_saved_nothing_is_refused(cluster, gate):
    job = cluster.submit(*shell(gate.shell))

    refused = cluster.cli("submit", "--input", f"a=job:{job}@now", "--", "true", status=None)

    assert_mentions(refused.err, "saved no files yet")


def test_what_can_be_made_again_or_is_ignored_is_left_out(cluster, folder):
    write_tree(folder, {".musterignore": "*.tmp\n", ".gitignore": "*.pt\n"})
    script = """
        mkdir -p env/lib conda/conda-meta cache node_modules __pycache__
        touch env/pyvenv.cfg env/lib/a conda/a cache/CACHEDIR.TAG node_modules/a __pycache__/a
        touch model.pt a.tmp outputs/b.tmp "$dir/step-8"
        save step-9 committed; touch "$dir/step-10"
    """
    job = cluster.complete(*checkpointing(script))

    assert listed(cluster, job) == {"model.pt", "b.tmp", "checkpoints/step-10"}
    assert_mentions(cluster.cli("why", job).out, "a.tmp", ".musterignore")


def test_link_that_worked_in_the_job_works_after_get(cluster, folder):
    script = """
        mkdir runs; echo run > runs/last.pt; echo step > "$MUSTER_CHECKPOINT_DIR/step-1"
        echo '{"checkpoint": "step-1"}' >> "$MUSTER_EVENTS"
        cd outputs; ln -s ../runs/last.pt a; ln -s "$MUSTER_CHECKPOINT_DIR/step-1" b
        ln -s ../runs c; echo own > d; ln -s d e
    """
    cluster.cli("get", cluster.complete(*shell(script)), "--to", "got")

    texts = [(folder / "got" / name).read_text() for name in ("a", "b", "c/last.pt", "e")]
    assert texts == ["run\n", "step\n", "run\n", "own\n"]
    assert (folder / "got/e").is_symlink()


def test_ended_job_keeps_only_its_last_save(cluster, gate):
    old, new = unique("old"), unique("new")
    script = f"yes {old} | head -c 1M > last.pt; {gate.shell}; echo {new} > last.pt"
    job = cluster.submit(*shell(script))
    wait_until_saved(cluster, job, "last.pt")
    assert is_stored(cluster, old)
    gate.open()
    cluster.wait(job)

    eventually(lambda: not is_stored(cluster, old), "the earlier save to go")
    assert is_stored(cluster, new)


def test_restart_on_the_same_node_fetches_no_file(site):
    site.start_scheduler()
    site.add_node("only")
    old = site.complete(*shell("head -c 1M /dev/urandom | tee last.pt | cksum; exit 1"), status=1)
    [pack] = [path for path in site.state.glob("packs/*/*") if path.stat().st_size == MIB]
    pack.unlink()

    new = int(site.cli("rerun", old, "--resume", "--", "sh", "-c", "cksum < last.pt").out)
    site.wait(new)

    assert site.logs(new) == site.logs(old)


def test_node_that_returns_late_hands_in_its_files_under_the_old_attempt(site, gate):
    site.start_scheduler(node_timeout="1s")
    late = site.add_node("late")
    job = site.submit(*attempts(f"echo up; {gate.shell}; echo old > a.pt", "echo new > a.pt"))
    site.wait_for_log(job, b"up")
    site.add_node("spare")
    late.kill_agent()
    gate.open()
    site.wait(job)

    late.start()
    late.wait_until_without_tasks()
    site.cli("gc")

    assert site.outputs(job, "--attempt", 1) == {"a.pt": "old\n"}
    assert site.outputs(job) == {"a.pt": "new\n"}


def test_job_that_had_succeeded_waits_for_its_lost_nodes_files_and_does_not_run_again(site):
    site.start_scheduler(node_timeout="5s")
    site.add_node("spare", "--label", "kind=spare")
    node = site.add_node("slow")
    job = site.submit("--only-node", "slow", "--retries", 1, *shell("truncate -s 1G big"))
    eventually(lambda: site.show(job)["state"] in ("STOPPING", "SUCCEEDED"), "the exit")
    node.kill_agent()
    wait_for_node(site, "slow", "LOST")

    node.start()

    assert endings(site.wait(job)) == ["COMPLETED"]
    assert listed(site, job) == {"big"}


def test_gang_whose_node_has_died_does_not_wait_out_the_node_timeout(site, gate):
    site.start_scheduler(node_timeout="1h")
    nodes = {name: site.add_node(name) for name in "abc"}
    job = site.submit("--nodes", 2, "--gpus", 2, *attempts(f"{gate.shell}; exit 1", "true"))
    wait_for_attempt(site, job, 1)

    nodes[site.show(job)["attempts"][0]["tasks"][1]["node"]].die()
    gate.open()

    assert endings(site.wait(job)) == ["NODE_LOST", "COMPLETED"]


def test_time_limit_of_a_running_job_can_be_raised_and_lowered(cluster):
    script = shell("echo up; sleep 11; echo past; exec sleep 600")
    element = cluster.submit("--time-limit", "10s", "--array", "0", *script) + 1
    cluster.wait_for_log(element, b"up")

    cluster.cli("change", element, "--time-limit", "1h")
    cluster.wait_for_log(element, b"past")
    scontrol = Path(cluster.cli("slurm-path").out.strip(), "scontrol")
    cluster.spawn(scontrol, "update", f"JobId={element}", "TimeLimit=+60").finish()
    assert cluster.show(element)["spec"]["time_limit"] == 7200
    cluster.cli("change", element, "--time-limit", "1s")

    assert cluster.wait(element, status=124)["spec"]["time_limit"] == 1


def test_attempt_shows_the_metrics_that_a_later_one_replaced(cluster):
    script = """
        import os, sys, muster
        first = os.environ["MUSTER_ATTEMPT"] == "1"
        for step in range(100 if first else 3):
            muster.log(loss=step, step=step)
        muster.log({f"a rather long name, number {n}": n for n in range(10_000)})
        sys.exit(first)
    """
    job = cluster.complete("--retries", 1, *python(script))

    assert len(cluster.curves(job)) == 10_001
    assert len(cluster.curves(job, "loss")["loss"]) == 3
    assert len(cluster.curves(job, "loss", "--attempt", 1)["loss"]) == 100


def test_outputs_and_checkpoints_of_the_first_release_are_fetched_and_resumed(site, folder):
    """Job 1 there wrote outputs/result and stray, committed step-2/state, and exited with 3."""
    with tarfile.open(FIRST_RELEASE) as state:
        state.extractall(site.state, filter="data")
    site.start_scheduler()
    site.add_node("new")

    site.cli("get", 1, "--checkpoint", "--to", "last")
    job = int(site.cli("rerun", 1, "--resume", "--", "sh", "-c", "cat $MUSTER_RESUME_FROM/*").out)
    site.wait(job)

    assert site.outputs(1) == {"result": "kept\n", "stray": "too\n"}
    assert read_tree(folder / "last") == {"step-2/state": "two\n"}
    assert site.logs(job) == b"two\n"
