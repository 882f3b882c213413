"""The calls and fields of the API that the web page leans on."""

import datetime

import grpc
import pytest

import muster
from harness import assert_mentions, python, shell, unique, write_tree
from muster.v1 import (
    cluster_service_pb2,
    cluster_service_pb2_grpc,
    data_service_pb2,
    data_service_pb2_grpc,
    file_pb2,
    job_service_pb2,
    job_service_pb2_grpc,
    web_service_pb2,
    web_service_pb2_grpc,
)


@pytest.fixture
def channel(cluster):
    with muster.connect(cluster.address, cluster.token) as connected:
        yield connected


@pytest.fixture
def jobs(channel):
    return job_service_pb2_grpc.JobServiceStub(channel)


@pytest.fixture
def translate(channel):
    def call(path, files, folders=(), options=()):
        return web_service_pb2_grpc.WebServiceStub(channel).TranslateJobFile(
            web_service_pb2.TranslateJobFileRequest(
                path=path,
                files=[{"path": name, "content": text.encode()} for name, text in files.items()],
                folders=folders,
                options=options,
            )
        )

    return call


def test_jobs_are_found_by_name_experiment_id_and_queue(cluster, jobs):
    word, queue = unique("Word%"), unique("queue")
    cluster.cli("queues", "set", queue)
    named = cluster.submit("--hold", "--name", f"a {word} b", "--", "true")
    grouped = cluster.submit("--hold", "--experiment", word, "--", "true")
    other = cluster.submit("--hold", "--name", word.replace("%", "xx"), "--", "true")

    def found(**filters):
        return [job.id for job in jobs.ListJobs(job_service_pb2.ListJobsRequest(**filters)).jobs]

    assert found(search=word.upper()) == [grouped, named]
    assert other in found(search=str(other))
    assert found(search=word, owner="nobody at all") == []
    cluster.cli("change", named, "--queue", queue)
    assert found(queue=queue) == [named]
    cluster.cancel_all()
    cluster.cli("queues", "remove", queue)


def test_a_part_of_a_log_can_be_read(cluster, jobs):
    job = cluster.complete("--", "printf", "0123456789")

    def read(**part):
        [chunk] = jobs.StreamLogs(job_service_pb2.StreamLogsRequest(id=job, **part))
        return chunk.offset, chunk.data, chunk.end_offset

    assert read(tail_bytes=3) == (7, b"789", 10)
    assert read(tail_bytes=99) == (0, b"0123456789", 10)
    assert read(offsets={0: 2}, max_bytes=4) == (2, b"2345", 10)


def test_a_range_of_steps_can_be_read(cluster, jobs):
    job = cluster.complete(
        *python("""
        import json, os
        with open(os.environ["MUSTER_EVENTS"], "a") as events:
            for step in [*range(50), 11]:
                print(json.dumps({"step": step, "metrics": {"m": step * 2}}), file=events)
        """)
    )
    [part] = jobs.ReadMetrics(
        job_service_pb2.ReadMetricsRequest(id=job, first_step=10, last_step=12)
    )
    assert list(part.series[0].steps) == [10, 11, 12, 11]
    assert list(part.series[0].values) == [20, 22, 24, 22]


def test_files_are_listed_a_folder_at_a_time(cluster, channel, jobs, folder):
    write_tree(folder / "set", {"a/b/c": "123", "a/d": "45", "a.txt": "6", "ab/e": "7"})
    name = unique("set")
    cluster.cli("data", "add", name, "set")
    job = cluster.complete(*shell("cp -r set/. outputs"))
    data = data_service_pb2_grpc.DataServiceStub(channel)

    def listed(reply):
        return [
            (entry.path, entry.kind == file_pb2.FILE_KIND_DIRECTORY, entry.size_bytes)
            for entry in reply.entries
        ]

    for path, expected in {
        b"": [(b"a", True, 5), (b"a.txt", False, 1), (b"ab", True, 1)],
        b"a": [(b"a/b", True, 3), (b"a/d", False, 2)],
    }.items():
        in_outputs = job_service_pb2.ListOutputsRequest(id=job, folder=path)
        in_dataset = data_service_pb2.ListDatasetFilesRequest(name=name, folder=path)
        assert listed(jobs.ListOutputs(in_outputs)) == expected
        assert listed(data.ListDatasetFiles(in_dataset)) == expected


