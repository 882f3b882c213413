"""The scheduler's HTTP side. web/ has the tests with a browser."""

import hashlib
import http.client
import re
from urllib.parse import urlsplit

import grpc
import pytest

import muster
from harness import assert_mentions, eventually, free_port, shell, unique, write_tree
from muster.v1 import (
    blob_service_pb2,
    file_pb2,
    job_pb2,
    job_service_pb2,
    job_service_pb2_grpc,
)
from stored import damage_stored
from web_client import Browser, frame

LIST = "JobService/ListJobs"


def new_browser(cluster):
    return Browser(cluster.cli("web", "--url").out.strip())


@pytest.fixture
def browser(cluster):
    signed_in = new_browser(cluster)
    assert signed_in.sign_in().status == 200
    return signed_in


def test_link_signs_in_once_and_holds_no_token(cluster):
    first = new_browser(cluster)
    assert first.url.path == "/jobs"
    assert cluster.token not in first.url.geturl()
    assert first.call(LIST).status == 401

    cookie = first.sign_in().headers["Set-Cookie"]
    assert_mentions(cookie, "HttpOnly", "SameSite=Strict")
    assert cluster.token not in cookie
    assert first.call(LIST).messages()[1] == 0

    again = Browser(first.url.geturl()).sign_in()
    assert again.status == 401
    assert_mentions(again.error, "used", "muster web")


def test_only_a_users_token_signs_in(cluster):
    assert new_browser(cluster).sign_in(token="x" * 64).status == 401
    assert new_browser(cluster).sign_in(token=cluster.agent_token).status == 403
    assert new_browser(cluster).sign_in(token=7).status == 400
    assert new_browser(cluster).sign_in(token=cluster.token + "\r\n").status == 200


def test_half_of_a_session_is_nothing(cluster, browser):
    job = cluster.complete(*shell("echo secret > outputs/a.txt"))
    assert browser.file("outputs", job=job, path="a.txt").body == b"secret\n"

    assert browser.call(LIST, Cookie=None).status == 401
    assert browser.call(LIST, Muster_Key=None).status == 401
    assert browser.call(LIST, Muster_Key="0" * 64).status == 401
    assert browser.request("GET", "/session", Muster_Key=None).status == 401
    assert browser.file("outputs", job=job, path="a.txt", ticket="").status == 401
    other = new_browser(cluster)
    other.sign_in()
    assert other.file("outputs", job=job, path="a.txt", ticket=browser.ticket).status == 401

    cookie = browser.headers["Cookie"].partition("=")[2]
    with muster.connect(cluster.address, cookie) as channel, pytest.raises(grpc.RpcError) as error:
        job_service_pb2_grpc.JobServiceStub(channel).ListJobs(job_service_pb2.ListJobsRequest())
    assert error.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_session_outlives_a_restart_and_ends_at_sign_out(start_cluster):
    cluster = start_cluster("--nodes", 0)
    stays, leaves = new_browser(cluster), new_browser(cluster)
    stays.sign_in()
    leaves.sign_in()
    assert leaves.request("DELETE", "/session").status == 200
    assert leaves.call(LIST).status == 401

    cluster.scheduler().kill()
    cluster.up()
    assert stays.call(LIST).messages()[1] == 0
    assert leaves.call(LIST).status == 401

    cluster.scheduler().kill()
    (cluster.home / "local/scheduler/admin.token").unlink()
    cluster.up()
    assert stays.call(LIST).status == 401


@pytest.mark.parametrize("method", ["WebService/CreateSignInCode", "ClusterService/ReadBackup"])
def test_session_cannot_get_a_longer_lasting_credential(browser, method):
    assert browser.call(method).status == 403


def test_other_sites_and_forms_are_refused(cluster, browser):
    for site in ("cross-site", "same-site"):
        assert browser.call(LIST, Sec_Fetch_Site=site).status == 403
    assert browser.call(LIST, Content_Type="text/plain").status == 400
    as_form = f'{{"token": "{cluster.token}"}}'
    assert browser.request("POST", "/session", as_form, Content_Type="text/plain").status == 400
    preflight = browser.request("OPTIONS", f"/api/muster.v1.{LIST}", Origin="http://127.0.0.1:1")
    assert "Access-Control-Allow-Origin" not in preflight.headers


