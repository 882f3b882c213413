"""`muster forward`, to a plain server and to a real Jupyter."""

import hashlib
import os
import re
import signal
import socket
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import DEADLINE_S, assert_mentions, eventually, free_port, held_port, python, shell

# It answers only at the end of a request, with its digest and then the request itself.
ECHO_SERVER = """
    import hashlib, socketserver
    class Echo(socketserver.StreamRequestHandler):
        def handle(self):
            request = self.rfile.read()
            self.wfile.write(hashlib.sha256(request).digest() + request)
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo)
    print(server.server_address[1])
    server.serve_forever()
"""
RUN_A_CELL = """
    import json, sys, requests, websocket
    address, token, code = sys.argv[1:]
    kernels = f"{address}/api/kernels"
    assert requests.get(f"http://{kernels}").status_code == 403
    kernel = requests.post(f"http://{kernels}?token={token}").json()["id"]
    channels = websocket.create_connection(f"ws://{kernels}/{kernel}/channels?token={token}")
    header = {"msg_id": "1", "msg_type": "execute_request", "session": "1", "version": "5.3"}
    cell = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
    channels.send(json.dumps(cell | {"content": {"code": code, "silent": False}}))
    while (reply := json.loads(channels.recv()))["msg_type"] not in ("stream", "error"):
        pass
    print(reply["content"]["text"], end="")
"""


def local_port(forwarding):
    forwarding.wait_for_output(b"\n")
    return int(re.fullmatch(rb"127\.0\.0\.1:(\d+)\n", forwarding.stdout)[1])


def exchange(port, request):
    with socket.create_connection(("127.0.0.1", port), DEADLINE_S) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as reply:
            return reply.read()


def echoes(port, request=b"hello"):
    try:
        return exchange(port, request) == hashlib.sha256(request).digest() + request
    except OSError:
        return False


def start_server(cluster):
    """Returns the job, and the port that it listens on."""
    job = cluster.submit(*python(ECHO_SERVER))
    return job, int(cluster.wait_for_log(job, b"\n"))


def test_connections_carry_their_own_bytes_side_by_side(cluster):
    job, remote = start_server(cluster)
    port = local_port(cluster.start("forward", job, remote))
    requests = [b"", *(os.urandom(4 << 20) for _ in range(5))]

    with socket.create_connection(("127.0.0.1", port)), ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda request: echoes(port, request), requests))
    assert port != remote, "the server has that number on this machine"


def test_local_port_is_the_one_asked_for_or_refused(cluster):
    job, remote = start_server(cluster)
    with held_port(listening=True) as taken:
        refused = cluster.cli("forward", job, remote, "--local-port", taken, status=1)
    assert_mentions(refused.err, taken, "in use")

    wanted = free_port()
    forwarding = cluster.start("forward", job, remote, "--local-port", wanted)

    assert local_port(forwarding) == wanted
    assert echoes(wanted)


def test_forward_waits_for_the_job_and_ends_with_it(cluster, gate):
    job = cluster.submit("--hold", *shell(gate.shell))
    forwarding = cluster.start("forward", job, free_port())
    eventually(lambda: forwarding.err, "a word on the wait")
    assert forwarding.stdout == b""

    cluster.cli("release", job)
    local_port(forwarding)
    gate.open()

    assert_mentions(forwarding.finish().err, job, "SUCCEEDED")
    assert_mentions(cluster.cli("forward", job, 8888, status=1).err, job, "ended")


def test_ctrl_c_ends_the_forwarding_and_not_the_job(cluster):
    job, remote = start_server(cluster)
    forwarding = cluster.start("forward", job, remote)
    port = local_port(forwarding)
    assert echoes(port)

    forwarding.popen.send_signal(signal.SIGINT)

    forwarding.finish(status=None)
    assert not echoes(port)
    assert echoes(remote)


def test_port_on_which_nothing_listens_is_named_and_forwarding_goes_on(cluster, gate):
    job = cluster.submit(*shell(gate.shell))
    # It is free here too, so a forwarder that took the same number would be calling itself.
    remote = free_port()
    forwarding = cluster.start("forward", job, remote)

    assert not echoes(local_port(forwarding))

    eventually(lambda: "nothing listens" in forwarding.err, "a word on the connection")
    assert_mentions(forwarding.err, f"nothing listens on port {remote}")
    assert forwarding.popen.poll() is None


def test_forward_outlasts_a_restart_of_both_daemons(start_cluster):
    cluster = start_cluster()
    port = local_port(cluster.start("forward", *start_server(cluster)))
    assert echoes(port)

    cluster.scheduler().kill()
    cluster.agent().kill()
    cluster.up()

    eventually(lambda: echoes(port), "a connection to get through")


@pytest.mark.parametrize("port", ["0", "65536", "web"])
def test_what_is_no_port_is_refused(cluster, port):
    assert_mentions(cluster.cli("forward", 1, port, status=2).err, "port", port)


def test_cell_runs_in_a_jobs_jupyter(cluster, clients, tmp_path):
    options = ("--no-browser", "--allow-root", "--ip", "127.0.0.1", "--port", free_port())
    server = ("--", clients / "jupyter-server", *options)
    job = cluster.submit("--gpus", 1, "--env", f"HOME={tmp_path}", *server)
    link = rb"http://127\.0\.0\.1:(\d+)/\?token=(\w+)\s"
    remote, token = eventually(lambda: re.search(link, cluster.logs(job)), "Jupyter").groups()
    port = local_port(cluster.start("forward", job, int(remote)))
    eventually(lambda: b"version" in exchange(port, b"GET /api HTTP/1.0\r\n\r\n"), "an answer")

    code = "import os; print(6 * 7, os.environ['MUSTER_JOB_ID'])"
    script = ("-c", textwrap.dedent(RUN_A_CELL), f"127.0.0.1:{port}", token.decode(), code)

    assert cluster.spawn(clients / "python", *script).finish().out == f"42 {job}\n"