def test_holdings_history_and_revision_follow_a_job(cluster, channel, gate):
    service = cluster_service_pb2_grpc.ClusterServiceStub(channel)
    web = web_service_pb2_grpc.WebServiceStub(channel)
    before = web.GetRevision(web_service_pb2.GetRevisionRequest()).revision
    queue = unique("queue")
    cluster.cli("queues", "set", queue)
    job = cluster.submit("--gpus", 2, "--queue", queue, *shell(gate.shell))
    cluster.wait_until_running(job)
    assert web.GetRevision(web_service_pb2.GetRevisionRequest()).revision > before

    everywhere = cluster_service_pb2.ListHoldingsRequest(nodes=["node-1", "node-2", "no-node"])
    [holding] = service.ListHoldings(everywhere).holdings
    assert (holding.job, holding.queue) == (job, queue)
    assert [gpu.index for gpu in holding.gpus] == [0, 1]
    gate.open()
    [attempt] = cluster.wait(job)["attempts"]
    assert not service.ListHoldings(everywhere).holdings

    history = service.GetUseHistory(
        cluster_service_pb2.GetUseHistoryRequest(period=datetime.timedelta(hours=1))
    )
    [use] = [use for use in history.queues if use.queue == queue]
    start, end = (datetime.datetime.fromisoformat(attempt[k]) for k in ("place_time", "end_time"))
    assert sum(use.gpus) * 30 == pytest.approx(2 * (end - start).total_seconds(), abs=0.005)
    cluster.cli("queues", "remove", queue)


def test_each_kind_of_job_file_is_translated(translate):
    plain = "command: python train.py\ngpus: 2\ninput: {photos: photos, set: digits}\n"
    [job] = translate("jobs/a.yaml", {"jobs/a.yaml": plain}, ["photos"], ["--gpus", "4"]).jobs
    assert (list(job.spec.command), job.spec.gpus) == (["python", "train.py"], 4)
    assert (job.code_folder, dict(job.input_folders)) == ("", {"photos": "photos"})
    assert job.spec.inputs["set"].dataset == "digits"

    steps = "jobs:\n  b: {command: cat, input: {x: 'job:a'}}\n  a: {command: ls}\n"
    first, second = translate("p.yaml", {"p.yaml": steps}).jobs
    assert (first.spec.name, second.spec.inputs["x"].job) == ("a", -1)

    azure = "code: src\ncommand: python x.py\ncompute: azureml:big\nenvironment: azureml:env:1\n"
    read = translate("job.yml", {"job.yml": azure}, ["src"])
    assert read.jobs[0].code_folder == "src"
    assert_mentions(" ".join(read.notes), "job.yml", "--image")
    assert "muster-translate" not in " ".join(read.notes)

    script = "#!/bin/bash\r\n#SBATCH --gres=gpu:2 --mail-type=END\r\nsrun hostname\r\n"
    read = translate("t.sbatch", {"t.sbatch": script})
    assert read.fixed_shape
    assert (read.jobs[0].spec.gpus, read.jobs[0].spec.in_place_directory) == (2, "")
    made = read.jobs[0].made_inputs["slurm_batch"].files
    assert [file.path for file in made] == ["batch", "script"]
    assert_mentions(" ".join(read.notes), "CRLF", "mail-type")


def test_job_file_reads_none_of_the_schedulers_files(cluster, translate, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("numpy==1.2.3\n")
    for path in (secret, "../" * 20 + str(secret)):
        with pytest.raises(grpc.RpcError) as error:
            translate("a.yaml", {"a.yaml": f"command: ls\nconda: {path}\n"})
        assert_mentions(error.value.details(), "no such file")
    [job] = translate("a.yaml", {"a.yaml": "command: ls\nconda: r.txt\n", "r.txt": "six\n"}).jobs
    assert job.spec.conda_text == "six\n"

    for path in ("../x", str(secret), "a//b"):
        with pytest.raises(grpc.RpcError) as error:
            translate("a.yaml", {"a.yaml": "command: ls\n", path: "changed"})
        assert_mentions(error.value.details(), "relative path")


def test_fault_in_a_job_file_is_named_with_its_line(translate):
    with pytest.raises(grpc.RpcError) as error:
        translate("a.yaml", {"a.yaml": "command: ls\ngpus: many\n"})
    assert error.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert error.value.details().startswith("a.yaml:2")