def test_gateway_has_the_permissions_of_grpc(cluster):
    script = new_browser(cluster)
    assert script.call(LIST, Authorization=f"Bearer {cluster.token}").messages()[1] == 0
    as_agent = {"Authorization": f"Bearer {cluster.agent_token}"}
    assert script.call(LIST, **as_agent).status == 403
    path = "/api/muster.agent.v1.AgentService/Connect"
    assert script.request("POST", path, frame(b""), **as_agent).status in (404, 413)


def test_calls_carry_streams_and_errors(cluster, browser):
    data = unique("blob").encode() * 300_000
    digest = hashlib.sha256(data).hexdigest()
    half = len(data) // 2
    pieces = [
        blob_service_pb2.UploadBlobsRequest(
            chunks=[file_pb2.BlobChunk(digest=digest, data=piece, last=last)]
        )
        for piece, last in ((data[:half], False), (data[half:], True))
    ]
    assert browser.call("BlobService/UploadBlobs", *pieces).messages()[1] == 0
    missing = blob_service_pb2.FindMissingBlobsRequest(digests=[digest])
    assert browser.call("BlobService/FindMissingBlobs", missing).messages()[0] == [b""]

    job = cluster.complete("--", "seq", 200_000)
    replies, code, _ = browser.call(
        "JobService/StreamLogs", job_service_pb2.StreamLogsRequest(id=job)
    ).messages()
    log = b"".join(job_service_pb2.StreamLogsResponse.FromString(r).data for r in replies)
    assert (code, log) == (0, cluster.logs(job))

    empty = job_service_pb2.SubmitJobRequest(spec=job_pb2.JobSpec())
    _, code, words = browser.call("JobService/SubmitJob", empty).messages()
    assert code == grpc.StatusCode.INVALID_ARGUMENT.value[0]
    assert_mentions(words, "command")


def test_calls_that_would_stay_open_or_are_malformed_are_refused(browser):
    follow = job_service_pb2.StreamLogsRequest(id=1, follow=True)
    assert_mentions(browser.call("JobService/StreamLogs", follow).error, "stays open")
    assert_mentions(browser.call("JobService/WatchJob").error, "stays open")
    path, kind = f"/api/muster.v1.{LIST}", {"Content_Type": "application/grpc-web+proto"}
    assert_mentions(browser.request("POST", path, b"\0\0\0\0\x09ab", **kind).error, "ends within")
    assert_mentions(browser.request("POST", path, b"\0\xff\0\0\0", **kind).error, "4 MiB")
    assert_mentions(browser.call("JobService/StreamLogs", *[type(follow)(id=1)] * 2).error, "one")
    unknown = browser.call("JobService/NoSuchCall")
    assert unknown.status == 404
    assert_mentions(unknown.error, "no such call")
    assert browser.call(LIST).messages()[1] == 0


def test_large_body_is_refused_unread(cluster):
    connection = http.client.HTTPConnection(new_browser(cluster).url.netloc, timeout=60)
    connection.request("POST", "/session", headers={"Content-Length": str(1 << 40)})
    assert connection.getresponse().status == 413
    connection.close()


def test_only_plain_pictures_are_shown_and_names_stay_in_their_header(cluster, browser, folder):
    odd = 'a"\r\nSet-Cookie: x=1 ü.html'
    files = {odd: "<script>", "b.svg": "<svg/>", "c.PNG": "png", "empty": "", "sub/d": "d"}
    write_tree(folder / "files", files)
    job = cluster.complete(*shell("cp -r files/. outputs; ln -s /etc/passwd outputs/link"))

    for path, content in files.items():
        reply = browser.file("outputs", job=job, path=path)
        assert reply.body == content.encode()
        assert "sandbox" in reply.headers.get_all("Content-Security-Policy")
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert "Set-Cookie" not in reply.headers
        kind = (reply.headers["Content-Type"], reply.headers.get_content_disposition())
        shown = path == "c.PNG"
        assert kind == (
            ("image/png", "inline") if shown else ("application/octet-stream", "attachment")
        )
        assert reply.headers.get_filename() == path.rpartition("/")[2]
    for path in ("sub", "link", ""):
        assert_mentions(browser.file("outputs", job=job, path=path).error, "not a file")
    assert browser.file("outputs", job=job, path="../x").status == 404

    name = unique("set")
    cluster.cli("data", "add", name, "files")
    assert browser.file("data", name=name, version=1, path="sub/d").body == b"d"


