"""Every call needs a token, and a token opens only its own services."""

import json

import grpc
import pytest

import muster
from harness import DEADLINE_S
from muster.v1 import blob_service_pb2, job_service_pb2, node_service_pb2


def methods_of(module):
    [service] = module.DESCRIPTOR.services_by_name.values()
    return [f"/{service.full_name}/{method.name}" for method in service.methods]


JOB_METHODS = methods_of(job_service_pb2)
NODE_METHODS = methods_of(node_service_pb2)
AGENT_METHODS = [
    f"/muster.agent.v1.AgentService/{name}" for name in ("Attach", "FetchBlobs", "AppendLogs")
]
STANDARD_METHODS = [
    "/grpc.health.v1.Health/Check",
    "/grpc.health.v1.Health/Watch",
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
]
ALL_METHODS = (
    JOB_METHODS + NODE_METHODS + methods_of(blob_service_pb2) + AGENT_METHODS + STANDARD_METHODS
)


def assert_all_answer(cluster, methods, authorization, code):
    """Sends each method one empty message: on the wire, every kind of call is a stream."""
    metadata = [] if authorization is None else [("authorization", authorization)]
    codes = {}
    with grpc.insecure_channel(cluster.address) as channel:
        for method in methods:
            call = channel.stream_stream(method)(iter([b""]), metadata=metadata, timeout=DEADLINE_S)
            try:
                next(call, None)
                codes[method] = grpc.StatusCode.OK
            except grpc.RpcError as error:
                codes[method] = error.code()
    assert codes == dict.fromkeys(methods, code)


@pytest.mark.parametrize(
    "template", [None, "Bearer ", "Bearer wrong", "Bearer {token:.8}", "Bearer {token}0"]
)
def test_no_call_is_answered_without_the_right_token(cluster, template):
    authorization = template and template.format(token=cluster.token)
    assert_all_answer(cluster, ALL_METHODS, authorization, grpc.StatusCode.UNAUTHENTICATED)


def test_agents_token_cannot_touch_jobs_or_nodes(cluster):
    authorization = f"Bearer {cluster.agent_token}"
    methods = JOB_METHODS + NODE_METHODS
    assert_all_answer(cluster, methods, authorization, grpc.StatusCode.PERMISSION_DENIED)


def test_users_token_cannot_act_as_an_agent(cluster):
    authorization = f"Bearer {cluster.token}"
    assert_all_answer(cluster, AGENT_METHODS, authorization, grpc.StatusCode.PERMISSION_DENIED)


def test_health_answers_with_a_token(cluster):
    serving = b"\x08\x01"  # HealthCheckResponse{status: SERVING}
    with muster.connect(address=cluster.address, token=cluster.token) as channel:
        check = channel.unary_unary("/grpc.health.v1.Health/Check")
        assert check(b"", timeout=DEADLINE_S) == serving


def grpcurl(cluster, *arguments):
    header = f"authorization: Bearer {cluster.token}"
    command = cluster.spawn("grpcurl", "-plaintext", "-H", header, cluster.address, *arguments)
    return command.finish().out


def test_generic_client_can_check_health(cluster):
    assert json.loads(grpcurl(cluster, "grpc.health.v1.Health/Check")) == {"status": "SERVING"}


def test_reflection_lets_a_generic_client_find_and_call_the_api(cluster):
    services = {f"muster.v1.{name}Service" for name in ("Job", "Node", "Blob")}
    assert services <= set(grpcurl(cluster, "list").split())

    reply = json.loads(grpcurl(cluster, "muster.v1.NodeService/ListNodes"))
    assert [node["name"] for node in reply["nodes"]] == ["node-1", "node-2"]
