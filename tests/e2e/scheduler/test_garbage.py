"""Retention and `muster gc`: what goes, and what is never taken."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from attempts import checkpointing, wait_for_checkpoint
from harness import assert_mentions, eventually, read_tree, report, shell, write_tree
from stored import MIB, add_files, is_stored, noise, through


@pytest.fixture
def own(start_cluster):
    """A cluster whose garbage is the test's alone."""
    return start_cluster("--cpus", 4)


def collect(cluster, *flags):
    return cluster.json("gc", "--recent", *flags)


def expire_ended_jobs(cluster, *flags):
    """Collects until a job that ended after all the others has lost its files."""
    mark = noise(20)
    cluster.complete(*shell(f"printf {mark} > outputs/mark"))
    assert is_stored(cluster, mark)
    eventually(
        lambda: collect(cluster, *flags) and not is_stored(cluster, mark), "the jobs to expire"
    )


def forget_cache(cluster):
    """So that the next job proves what the scheduler has."""
    cluster.agent().kill()
    (cluster.home / "local/node-1/cache").rename(cluster.home / noise(8))
    cluster.up()


def test_removed_version_is_freed_but_not_what_others_share_with_it(own, folder):
    alone, shared, foreign = noise(MIB), noise(MIB), noise(MIB)
    add_files(own, {"alone": alone, "shared": shared, "foreign": foreign}, "birds")
    add_files(own, {"shared": shared}, "birds")
    add_files(own, {"file": foreign}, "bees")
    assert collect(own)["freed_bytes"] == 0

    own.cli("data", "remove", "birds@1")

    assert collect(own)["freed_bytes"] // MIB == 1
    assert not is_stored(own, alone)
    own.cli("data", "get", "birds")
    own.cli("data", "get", "bees")
    assert read_tree(folder) == {"birds/shared": shared, "bees/file": foreign}


