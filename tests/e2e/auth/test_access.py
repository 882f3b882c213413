"""Every call and every HTTP route of a team's cluster, against every kind of caller."""

import base64
import contextlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pytest

from access_scene import (
    ADMIN,
    BROWSERS,
    COLLEAGUE,
    MONITOR,
    NODE,
    NODE_INVITATION,
    OTHER_NODE,
    OWNER,
    PRIVATE,
    STRANGER,
    UNKNOWN,
    USER_INVITATION,
    Scene,
    blob,
    folder_of,
)
from harness import REPOSITORY, unique
from raw_api import FETCH_RANGES, answer_of
from team import Team
from web_client import Browser

ADMINS = {ADMIN}
OWNERS = {OWNER, ADMIN}
READERS = {OWNER, COLLEAGUE, ADMIN}
USERS = {OWNER, COLLEAGUE, STRANGER, ADMIN}
NODES = {NODE, OTHER_NODE}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    with (
        contextlib.closing(Team(tmp_path_factory.mktemp("work"))) as team,
        contextlib.closing((made := Scene(team)).api),
    ):
        yield made


@dataclass
class Row:
    """Those `allowed` get OK, the unknown UNAUTHENTICATED, and the rest PERMISSION_DENIED."""

    method: str
    allowed: set[str]
    # Made anew for each caller, so that a call may use up what it aims at.
    request: Callable[[Scene], dict] = lambda scene: {}
    aim: str = ""
    # Those who get another code.
    but: Mapping[str, str] = field(default_factory=dict)
    for_browsers: bool = True

    def __post_init__(self):
        if "." not in self.method:
            self.method = f"muster.v1.{self.method}"

    def __str__(self):
        return f"{self.method.rpartition('.')[2]} {self.aim}".strip()

    def code_for(self, caller):
        if caller in BROWSERS:
            return self.code_for(BROWSERS[caller]) if self.for_browsers else "PERMISSION_DENIED"
        if caller in UNKNOWN:
            return "UNAUTHENTICATED"
        return self.but.get(caller, "OK" if caller in self.allowed else "PERMISSION_DENIED")


def all_get(code, *callers):
    return dict.fromkeys(callers, code)


def job(**spec):
    return {"command": ["true"], "hold": True, **spec}


def ended(**more):
    return lambda scene: {"id": scene.ended, **more}


def held(**more):
    return lambda scene: {"id": scene.new_held_job(), **more}


def fixed(**request):
    return lambda scene: request


def code_of_running_job(node):
    return lambda scene: {
        "node": node,
        "folder": {"job": scene.running, "digest": scene.code_digest},
    }


AGENT = "muster.agent.v1.AgentService"
# To others, what the owner has uploaded is as if it were not there.
NOT_UPLOADED = all_get("INVALID_ARGUMENT", COLLEAGUE, STRANGER)
NOT_ITS_TASK = {OTHER_NODE: "FAILED_PRECONDITION"}
JOB_FILE = {"path": "job.yaml", "content": base64.b64encode(b"command: [ls]").decode()}

