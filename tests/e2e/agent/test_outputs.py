"""The files that a job leaves, and `muster get`."""

import os

import pytest

from harness import assert_mentions, read_tree, shell, write_tree


@pytest.fixture
def fetched(tmp_path):
    """Where outputs are downloaded to. It does not exist yet."""
    return tmp_path / "fetched"


@pytest.mark.parametrize("status", [0, 1])
def test_outputs_are_kept_whether_the_job_succeeds_or_fails(cluster, fetched, status):
    script = f"""
        mkdir outputs/plots
        printf weights > "$MUSTER_OUTPUT_DIR/model.pt"
        printf curve > 'outputs/plots/loss curve.svg'
        exit {status}
    """
    job = cluster.submit(*shell(script))
    cluster.wait(job, status)

    cluster.cli("get", job, "--to", fetched)

    assert read_tree(fetched) == {"model.pt": "weights", "plots/loss curve.svg": "curve"}


def test_outputs_of_a_cancelled_job_are_kept(cluster, fetched, gate):
    job = cluster.submit(*shell(f"printf half > outputs/model.pt; echo saved; {gate.shell}"))
    cluster.wait_for_log(job, b"saved")
    cluster.cli("cancel", job)
    cluster.wait(job, status=143)

    cluster.cli("get", job, "--to", fetched)

    assert read_tree(fetched) == {"model.pt": "half"}


def test_other_files_that_the_job_made_are_kept_but_not_its_code_or_inputs(
    cluster, folder, fetched, tmp_path
):
    write_tree(folder, {"train.py": "code"})
    data = write_tree(tmp_path / "data", {"digits": "input"})
    script = "mkdir runs; printf a > runs/last.ckpt; printf b > outputs/report"
    job = cluster.submit("--input", f"data={data}", *shell(script))
    cluster.wait(job)

    cluster.cli("get", job, "--to", fetched)

    assert read_tree(fetched) == {"runs/last.ckpt": "a", "report": "b"}


def test_large_file_and_many_small_ones_outside_outputs_are_kept(cluster):
    job = cluster.complete(*shell("truncate -s 1100M last.pt; seq 10001 | xargs touch"))

    sizes = {entry["path"]: entry["size_bytes"] for entry in cluster.json("ls", job)}

    assert (len(sizes), sizes["last.pt"]) == (10_002, 1100 << 20)


def test_nodes_that_disagree_about_a_path_both_keep_their_file(cluster, fetched):
    script = """
        printf same > outputs/config
        printf $NODE_RANK > outputs/log
        printf shard > outputs/shard-$NODE_RANK
    """
    job = cluster.submit("--nodes", 2, *shell(script))
    second_node = cluster.wait(job)["attempts"][0]["tasks"][1]["node"]

    cluster.cli("get", job, "--to", fetched)

    assert read_tree(fetched) == {
        "config": "same",
        "log": "0",
        f"{second_node}/log": "1",
        "shard-0": "shard",
        "shard-1": "shard",
    }


def test_large_output_keeps_its_bytes_and_its_mode(cluster, folder, fetched):
    content = os.urandom(9 << 20)
    (folder / "source").write_bytes(content)
    job = cluster.submit(*shell("cp source outputs/program; chmod 755 outputs/program"))
    cluster.wait(job)

    cluster.cli("get", job, "--to", fetched)

    assert (fetched / "program").read_bytes() == content
    assert (fetched / "program").stat().st_mode & 0o777 == 0o755


def test_get_with_a_path_fetches_only_that_file_or_folder(cluster, fetched):
    job = cluster.submit(*shell("cd outputs; mkdir plots; touch plots/a plots/b plots.txt model"))
    cluster.wait(job)

    cluster.cli("get", job, "plots", "--to", fetched / "folder")
    cluster.cli("get", job, "model", "--to", fetched / "file")

    assert set(read_tree(fetched)) == {"folder/plots/a", "folder/plots/b", "file/model"}
    assert_mentions(cluster.cli("get", job, "absent", "--to", fetched, status=1).err, "absent")


def test_get_before_the_end_says_that_the_job_still_runs(cluster, fetched, gate):
    job = cluster.submit(*shell(gate.shell))
    cluster.wait_until_running(job)

    assert_mentions(cluster.cli("get", job, "--to", fetched, status=1).err, job, "ended")


def test_output_that_links_outside_is_kept_as_a_link_and_never_read(cluster, fetched, tmp_path):
    outside = write_tree(tmp_path / "outside", {"secret": "not for jobs"})
    job = cluster.submit(
        *shell(f"ln -s {outside}/secret outputs/file; ln -s {outside} outputs/dir")
    )
    cluster.wait(job)

    cluster.cli("get", job, "--to", fetched)

    assert {path.name: path.readlink() for path in fetched.iterdir()} == {
        "file": outside / "secret",
        "dir": outside,
    }


def test_output_folder_replaced_by_a_link_is_not_followed(cluster, fetched, tmp_path):
    outside = write_tree(tmp_path / "outside", {"secret": "not for jobs"})
    job = cluster.submit(*shell(f"rmdir outputs; ln -s {outside} outputs; printf x > made"))
    cluster.wait(job)

    cluster.cli("get", job, "--to", fetched)

    assert read_tree(fetched) == {"made": "x"}
    assert read_tree(outside) == {"secret": "not for jobs"}


def test_get_does_not_write_through_links_that_an_earlier_get_left(cluster, fetched, tmp_path):
    outside = write_tree(tmp_path / "outside", {"precious": "untouched"})
    links = f"ln -s {outside} outputs/dir; ln -s {outside}/precious outputs/file"
    files = "cd outputs; mkdir dir; echo changed | tee file dir/precious dir/new"
    linker, writer = cluster.submit(*shell(links)), cluster.submit(*shell(files))
    cluster.cli("wait", linker, writer)

    cluster.cli("get", linker, "--to", fetched)
    cluster.cli("get", writer, "--to", fetched, status=None)

    assert read_tree(outside) == {"precious": "untouched"}


def test_a_file_on_one_node_and_a_folder_on_another_are_both_kept(cluster, fetched):
    script = "if [ $NODE_RANK = 0 ]; then mkdir logs; printf a > logs/x; else printf b > logs; fi"
    job = cluster.submit("--nodes", 2, *shell(script))
    second_node = cluster.wait(job)["attempts"][0]["tasks"][1]["node"]

    cluster.cli("get", job, "--to", fetched)

    assert read_tree(fetched) == {"logs/x": "a", f"{second_node}/logs": "b"}


def test_an_earlier_runs_outputs_do_not_come_back_as_this_ones(cluster, folder, fetched):
    (folder / "outputs").mkdir()
    (folder / "outputs/model.pt").write_text("old")

    submitted = cluster.cli("submit", *shell("printf new > outputs/log"))
    cluster.wait(int(submitted.out))
    cluster.cli("get", int(submitted.out), "--to", fetched)

    assert_mentions(submitted.err, "left out", "outputs")
    assert read_tree(fetched) == {"log": "new"}
