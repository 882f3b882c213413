"""Pools, usage and cost, against a mock scheduler on loopback that gives scripted replies."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import grpc
import pytest

import muster
from muster.v1 import (
    access_service_pb2,
    cluster_service_pb2,
    error_pb2,
    job_service_pb2,
    pool_service_pb2,
)

Code = grpc.StatusCode
MODULES = (access_service_pb2, cluster_service_pb2, job_service_pb2, pool_service_pb2)
LOCAL = {"provider": "local", "max_nodes": 2}


def message_type(name):
    return next(getattr(module, name) for module in MODULES if hasattr(module, name))


class Mock(grpc.GenericRpcHandler):
    def __init__(self):
        self.replies = {"ListJobs": [{}], "DraftJob": [{"spec": {"command": ["true"]}}]}
        self.requests = {}

    def answer(self, **replies):
        """Each call gets the next of its replies, and the last stays.

        A reply is a dict of fields, a status, or the bytes of a refusal's details.
        """
        self.replies |= replies

    def service(self, details):
        method = details.method.rpartition("/")[2]

        def handle(request, context):
            self.requests[method] = message_type(f"{method}Request").FromString(request)
            replies = self.replies[method]
            reply = replies.pop(0) if len(replies) > 1 else replies[0]
            if isinstance(reply, bytes):
                context.set_trailing_metadata([("grpc-status-details-bin", reply)])
                reply = Code.INVALID_ARGUMENT
            if isinstance(reply, Code):
                context.abort(reply, reply.name)
            return message_type(f"{method}Response")(**reply).SerializeToString()

        return grpc.unary_unary_rpc_method_handler(handle)


@pytest.fixture
def mock():
    return Mock()


@pytest.fixture
def api(mock, tmp_path, monkeypatch):
    monkeypatch.setenv("MUSTER_HOME", str(tmp_path))
    monkeypatch.delenv("MUSTER_CA_FILE", raising=False)
    # The list of packages would need a blob service.
    monkeypatch.setattr("muster._submit.submission.list_packages", lambda _: [])
    server = grpc.server(ThreadPoolExecutor(2), [mock])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with muster.Client(address=f"127.0.0.1:{port}", token="secret") as client:
        yield client
    server.stop(0).wait()


def pool(**fields):
    return {"pool": {"name": "gpu", **LOCAL, **fields}}


def test_a_change_names_only_what_was_given_and_none_takes_a_label_away(api, mock):
    mock.answer(UpdatePool=[pool()])
    api.pools.set("gpu", min_nodes=0, memory="2G", price=None, labels={"a": None, "b": 1})
    request = mock.requests["UpdatePool"]
    assert request.update_mask.paths == ["min_nodes", "memory_bytes", "labels"]
    assert (request.pool.memory_bytes, request.pool.labels) == (2 << 30, {"a": "", "b": "1"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_node": 1}, "no option 'max_node'; write max_nodes"),
        ({"idle": "5"}, "idle: '5' is not a duration"),
        ({"gpus": 0.5}, "gpus: 0.5 is not a whole number"),
        ({"labels": ["a=b"]}, "labels: .* is not a dict"),
        ({"provider": "command"}, "provider of pool gpu cannot be changed"),
    ],
)
def test_a_bad_setting_is_named(api, changes, message):
    with pytest.raises(muster.InvalidRequestError, match=message):
        api.pools.set("gpu", **changes)


def test_the_loser_of_a_race_gets_the_winners_pool_and_learns_how_it_differs(api, mock, capsys):
    winner = pool(max_nodes=4, idle={"seconds": 60}, settings={"key": "theirs"})
    mock.answer(GetPool=[Code.NOT_FOUND, winner], CreatePool=[Code.ALREADY_EXISTS])
    found = api.pools.get_or_create("gpu", **LOCAL, idle="1m", settings={"key": "ours"})
    assert found.max_nodes == 4
    assert capsys.readouterr().err == (
        "Pool gpu exists, and is left as it is: its max_nodes is 4, not 2; its settings differ in "
        "key. client.pools.set() changes it.\n"
    )


@pytest.mark.parametrize("admin", [True, False])
def test_settings_that_are_hidden_do_not_count_as_different(api, mock, capsys, admin):
    mock.answer(GetPool=[pool()], GetCaller=[{"user": {"admin": admin}}])
    api.pools.get_or_create("gpu", **LOCAL, settings={"key": "ours"})
    assert ("settings differ" in capsys.readouterr().err) == admin


def test_a_wait_outlasts_a_failure_and_a_restart_and_shows_the_failure_once(api, mock, capsys):
    failing = pool(min_nodes=1, error="Quota exceeded.\nAsk for more: 0 of 8")
    mock.answer(GetPool=[failing, failing, Code.UNAVAILABLE, failing, pool(min_nodes=1, nodes=1)])
    found = api.pools.get("gpu")
    assert found.wait() is found
    assert (found.nodes, found.error) == (1, "")
    assert capsys.readouterr().err.count("Quota exceeded.\n  Ask for more: 0 of 8\n") == 1


def test_a_timeout_has_the_providers_words(api, mock):
    mock.answer(GetPool=[pool(min_nodes=1, error="Quota exceeded.")])
    with pytest.raises(muster.WaitTimeoutError, match=r"gpu has 0 of 1 node .*: Quota exceeded\."):
        api.pools.get("gpu").wait(timeout=0)


def test_a_wait_for_nodes_that_nothing_asks_for_says_so(api, mock, capsys):
    mock.answer(GetPool=[pool(), pool(), pool(), pool(nodes=1)])
    found = api.pools.get("gpu").wait(1)
    assert capsys.readouterr().err.count("only for jobs that wait") == 1
    with pytest.raises(muster.InvalidRequestError, match=r"never have 3 nodes.*max_nodes is 2"):
        found.wait(3)


def test_a_pool_that_is_being_removed_is_neither_got_nor_waited_for(api, mock):
    mock.answer(GetPool=[pool(removing=True, error="no route")], DeletePool=[{}])
    with pytest.raises(muster.NotFoundError, match="being removed"):
        api.pools.get_or_create("gpu", **LOCAL)
    with pytest.raises(muster.NotFoundError, match="being removed"):
        api.pools.get("gpu").wait()
    with pytest.raises(muster.WaitTimeoutError, match=r"still being removed.*no route"):
        api.pools.remove("gpu", wait=True, timeout=0)


def test_a_pool_shows_its_size_its_error_and_its_machines(api, mock):
    machines = [{"name": "gpu-1", "state": "STATE_STARTING", "price": 12}]
    mock.answer(GetPool=[pool(price=12, error="<b>\n", machines=machines)])
    found = api.pools.get("gpu")
    assert repr(found) == r"<Pool gpu local, 0 nodes of 0 to 2: <b>\n>"
    for cell in (r"&lt;b&gt;\n", "gpu-1", "STARTING", "12.00"):
        assert f"<td>{cell}</td>" in found._repr_html_()


def test_usage_has_a_column_for_each_thing_that_it_is_by(api, mock):
    jobs = [{"period": "2030-01", "queue": "vision", "jobs": 3, "cost": 1234567.891}]
    mock.answer(ReportUsage=[{"jobs": jobs, "pools": [{"period": "2030-01", "pool": "gpu"}]}])
    assert repr(api.usage("month,queue")).splitlines() == [
        "period   queue   jobs  gpu_hours  cpu_hours  cost",
        "2030-01  vision  3     0.00       0.00       1234567.89",
        "",
        "period   pool  node_hours  cost  idle_gpu_hours  idle_cost",
        "2030-01  gpu   0.00        0.00  0.00            0.00",
    ]


def test_the_bounds_of_usage_are_dates_times_or_how_long_ago(api, mock):
    def start(since):
        api.usage(since=since)
        return mock.requests["ReportUsage"].start_time.ToDatetime(UTC)

    mock.answer(ReportUsage=[{}])
    for since in ("2030-02", "2030-02-01", date(2030, 2, 1), "2030-02-01T01:00+01:00"):
        assert start(since) == datetime(2030, 2, 1, tzinfo=UTC)
    before = datetime.now(UTC)
    assert before <= start("30d") + timedelta(days=30) <= datetime.now(UTC)
    with pytest.raises(muster.InvalidRequestError, match="until: '2030-13' is no time"):
        api.usage(until="2030-13")


@pytest.mark.parametrize(
    ("job", "said"),
    [
        ({}, ""),
        ({"reason_code": "REASON_WAITING_FOR_NODES"}, ""),
        ({"reason_code": "REASON_PROVIDER_FAILED", "reason": "quota"}, "Job 7 is queued: quota."),
        (
            {"cost": {"hourly": 12, "at_most": 24}},
            "Job 7 costs 12.00 an hour, and at most 24.00 within the time limit.",
        ),
        ({"cost": {"hourly": 12}}, "Job 7 costs 12.00 an hour; time_limit= would bound that."),
        (
            {"cost": {"hourly": 12, "at_most": 48}, "elements": {}, "spec": {"retries": 1}},
            "Each element of job 7 costs 12.00 an hour, and all of them at most 48.00 within the "
            "time limit, with every retry.",
        ),
    ],
)
def test_a_submission_says_what_it_costs_and_that_a_provider_fails(api, mock, capsys, job, said):
    mock.answer(SubmitJob=[{"job": {"id": 7, **job}}])
    cost = api.submit("true", folder=None).cost
    assert capsys.readouterr().err.strip() == said
    assert cost == (muster.Cost(12, job["cost"].get("at_most"), 0) if "cost" in job else None)


def test_a_pipeline_names_the_jobs_that_cost(api, mock, capsys):
    mock.answer(SubmitPipeline=[{"jobs": [{}, {"id": 8, "cost": {"hourly": 0.004}}]}])
    api.pipeline({"a": {"command": "true"}, "b": {"command": "true", "after": "a"}}, folder=None)
    assert capsys.readouterr().err.startswith("Job 8 costs 0.0040 an hour")


def details(**fields):
    status = error_pb2.ErrorStatus()
    status.details.add().Pack(error_pb2.ErrorDetail(**fields))
    return status.SerializeToString()


@pytest.mark.parametrize(
    ("refusal", "reason", "field"),
    [
        (details(reason="INVALID_VALUE", field="time_limit"), "INVALID_VALUE", "time_limit"),
        (details(reason="USER_LIMIT"), "USER_LIMIT", None),
        (Code.INVALID_ARGUMENT, None, None),
        (b"\xff", None, None),
    ],
)
def test_a_refusal_has_the_reason_and_the_field_of_its_detail(api, mock, refusal, reason, field):
    mock.answer(DraftJob=[{}, refusal])
    with pytest.raises(muster.InvalidRequestError, match=r"^train: INVALID") as of_pipeline:
        api.pipeline({"train": {"command": "true"}}, folder=None)
    with pytest.raises(muster.InvalidRequestError) as of_job:
        api.submit("true", folder=None)
    for error in (of_pipeline.value, of_job.value):
        assert (error.reason, error.field) == (reason, field)