CALLS = [
    Row("AccessService/GetCaller", USERS),
    Row("AccessService/AddUser", ADMINS, lambda s: {"user": {"name": unique("user")}}),
    Row("AccessService/RemoveUser", ADMINS, lambda s: {"name": s.new_user()}),
    Row("AccessService/CreateInvitation", OWNERS, fixed(user=OWNER), for_browsers=False),
    Row(
        "AccessService/CreateInvitation", ADMINS, fixed(nodes=True), "for nodes", for_browsers=False
    ),
    Row(
        "AccessService/CreateInvitation",
        set(),
        aim="for nobody",
        but=all_get("INVALID_ARGUMENT", *USERS),
        for_browsers=False,
    ),
    Row(
        "AccessService/AcceptInvitation",
        {NODE_INVITATION},
        lambda s: {"node": unique("node")},
        "as a node",
        but={USER_INVITATION: "INVALID_ARGUMENT"},
    ),
    Row("AccessService/CreateToken", USERS, for_browsers=False),
    Row("AccessService/CreateToken", ADMINS, fixed(monitor=True), "monitor", for_browsers=False),
    Row("AccessService/ListTokens", USERS),
    Row(
        "AccessService/RevokeToken",
        OWNERS,
        lambda s: {"id": s.new_token()},
        but=all_get("NOT_FOUND", COLLEAGUE, STRANGER),
    ),
    Row("AccessService/SetSecret", USERS, fixed(name="ANYONES", value="x")),
    Row("AccessService/ListSecrets", USERS),
    Row(
        "AccessService/DeleteSecret",
        {OWNER},
        lambda s: {"name": s.new_secret()},
        but=all_get("NOT_FOUND", COLLEAGUE, STRANGER, ADMIN),
    ),
    Row("AccessService/ListAuditEntries", ADMINS),
    Row(
        "BlobService/FindMissingBlobs",
        USERS | {NODE},
        lambda s: {"digests": [s.code_digest]},
        but=NOT_ITS_TASK,
    ),
    Row("BlobService/UploadBlobs", USERS | {NODE}, fixed(chunks=[blob(b"x")]), but=NOT_ITS_TASK),
    # This cluster has no bucket, and has signed no pack.
    Row("BlobService/SignPack", set(), but=all_get("FAILED_PRECONDITION", *USERS, *NODES)),
    Row(
        "BlobService/CommitPack",
        set(),
        fixed(pack=1),
        but=all_get("UNAVAILABLE", *USERS, NODE) | NOT_ITS_TASK,
    ),
    Row("ClusterService/ReadBackup", ADMINS, for_browsers=False),
    Row("ClusterService/CollectGarbage", ADMINS, fixed(dry_run=True)),
    Row("ClusterService/RemoveJobs", OWNERS, lambda s: {"ids": [s.new_ended_job()]}),
    Row("ClusterService/ReportStorage", USERS),
    Row("ClusterService/ListHoldings", USERS, fixed(nodes=["node-1"])),
    Row("ClusterService/GetUseHistory", USERS, fixed(period="3600s")),
    Row("ClusterService/ReportUsage", USERS, fixed(by=["experiment"])),
    Row("ClusterService/Inspect", ADMINS),
    Row("ClusterService/ReadMonitoring", {ADMIN, MONITOR}),
    Row("DataService/AddDataset", USERS, lambda s: {"name": unique("set"), "node_path": "/a"}),
    Row(
        "DataService/AddDataset",
        OWNERS,
        lambda s: {"name": s.new_dataset(), "node_path": "/b"},
        "a new version",
    ),
    Row(
        "DataService/AddDataset",
        OWNERS,
        lambda s: {"name": unique("set"), "digest": s.new_folder().digest},
        "by digest",
        but=NOT_UPLOADED,
    ),
    Row("DataService/ListDatasets", USERS),
    Row("DataService/GetDataset", READERS, fixed(name="samples")),
    Row("DataService/ListDatasetFiles", READERS, fixed(name="samples")),
    Row("DataService/ReadDataset", READERS, fixed(name="samples")),
    Row(
        "DataService/AddDataset", READERS, lambda s: {"name": unique("set"), "job": s.ended}, "job"
    ),
    Row("DataService/ShareDataset", OWNERS, lambda s: {"name": s.new_dataset(), "readers": {}}),
    Row("DataService/DeleteDataset", OWNERS, lambda s: {"name": s.new_dataset(), "version": 1}),
    Row(
        "DataService/DeleteDataset",
        set(),
        fixed(name="samples"),
        "without saying which versions",
        but=all_get("INVALID_ARGUMENT", *USERS),
    ),
    Row("ExperimentService/ListExperiments", USERS),
    Row("ExperimentService/CompareJobs", READERS, lambda s: {"ids": [s.ended]}),
    Row(
        "ExperimentService/CompareJobs",
        READERS,
        fixed(experiment="faces"),
        "by experiment",
        but={STRANGER: "NOT_FOUND"},
    ),
    Row("ExperimentService/ListRuns", READERS, lambda s: {"job": s.ended}),
    Row("ExperimentService/DiffJobs", READERS, lambda s: {"a": s.ended, "b": s.ended}),
    Row("JobService/DraftJob", USERS, fixed(command_line="true")),
    Row("JobService/DraftJob", READERS, lambda s: {"rerun_of": s.ended}, "rerun"),
    Row(
        "JobService/SubmitJob",
        {OWNER},
        lambda s: {"spec": job(own_secrets_from=s.ended)},
        "a job's secrets",
    ),
    Row(
        "JobService/SubmitJob",
        READERS,
        fixed(spec=job(inputs={"in": {"dataset": "samples"}})),
        "data set as input",
    ),
    Row("JobService/SubmitJob", USERS, fixed(spec=job())),
    Row("JobService/SubmitJob", READERS, fixed(spec=job(queue="vision")), "to a queue"),
    Row("JobService/SubmitJob", USERS, lambda s: {"spec": job(after=[{"job": s.ended}])}, "after"),
    Row("JobService/SubmitJob", READERS, lambda s: {"spec": job(resume_from=s.ended)}, "resume"),
    Row(
        "JobService/SubmitJob",
        READERS,
        lambda s: {"spec": job(inputs={"in": {"job": s.ended}})},
        "outputs as input",
    ),
    Row(
        "JobService/SubmitJob",
        OWNERS,
        lambda s: {"spec": job(inputs={"in": {"digest": s.new_folder().digest}})},
        "input by digest",
        but=NOT_UPLOADED,
    ),
    Row(
        "JobService/SubmitJob",
        READERS,
        lambda s: {"spec": job(code_digest=s.code_digest)},
        "a job's code",
        but={STRANGER: "INVALID_ARGUMENT"},
    ),
    Row(
        "JobService/SubmitJob",
        {OWNER},
        lambda s: {"spec": job(secrets=[s.new_secret()])},
        "secret",
        but=all_get("INVALID_ARGUMENT", COLLEAGUE, STRANGER, ADMIN),
    ),
    Row("JobService/SubmitPipeline", READERS, fixed(specs=[job(), job(queue="vision")])),
    Row("JobService/GetJob", USERS, ended(with_packages=True)),
    Row("JobService/GetJob", USERS, lambda s: {"id": s.failed}, "failed"),
    Row("JobService/ListJobs", USERS, fixed(owner=OWNER)),
    Row("JobService/UpdateJob", OWNERS, held(spec={"name": "other"}, update_mask="name")),
    Row(
        "JobService/UpdateJob",
        ADMINS,
        held(spec={"queue": "speech"}, update_mask="queue"),
        "to another queue",
    ),
    Row("JobService/CancelJob", OWNERS, held()),
    Row("JobService/HoldJob", OWNERS, held()),
    Row("JobService/ReleaseJob", OWNERS, held()),
    Row("JobService/WatchJob", USERS, ended()),
    Row("JobService/ExplainJob", READERS, lambda s: {"id": s.failed}),
    # That job has none.
    Row(
        "JobService/GetStacks",
        set(),
        lambda s: {"id": s.failed},
        but=all_get("FAILED_PRECONDITION", *READERS),
    ),
    Row("JobService/StreamLogs", READERS, ended()),
    Row("JobService/ReadMetrics", READERS, ended()),
    Row("JobService/ListOutputs", READERS, ended()),
    Row("JobService/ReadOutputs", READERS, ended()),
    Row("JobService/ReadOutputs", READERS, ended(code=True), "code"),
    Row("JobService/ReadOutputs", READERS, ended(checkpoint=True), "checkpoint"),
    Row("NodeService/ListNodes", USERS),
    Row("NodeService/DrainNode", ADMINS, fixed(name="node-1")),
    Row("NodeService/ResumeNode", ADMINS, fixed(name="node-1")),
    Row("NodeService/WithholdGpus", ADMINS, fixed(name="node-1", indices=[1])),
    Row("NodeService/OfferGpus", ADMINS, fixed(name="node-1", indices=[1])),
    Row("NodeService/LabelNode", ADMINS, fixed(name="node-1", labels={"room": "lab"})),
    Row("NodeService/DeleteNode", ADMINS, lambda s: {"name": s.new_node()}),
    Row("PoolService/ListPools", USERS),
    Row("PoolService/GetPool", USERS, fixed(name="spare")),
    Row("PoolService/CreatePool", ADMINS, lambda s: {"pool": s.pool()}, for_browsers=False),
    Row("PoolService/UpdatePool", ADMINS, fixed(pool={"name": "spare"}), for_browsers=False),
    Row("PoolService/DeletePool", ADMINS, lambda s: {"name": s.new_pool(), "force": True}),
    Row("PoolService/EmptyPools", ADMINS),
    Row("SharingService/ListQueues", USERS),
    Row("SharingService/SetQueue", ADMINS, fixed(queue={"name": "vision"})),
    Row("SharingService/DeleteQueue", ADMINS, lambda s: {"name": s.new_queue()}),
    Row("SharingService/ListUsers", USERS),
    Row(
        "SharingService/SetUser",
        ADMINS,
        fixed(user={"name": OWNER, "max_priority": 9}, update_mask="maxPriority"),
    ),
    Row(
        "TunnelService/OpenTunnel",
        OWNERS,
        lambda s: {"target": {"job": s.running, "command": ["true"]}},
    ),
    Row("WebService/GetWebAddress", USERS),
    Row("WebService/CreateSignInCode", USERS, for_browsers=False),
    Row("WebService/GetRevision", USERS),
    Row("WebService/TranslateJobFile", USERS, fixed(path="job.yaml", files=[JOB_FILE])),
    Row(
        f"{AGENT}/Attach",
        {OTHER_NODE},
        fixed(hello={"protocol_version": "PROTOCOL_CURRENT", "node": "node-2", "agent_id": "a"}),
    ),
    Row(f"{AGENT}/FetchBlobs", NODES, lambda s: {"digests": [s.code_digest]}),
    Row(f"{AGENT}/DescribeBlobs", NODES, lambda s: {"digests": [s.code_digest]}),
    Row(f"{AGENT}/FindPeers", {NODE}, code_of_running_job("node-1")),
    Row(f"{AGENT}/FindPeers", set(), code_of_running_job("node-2"), "for a job elsewhere"),
    # The folder is not in a bucket.
    Row(f"{AGENT}/SignObjects", set(), code_of_running_job("node-1"), but={NODE: "NOT_FOUND"}),
    Row(f"{AGENT}/SignObjects", set(), code_of_running_job("node-2"), "for a job elsewhere"),
    Row(
        f"{AGENT}/ShareEnvironment",
        {NODE},
        lambda s: {"task": s.task, "key": s.code_digest},
        but=NOT_ITS_TASK,
    ),
    Row(
        f"{AGENT}/ShareEnvironment",
        set(),
        lambda s: {"task": s.task, "key": s.code_digest, "digest": s.new_part()},
        "that it was not told to build",
        but=all_get("FAILED_PRECONDITION", *NODES),
    ),
    Row(f"{AGENT}/AppendLogs", {NODE}, lambda s: {"task": s.task}, but=NOT_ITS_TASK),
    Row(f"{AGENT}/ShipLogs", NODES),
    Row(
        f"{AGENT}/OfferPart",
        {NODE},
        lambda s: {"task": s.task, "sequence": 1, "digest": s.new_part()},
        but=NOT_ITS_TASK,
    ),
    Row(
        f"{AGENT}/StoreOutputs",
        {NODE},
        lambda s: {"task": s.task, "digest": s.new_part()},
        but=NOT_ITS_TASK,
    ),
    Row(f"{AGENT}/ReadSecrets", {NODE}, lambda s: {"task": s.task}, but=NOT_ITS_TASK),
    Row(
        f"{AGENT}/PinEnvironment",
        {NODE},
        lambda s: {"task": s.task, "wanted": s.code_digest},
        but=NOT_ITS_TASK,
    ),
    Row(
        f"{AGENT}/RegisterModel",
        {NODE},
        lambda s: {"task": s.task, "name": unique("model"), "digest": s.new_part()},
        but=NOT_ITS_TASK,
    ),
    Row(
        f"{AGENT}/FindModel",
        {NODE},
        lambda s: {"task": s.task, "name": "samples"},
        but=NOT_ITS_TASK,
    ),
    Row(
        f"{AGENT}/FindOutputs", {NODE}, lambda s: {"task": s.task, "job": s.ended}, but=NOT_ITS_TASK
    ),
    # Only the agent that a tunnel is for learns its id.
    Row(f"{AGENT}/ServeTunnel", set(), fixed(id="guessed"), but=all_get("NOT_FOUND", *NODES)),
    Row("grpc.health.v1.Health/Check", USERS | NODES),
    Row("grpc.health.v1.Health/Watch", USERS | NODES),
    *(
        Row(
            f"grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
            USERS | NODES,
            fixed(list_services="*"),
            version,
        )
        for version in ("v1", "v1alpha")
    ),
]


