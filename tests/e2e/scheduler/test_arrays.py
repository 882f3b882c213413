"""Arrays and dependencies."""

from attempts import paste_remedy, wait_for_reason
from harness import assert_mentions, eventually, shell


def test_run_prints_the_elements_in_order_and_why_reruns_those_that_failed(cluster):
    script = shell("echo $MUSTER_ARRAY_INDEX; exit $((MUSTER_ARRAY_INDEX % 4))")
    ran = cluster.cli("run", "--array", "0-6:2,8%2", *script, status=2)
    assert ran.out.split() == ["0", "2", "4", "6", "8"]
    array = cluster.json("jobs", "--all", "--limit", 1)[0]["array_id"]

    shown = cluster.show(array)
    assert (shown["state"], shown["reason_code"]) == ("FAILED", "ELEMENTS_FAILED")
    assert (shown["elements"]["succeeded"], shown["elements"]["failed"]) == (3, 2)
    assert cluster.job_ids("--array", array, "--state", "failed") == [array + 4, array + 2]
    assert_mentions(cluster.cli("get", array, status=1).err, "array", array + 1, array + 5)

    line, printed = paste_remedy(cluster, array)
    assert line[-2:] == ["--array", "2,6%2"]
    cluster.wait(int(printed), status=2)
    assert cluster.logs(int(printed)) == b"2\n6\n"
    assert cluster.cli("rerun", array + 3, "-f").out == "4\n"


def test_huge_array_has_few_rows_and_every_element_has_an_id_across_a_restart(start_cluster, gate):
    cluster = start_cluster("--cpus", 8)
    array = cluster.submit("--array", "0-99999%2", *shell(gate.shell))
    eventually(lambda: cluster.show(array)["elements"]["running"] == 2, "two elements to run")
    cluster.scheduler().kill()
    cluster.up()

    assert cluster.job_ids() == [array + 3, array + 2, array + 1, array]
    assert cluster.show(array + 3)["reason_code"] == "ARRAY_LIMIT"
    last = cluster.show(array + 100_000)
    assert (last["state"], last["array_index"]) == ("QUEUED", 99_999)
    assert_mentions(cluster.cli("why", last["id"]).out, "earlier elements")
    assert cluster.job_ids("--array", array, "--limit", 2) == [last["id"], last["id"] - 1]
    assert cluster.json("queues")[0]["waiting_jobs"] == 99_998
    assert cluster.submit("--", "true") == array + 100_001

    cluster.cli("cancel", array)
    assert cluster.wait(array, status=143)["elements"]["cancelled"] == 100_000
    assert cluster.wait(array + 50_000, status=143)["state"] == "CANCELLED"
    assert cluster.cli("logs", array).err.count("Element") == 2


def test_jobs_follow_a_failure_as_their_conditions_say(cluster, gate):
    first = cluster.submit(*shell(f"{gate.shell}; exit 3"))
    on_success = cluster.submit("--after", first, "--", "true")
    further = cluster.submit("--after", on_success, "--", "true")
    on_failure = cluster.submit("--after-failure", first, "--", "true")
    on_both = cluster.submit("--after-any", f"{first},{on_failure}", "--", "true")
    waiting = wait_for_reason(cluster, on_success, "WAITING_FOR_DEPENDENCY")
    assert waiting["reason"] == f"waiting for job {first} to succeed"

    gate.open()

    cluster.cli("wait", on_failure, on_both)
    late = cluster.submit("--after", first, "--", "true")
    for job, cause in [(on_success, first), (further, on_success), (late, first)]:
        shown = cluster.wait(job, status=143)
        assert (shown["reason_code"], shown["attempts"]) == ("DEPENDENCY_UNMET", [])
        assert_mentions(shown["reason"], "never", f"job {cause}")
    cluster.wait(int(paste_remedy(cluster, on_success)[1]))


def test_job_waits_for_a_whole_array(cluster, folder):
    array = cluster.submit("--array", "1-6", *shell(f"touch {folder}/$MUSTER_ARRAY_INDEX"))
    listed = cluster.cli("run", "--after", array, "--", "ls", folder)
    assert listed.out.split() == list("123456")


def test_dependency_on_no_job_is_refused(cluster):
    refused = cluster.cli("submit", "--after", 10**9, "--", "true", status=2)
    assert_mentions(refused.err, "after", 10**9)


def test_dry_run_of_the_sharing_options_reads_back_the_same(client, folder):
    options = (
        "--gpus 0.5 --gpu-model A100 --gpu-memory 40G --node-label rack=a --queue q --preemptible "
        "--array 0-9%2 --after 1,2 --after-failure 3 --after-any 4"
    )
    line = ("--dry-run", *options.split(), "--", "true")
    (folder / "job.yaml").write_text(client.cli("submit", *line).out)
    assert client.json("submit", "job.yaml", "--dry-run") == client.json("submit", *line)