def test_download_can_carry_on_and_never_completes_when_damaged(cluster, browser):
    content = f"{unique('line')}\n" + "".join(f"{i}\n" for i in range(1, 1_000_001))
    job = cluster.complete(*shell(f"(echo {content.split()[0]}; seq 1000000) > outputs/big"))
    whole = browser.file("outputs", job=job, path="big")
    assert (whole.body.decode(), whole.headers["Content-Length"]) == (content, str(len(content)))
    rest = browser.file("outputs", "bytes=5000000-", job=job, path="big")
    assert (rest.status, rest.body) == (206, whole.body[5_000_000:])

    damage_stored(cluster, content)
    with pytest.raises(http.client.IncompleteRead):
        browser.file("outputs", job=job, path="big")


def test_every_route_gives_the_page_under_a_strict_policy(cluster):
    visitor = new_browser(cluster)
    page = visitor.request("GET", "/experiments/a%2Fb")
    assert page.body == visitor.request("GET", "/").body
    policy = page.headers["Content-Security-Policy"]
    assert_mentions(policy, "default-src 'none'", "frame-ancestors 'none'")
    assert "unsafe" not in policy
    [script] = re.findall(r'src="(/assets/[^"]+\.js)"', page.body.decode())
    assert_mentions(visitor.request("GET", script).headers["Content-Type"], "javascript")
    assert visitor.request("GET", "/assets/../../etc/passwd").status == 404


def test_requests_are_served_beside_many_open_connections(browser):
    pages = [http.client.HTTPConnection(browser.url.netloc, timeout=60) for _ in range(300)]
    for page in pages:
        page.request("GET", "/favicon.svg")
    assert browser.call(LIST).messages()[1] == 0
    for page in reversed(pages):
        assert page.getresponse().status == 200
        page.close()


def test_run_prints_a_link_that_signs_nobody_in(cluster):
    [link] = re.findall(r"http://\S+", cluster.cli("run", "--", "true").err)
    job = cluster.job_ids("--all", "--limit", 1)[0]
    assert link == cluster.cli("web", job, "--url").out.partition("#")[0]
    assert link.endswith(f"/jobs/{job}")


def test_web_opens_the_users_browser(cluster, folder):
    opener = folder / "open"
    opener.write_text(f'#!/bin/sh\necho "$1" > {folder}/part && mv {folder}/part {folder}/link\n')
    opener.chmod(0o755)
    assert cluster.cli("web", env={"BROWSER": str(opener)}).out == ""
    eventually((folder / "link").exists, "the browser to start")
    assert Browser((folder / "link").read_text().strip()).sign_in().status == 200

    bare = cluster.cli("web", env={"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""})
    assert_mentions(bare.err, "ssh -N -L")
    assert "#sign-in=" in bare.out


def test_web_address_can_be_chosen(start_cluster, folder):
    port = free_port()
    config = folder / "scheduler.yaml"
    config.write_text(f"web_listen: 127.0.0.1:{port}\nweb_url: https://muster.example.org/\n")
    cluster = start_cluster("--nodes", 0, "--config", config)
    link = urlsplit(cluster.cli("web", "--url").out.strip())
    assert (link.scheme, link.netloc) == ("https", "muster.example.org")
    behind_proxy = Browser(f"http://127.0.0.1:{port}#{link.fragment}")
    assert "Secure" in behind_proxy.sign_in().headers["Set-Cookie"]


def test_page_is_not_served_beyond_loopback_in_plain_text(client, tmp_path):
    refused = client.spawn(
        *("muster-scheduler", "--state-dir", tmp_path / "state"),
        *("--listen", f"127.0.0.1:{free_port()}", "--web-listen", f"0.0.0.0:{free_port()}"),
    ).finish(status=2)
    assert_mentions(refused.err, "web page", "TLS")