def assert_codes(answers, expected):
    __tracebackhide__ = True
    wrong = [
        f"{caller}: {answer.code}, not {expected[caller]} ({answer.words})"
        for caller, answer in answers.items()
        if answer.code != expected[caller]
    ]
    assert not wrong, "\n".join(wrong)
    outsiders = [
        caller for caller in answers if BROWSERS.get(caller, caller) not in READERS | NODES
    ]
    assert [caller for caller in outsiders if PRIVATE in str(answers[caller])] == []


def test_every_call_has_a_row(scene):
    assert {row.method for row in CALLS} == set(scene.api.methods) - {FETCH_RANGES}


def test_scheduler_does_not_serve_the_call_between_nodes(scene):
    answer = scene.api.by_grpc(scene.tokens[NODE], FETCH_RANGES, {"folder": scene.code_digest})
    assert answer.code in ("UNIMPLEMENTED", "PERMISSION_DENIED")


@pytest.mark.parametrize("row", CALLS, ids=str)
def test_call_by_grpc(scene, row):
    # A node says whose files it brings.
    of_job = [("muster-saves-of", str(scene.running))]
    answers = {
        caller: scene.api.by_grpc(token, row.method, row.request(scene), of_job * (caller in NODES))
        for caller, token in scene.tokens.items()
    }
    assert_codes(answers, {caller: row.code_for(caller) for caller in answers})