def test_dry_run_only_counts_and_the_last_days_uploads_are_spared(own):
    content = noise(MIB)
    own.cli("data", "remove", add_files(own, {"file": content}))

    sparing, counted = own.json("gc"), collect(own, "--dry-run")

    assert (sparing["freed_bytes"], sparing["spared_bytes"] // MIB) == (0, 1)
    said = own.cli("gc")
    assert_mentions(said.out + said.err, "--recent")
    assert is_stored(own, content)
    assert collect(own)["freed_bytes"] == counted["freed_bytes"] == sparing["spared_bytes"]
    assert collect(own)["freed_bytes"] == 0


def test_folder_whose_files_were_collected_is_uploaded_anew(own, tmp_path):
    source = write_tree(tmp_path / "source", {"file": noise(100)})
    own.cli("data", "add", "birds", source)
    own.cli("data", "remove", "birds")
    assert collect(own)["freed_bytes"] >= 100

    own.cli("data", "add", "birds", source)

    ran = own.cli("run", "--input", "d=birds", "--", "cat", "d/file")
    assert ran.out == (source / "file").read_text()


def test_collection_does_not_break_an_upload_that_is_under_way(site, tmp_path, folder):
    site.start_scheduler()
    old = {f"old/{n}": noise(1000) for n in range(10)}
    site.cli("data", "remove", add_files(site, old))
    files = old | {f"new/{n}": noise(MIB) for n in range(16)}
    link = site.link()
    link.cut_after(8 * MIB)
    source = write_tree(tmp_path / "source", files)
    adding = site.start("data", "add", "birds", source, env=through(link, site))
    link.wait_until_cut()

    assert site.json("gc")["freed_bytes"] == 0
    # Only the old folder's list goes, since the upload counts on its files.
    assert collect(site)["freed_bytes"] < 10 * 1000
    assert all(is_stored(site, content) for content in old.values())

    link.heal()
    assert adding.finish().out == "birds@1\n"
    site.cli("data", "get", "birds")
    assert read_tree(folder / "birds") == files


def test_small_file_is_wiped_from_a_pack_whose_other_files_stay(own, folder):
    dropped, kept = noise(100), noise(100)
    add_files(own, {"dropped": dropped, "kept": kept}, "birds")
    add_files(own, {"kept": kept}, "birds")
    own.cli("data", "remove", "birds@1")

    collect(own)

    assert not is_stored(own, dropped)
    own.scheduler().kill()
    own.up()
    own.cli("data", "get", "birds")
    assert read_tree(folder) == {"birds/kept": kept}


def test_running_job_does_not_keep_garbage_that_came_after_its_start(own, gate):
    job = own.submit(*shell(gate.shell))
    own.wait_until_running(job)
    content = noise(MIB)
    own.cli("data", "remove", add_files(own, {"file": content}), "--purge")

    assert collect(own)["freed_bytes"] // MIB == 1

    assert not is_stored(own, content)
    assert own.show(job)["state"] == "RUNNING"


def test_collections_in_a_loop_break_no_submission_and_lose_no_result(own, folder):
    over = threading.Event()

    def collect_until_over():
        freed = 0
        while not over.is_set():
            freed += collect(own)["freed_bytes"]
        return freed

    script = checkpointing('cp small outputs/result; save model "$(cat small)"; wc -c < large')
    smalls = {}
    with ThreadPoolExecutor(1) as thread:
        collecting = thread.submit(collect_until_over)
        try:
            for _ in range(12):
                files = {"small": noise(100), "large": noise(MIB)}
                # So the submission finds its files stored, but about to be collected.
                own.cli("data", "remove", add_files(own, files | {"junk": noise(100)}), "--purge")
                write_tree(folder, files)
                smalls[own.submit(*script)] = files["small"]
            own.cli("wait", *smalls)
        finally:
            over.set()

    assert collecting.result() > 0
    for job, small in smalls.items():
        assert (len(own.show(job)["attempts"]), int(own.logs(job))) == (1, MIB)
        assert own.outputs(job) == {"result": small}
        assert own.outputs(job, "--checkpoint") == {"model": small}
        assert own.outputs(job, "--code")["small"] == small


def test_ended_job_keeps_all_its_files_by_default_even_of_a_removed_data_set(own, folder):
    (folder / "code").write_text("code\n")
    dataset = add_files(own, {"file": "input\n"})
    script = checkpointing("cat code data/file; save model weights; echo made > outputs/result")
    job = own.complete("--input", f"data={dataset}", *script)
    own.cli("data", "remove", dataset)
    (folder / "code").unlink()

    assert collect(own)["expired_jobs"] == 0

    forget_cache(own)
    assert own.outputs(job) == {"result": "made\n"}
    assert own.outputs(job, "--checkpoint") == {"model": "weights"}
    assert own.cli("rerun", job, "-f").stdout == own.logs(job) == b"code\ninput\n"


def test_purged_data_set_is_kept_only_by_jobs_that_have_not_ended(own):
    content = noise(100)
    add_files(own, {"file": content}, "birds")
    job = ("--input", "data=birds", "--", "cat", "data/file")
    ended, waiting = own.complete(*job), own.submit("--hold", *job)

    own.cli("data", "remove", "birds", "--purge")
    collect(own)

    forget_cache(own)
    own.cli("release", waiting)
    own.wait(waiting)
    assert own.logs(waiting).decode() == content
    collect(own)
    assert not is_stored(own, content)
    assert own.logs(ended).decode() == content
    refused = own.cli("rerun", ended, status=None)
    assert (refused.status != 0, refused.out) == (True, "")
    assert_mentions(refused.err, "birds")


def test_expired_job_loses_its_files_and_keeps_its_record_parameters_and_metrics(
    start_cluster, tmp_path, folder
):
    (tmp_path / "scheduler.yaml").write_text("retention: 1s\n")
    cluster = start_cluster("--config", tmp_path / "scheduler.yaml")
    code, given, output, weights, kept = (noise(40) for _ in range(5))
    write_tree(tmp_path, {"work/code": code, "given/file": given})
    add_files(cluster, {"file": kept}, "birds")
    script = f"""
        echo 'my secret line'; printf {output} > outputs/result; save model {weights}
        {report(step=3, metrics={"loss": 0.5}, params={"depth": 4})}
    """
    inputs = ("--input", "a=../given", "--input", "b=birds")
    job = cluster.complete("--param", "lr=0.1", *inputs, *checkpointing(script))
    (folder / "code").unlink()

    expire_ended_jobs(cluster)

    traces = [text.encode() for text in (code, given, output, weights, "my secret line")]
    stored = [path for path in cluster.home.glob("local/scheduler/*/**/*") if path.is_file()]
    assert [path for path in stored if any(t in path.read_bytes() for t in traces)] == []
    assert is_stored(cluster, kept)
    cluster.scheduler().kill()
    cluster.up()
    assert cluster.show(job)["state"] == "SUCCEEDED"
    assert cluster.curves(job) == {"loss": [(3, 0.5)]}
    assert cluster.params(job) == {"lr": 0.1, "depth": 4}
    for line in (
        ("get", job),
        ("get", job, "--code"),
        ("get", job, "--checkpoint"),
        ("logs", job),
        ("rerun", job),
        ("submit", "--input", f"d=job:{job}", "--", "true"),
    ):
        refused = cluster.cli(*line, status=None)
        assert (refused.status != 0, refused.out) == (True, ""), line
        assert_mentions(refused.err, "expired")


def test_older_than_takes_only_older_jobs_and_its_dry_run_none(own):
    job = own.complete(*shell("echo line; echo made > outputs/result"))

    assert collect(own, "--older-than", "90d")["expired_jobs"] == 0
    eventually(
        lambda: collect(own, "--older-than", "1s", "--dry-run")["expired_jobs"] == 1,
        "the job to be old enough",
    )

    assert (own.outputs(job), own.logs(job)) == ({"result": "made\n"}, b"line\n")
    assert collect(own, "--older-than", "1s")["expired_jobs"] == 1
    assert collect(own, "--older-than", "1s")["expired_jobs"] == 0


def test_jobs_that_have_not_ended_keep_all_that_they_start_from(own, folder, tmp_path):
    maker = own.complete(*checkpointing("echo output > outputs/file; save model checkpoint"))
    write_tree(tmp_path, {"work/code": "code\n", "given/file": "folder\n"})
    dataset = add_files(own, {"file": "dataset\n"})
    inputs = ("--input", "a=../given", "--input", f"b={dataset}", "--input", f"c=job:{maker}")
    waiting = own.submit("--hold", "--array", "1-2", *inputs, *shell("cat code ?/file"))
    resume = shell('cat "$MUSTER_RESUME_FROM"')
    resuming = int(own.cli("rerun", maker, "--resume", "--hold", *resume).out)
    (folder / "code").unlink()
    own.cli("data", "remove", dataset)

    expire_ended_jobs(own, "--older-than", "1s")

    forget_cache(own)
    own.cli("release", waiting, resuming)
    own.cli("wait", waiting, resuming)
    assert own.logs(waiting).decode().split() == ["code", "folder", "dataset", "output"] * 2
    assert own.logs(resuming) == b"checkpoint"


def test_running_job_outlasts_the_retention_with_all_its_files(own, folder, gate):
    (folder / "code").write_text("code\n")
    job = own.submit(*checkpointing(f"echo early; save model weights; {gate.shell}"))
    wait_for_checkpoint(own, job, "model")
    own.complete("--", "true")

    eventually(lambda: collect(own, "--older-than", "1s")["expired_jobs"], "a later job to expire")

    gate.open()
    own.wait(job)
    assert own.logs(job) == b"early\n"
    assert own.outputs(job, "--checkpoint") == {"model": "weights"}
    assert own.outputs(job, "--code") == {"code": "code\n"}


def test_ended_trial_does_not_expire_before_its_sweep(own, folder, gate):
    script = f"""
        [ $MUSTER_PARAM_N = 1 ] || exit 1
        {gate.shell}; echo best > outputs/model; {report(metrics={"score": 1})}
    """
    keys = "command: sh trial\nmaximize: score\nmax_concurrent: 1\nparameters: {n: [1, 2]}"
    write_tree(folder, {"trial": script, "sweep.yaml": keys})
    sweep = int(own.cli("sweep", "sweep.yaml").out)
    own.cli("hold", sweep + 2)
    gate.open()
    own.wait(sweep + 1)

    expire_ended_jobs(own, "--older-than", "1s")

    own.cli("release", sweep + 2)
    own.wait(sweep)
    assert own.outputs(sweep) == {"model": "best\n"}


def test_backup_has_the_data_sets_and_works_after_a_collection(own, tmp_path, folder):
    add_files(own, {"file": "kept"}, "birds")
    own.cli("data", "remove", add_files(own, {"file": "dropped"}))
    expire_ended_jobs(own, "--older-than", "1s")

    own.cli("backup", tmp_path / "backup")
    own.cli("down")
    own.cli("restore", tmp_path / "backup")
    own.up()

    own.cli("data", "get", "birds")
    assert read_tree(folder) == {"birds/file": "kept"}