@pytest.fixture(scope="module")
def browsers(scene):
    return {caller: scene.browser_of(caller) for caller in (*scene.tokens, *BROWSERS)}


@pytest.mark.parametrize("row", CALLS, ids=str)
def test_call_by_grpc_web(scene, browsers, row):
    answers = {
        caller: scene.api.by_web(browser, row.method, row.request(scene))
        for caller, browser in browsers.items()
    }
    expected = {caller: row.code_for(caller) for caller in answers}
    if not row.method.startswith("muster.v1."):
        expected = all_get("HTTP 404", *answers)
    elif row.method.endswith(("/WatchJob", "/OpenTunnel")):  # These would stay open.
        expected |= all_get("INVALID_ARGUMENT", *USERS, *BROWSERS)
    elif "BlobService" in row.method:  # No header is passed on, so a node names no job.
        expected[NODE] = expected[OTHER_NODE]
    assert_codes(answers, expected)


def sign_in_with_token(scene, caller, browser):
    return browser.sign_in(token=scene.tokens.get(caller) or "")


def get(path):
    return lambda scene, caller, browser: browser.request("GET", path)


# By each route's method and pattern in the source: the request, the tokens and the browsers that
# get OK, and the code for the other tokens that the scheduler knows.
ROUTES = {
    "Get /files/outputs": (
        lambda scene, caller, browser: browser.file("outputs", job=scene.ended, path="model"),
        {*READERS, "owner's browser", "admin's browser"},
        "PERMISSION_DENIED",
    ),
    "Get /files/data": (
        lambda scene, caller, browser: browser.file("data", name="samples", path="sample"),
        {*READERS, "owner's browser", "admin's browser"},
        "PERMISSION_DENIED",
    ),
    "Get /metrics": (get("/metrics"), {ADMIN, MONITOR}, "PERMISSION_DENIED"),
    "Post /session": (sign_in_with_token, USERS, "PERMISSION_DENIED"),
    "Get /session": (get("/session"), set(BROWSERS), "UNAUTHENTICATED"),
    "Delete /session": (
        lambda scene, caller, browser: browser.request("DELETE", "/session"),
        set(BROWSERS),
        "UNAUTHENTICATED",
    ),
}
API_ROUTE, PAGE_ROUTE = r"Post /api(/muster\.v1\.\w{1,64}/\w{1,64})", r"Get [\s\S]*"


def test_every_http_route_has_a_row():
    source = "".join(path.read_text() for path in (REPOSITORY / "scheduler/web").glob("*.cc"))
    adds = r"\bhttp_?(?:\.|->)(Get|Post|Put|Patch|Delete|Options|WebSocket|set_mount_point)\("
    found = re.findall(adds + r'\s*(?:R"\((.*?)\)"|"(.*?)")?', source)
    routes = {f"{method} {raw or plain}" for method, raw, plain in found}
    assert routes == {*ROUTES, API_ROUTE, PAGE_ROUTE}


@pytest.mark.parametrize("route", ROUTES)
def test_http_route(scene, route):
    request, allowed, refusal = ROUTES[route]
    answers, expected = {}, {}
    for caller in (*scene.tokens, *BROWSERS):
        answers[caller] = answer_of(request(scene, caller, scene.browser_of(caller)))
        cookie_is_ignored = caller in BROWSERS and route in ("Get /metrics", "Post /session")
        is_unknown = caller in UNKNOWN or cookie_is_ignored
        expected[caller] = "UNAUTHENTICATED" if is_unknown else refusal
    assert_codes(answers, expected | all_get("OK", *allowed))


def test_page_is_the_same_for_all_and_so_holds_nothing_private(scene, browsers):
    replies = [browser.request("GET", f"/jobs/{scene.ended}") for browser in browsers.values()]
    assert len({(reply.status, reply.body) for reply in replies}) == 1
    assert PRIVATE.encode() not in replies[0].body


def test_nodes_mlflow_endpoint_takes_the_jobs_token_alone(scene):
    endpoint = Browser(scene.mlflow_uri)
    metric = json.dumps({"run_id": str(scene.running), "key": "k", "value": 1, "step": 1})
    statuses = {
        caller: endpoint.request(
            "POST",
            f"{endpoint.url.path}/api/2.0/mlflow/runs/log-metric",
            metric,
            Authorization=token and f"Bearer {token}",
            Content_Type="application/json",
        ).status
        for caller, token in scene.tokens.items()
    }
    assert statuses == all_get(401, *scene.tokens) | {"job": 200}


def test_jobs_that_outsiders_are_shown_do_hold_private_words_for_insiders(scene):
    for job_id in (scene.ended, scene.failed, scene.running):
        assert PRIVATE in str(scene.must(COLLEAGUE, "JobService/GetJob", id=job_id))
        assert PRIVATE not in str(scene.must(STRANGER, "JobService/GetJob", id=job_id))


def test_to_know_a_files_digest_is_not_to_have_the_file(scene):
    file = scene.new_folder().file
    own_list = folder_of(file)
    scene.must(STRANGER, "BlobService/UploadBlobs", chunks=[own_list])

    def missing_for(caller):
        return scene.must(caller, "BlobService/FindMissingBlobs", digests=[file["digest"]]).digests

    def submit():
        request = {"spec": job(code_digest=own_list["digest"])}
        return scene.api.by_grpc(scene.tokens[STRANGER], "muster.v1.JobService/SubmitJob", request)

    assert (missing_for(OWNER), missing_for(STRANGER)) == ([], [file["digest"]])
    assert submit().code == "INVALID_ARGUMENT"
    scene.must(STRANGER, "BlobService/UploadBlobs", chunks=[file])
    assert submit().code == "OK"


def test_lists_of_tokens_and_secrets_are_ones_own(scene):
    name = scene.new_secret()

    def holders_seen_by(caller):
        listed = scene.must(caller, "AccessService/ListTokens", page_size=1000)
        return {token.holder for token in listed.tokens}

    assert holders_seen_by(STRANGER) == {STRANGER}
    assert holders_seen_by(ADMIN) >= {*USERS, "node-1"}
    seeing = {user for user in USERS if name in scene.must(user, "AccessService/ListSecrets").names}
    assert seeing == {OWNER}
