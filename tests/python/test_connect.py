"""muster.connect(), against a mock scheduler on loopback."""

import hashlib
import json
import os
import signal
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import muster
from muster._connection.settings import name_to_save_as, resolve_endpoint, save_endpoint
from muster._connection.sign_in import _fetch_authority

KINDS = ["unary_unary", "unary_stream", "stream_unary", "stream_stream"]


def echo_metadata(_request, context):
    return json.dumps([list(item) for item in context.invocation_metadata()]).encode()


def stream_metadata(request, context):
    yield echo_metadata(request, context)


def metadata_seen(channel, kind="unary_unary", **options):
    """Makes a call of the given kind, and returns the metadata that the server got."""
    request = iter([b""]) if kind.startswith("stream") else b""
    reply = getattr(channel, kind)(f"/Mock/{kind}")(request, **{"timeout": 20, **options})
    return dict(json.loads(next(reply) if kind.endswith("stream") else reply))


def token_seen(**arguments):
    with muster.connect(**arguments) as channel:
        return metadata_seen(channel)["authorization"].removeprefix("Bearer ")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("MUSTER_ADDRESS", "MUSTER_TOKEN", "MUSTER_CA_FILE", "MUSTER_CLUSTER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("MUSTER_HOME", str(tmp_path))
    return tmp_path


def save(folder, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "client.json").write_text(json.dumps({"version": 1, "local": True, **settings}))


@pytest.fixture
def serve():
    """Starts a mock that answers every call with its metadata, and returns its address."""
    servers = []

    def start(credentials=None, port=0):
        handlers = {
            kind: getattr(grpc, f"{kind}_rpc_method_handler")(
                stream_metadata if kind.endswith("stream") else echo_metadata
            )
            for kind in KINDS
        }
        server = grpc.server(
            ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("Mock", handlers)]
        )
        if credentials:
            port = server.add_secure_port(f"127.0.0.1:{port}", credentials)
        else:
            port = server.add_insecure_port(f"127.0.0.1:{port}")
        server.start()
        servers.append(server)
        return f"127.0.0.1:{port}"

    yield start
    for server in servers:
        server.stop(0).wait()


def make_certificate(folder, name, host="IP:127.0.0.1"):
    """Returns a self-signed certificate's path, and a server's credentials that present it."""
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={host}"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *subject, *files], check=True, capture_output=True)
    return certificate, grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_call_carries_the_token_beside_its_own_metadata(serve, kind):
    with muster.connect(serve(), "secret") as channel:
        assert metadata_seen(channel, kind)["authorization"] == "Bearer secret"
        seen = metadata_seen(channel, kind, metadata=[("note", "mine")])
    assert (seen["authorization"], seen["note"]) == ("Bearer secret", "mine")


def test_a_call_keeps_its_deadline(serve):
    with muster.connect(serve(), "secret") as channel, pytest.raises(grpc.RpcError) as failure:
        metadata_seen(channel, timeout=-1)
    assert failure.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED


def test_leaving_the_block_closes_the_channel(serve):
    with muster.connect(serve(), "secret") as channel:
        assert isinstance(channel, grpc.Channel)
    with pytest.raises(ValueError, match="closed"):
        metadata_seen(channel)


def test_arguments_beat_variables_which_beat_the_file(serve, home, monkeypatch):
    save(home, address=serve(), token="saved")
    assert token_seen() == "saved"
    monkeypatch.setenv("MUSTER_TOKEN", "variable\n")
    assert token_seen() == "variable"
    assert token_seen(token="argument") == "argument"

    monkeypatch.setenv("MUSTER_ADDRESS", "variable.invalid")
    monkeypatch.setenv("MUSTER_CA_FILE", "variable.pem")
    endpoint = resolve_endpoint(None, None, None)
    assert (endpoint.address.first.host, endpoint.ca_file.name) == (
        "variable.invalid",
        "variable.pem",
    )
    endpoint = resolve_endpoint("argument.invalid", None, "argument.pem")
    assert (endpoint.address.first.host, endpoint.ca_file.name) == (
        "argument.invalid",
        "argument.pem",
    )


def test_the_file_is_in_the_xdg_places_without_a_home(serve, home, monkeypatch):
    save(home / ".config/muster", address=serve(), token="default")
    save(home / "xdg/muster", address=serve(), token="xdg")
    monkeypatch.delenv("MUSTER_HOME")
    monkeypatch.setenv("HOME", str(home))
    assert token_seen() == "default"
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "xdg"))
    assert token_seen() == "xdg"


def test_saved_credentials_stay_with_the_saved_address(serve, home):
    own, other = serve(), serve()
    save(home, address=own, token="saved", ca_file="/absent.pem")
    with pytest.raises(muster.SettingsError, match=f"no token for {other}.*is for {own}"):
        muster.connect(other)
    assert token_seen(address=other, token="given") == "given"


def test_the_saved_address_is_recognised_however_it_is_written(home):
    save(home, address="head.invalid:7411", token="saved")
    assert resolve_endpoint(" HEAD.invalid ", None, None).token == "saved"


def test_a_given_file_takes_the_place_of_the_variables(home, monkeypatch):
    save(home / "team", address="team.invalid", token="team", ca_file="ca.pem")
    monkeypatch.setenv("MUSTER_ADDRESS", "variable.invalid")
    monkeypatch.setenv("MUSTER_TOKEN", "variable")
    endpoint = resolve_endpoint(None, None, None, home / "team/client.json")
    assert (endpoint.address.first.host, endpoint.token) == ("team.invalid", "team")
    assert endpoint.ca_file == home / "team/ca.pem"
    with pytest.raises(muster.SettingsError, match=r"no settings file.*absent\.json"):
        muster.Client(home / "absent.json")


def test_a_named_cluster_comes_after_an_address_and_before_the_current_one(home, monkeypatch):
    def chosen(**arguments):
        endpoint = resolve_endpoint(None, None, None, **arguments)
        return endpoint.address.first.host, endpoint.token

    save(home, address="current.invalid", token="current")
    (home / "clusters").mkdir()
    for name in ("lab", "attic"):
        settings = {"address": f"{name}.invalid", "token": name, "ca_file": f"{name}.pem"}
        (home / f"clusters/{name}.json").write_text(json.dumps(settings))

    monkeypatch.setenv("MUSTER_CLUSTER", "lab")
    assert chosen() == ("lab.invalid", "lab")
    assert resolve_endpoint(None, None, None).ca_file == home / "clusters/lab.pem"
    assert chosen(cluster="attic") == ("attic.invalid", "attic")
    assert chosen(settings=home / "client.json") == ("current.invalid", "current")
    with pytest.raises(muster.SettingsError, match="saved as cellar; there are attic, lab"):
        muster.Client(cluster="cellar")

    monkeypatch.setenv("MUSTER_ADDRESS", "variable.invalid")
    with pytest.raises(muster.SettingsError, match=r"no token for variable.*is for lab"):
        chosen()


def test_a_byte_order_mark_is_read_past(serve, home):
    settings = json.dumps({"version": 1, "address": serve(), "token": "saved"})
    (home / "client.json").write_text(settings, encoding="utf-8-sig")
    assert token_seen() == "saved"


def test_a_proxy_in_the_environment_is_ignored(serve, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        for name in ("grpc_proxy", "https_proxy", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{refusing.getsockname()[1]}")
        for name in ("no_grpc_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert token_seen(address=serve(), token="secret") == "secret"


def test_tls_trusts_the_ca_file_and_nothing_else(serve, home):
    certificate, credentials = make_certificate(home, "ours")
    stranger, _ = make_certificate(home, "stranger")
    save(home, address=serve(credentials), token="saved", ca_file=str(certificate))
    assert token_seen() == "saved"
    with pytest.raises(grpc.RpcError):
        token_seen(ca_file=stranger)


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("localhost", ("insecure_channel", "dns:///localhost:7411")),
        ("127.0.0.1:9", ("insecure_channel", "dns:///127.0.0.1:9")),
        ("[::1]", ("insecure_channel", "dns:///[::1]:7411")),
        ("head.invalid", ("secure_channel", "dns:///head.invalid:7411")),
        ("localhost.invalid:9", ("secure_channel", "dns:///localhost.invalid:9")),
    ],
)
def test_only_loopback_is_plain_text(monkeypatch, address, expected):
    opened = []
    for name in ("insecure_channel", "secure_channel"):
        monkeypatch.setattr(grpc, name, lambda target, *_, name=name: opened.append((name, target)))
    muster.connect(address, "secret")
    assert opened == [expected]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        (b"[]", "not a JSON object"),
        (b'{"version": 2}', "has version 2"),
        (b'{"version": 1}', 'no "address"'),
        (b'{"version": 1, "address": "localhost", "token": 7}', '"token" is not a string'),
        (b'{"version": 1, "address": "a b"}', "not an address"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(home, content, cause):
    (home / "client.json").write_bytes(content)
    with pytest.raises(muster.SettingsError, match=rf"client\.json.*{cause}"):
        muster.connect()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, r"no scheduler is set.*client\.json.*muster up"),
        ({"cluster": "lab"}, "no cluster is saved as lab; sign in"),
        ({"cluster": "../client"}, "no name for a cluster"),
        ({"address": "localhost"}, "no token for localhost:7411; set MUSTER_TOKEN"),
        ({"address": "http://localhost", "token": "t"}, "not an address; write HOST:PORT"),
        ({"address": "localhost,", "token": "t"}, "'' is not an address"),
        ({"address": ",".join(["localhost"] * 9)}, "there are 9 addresses; list at most 8"),
        ({"address": "localhost:65536", "token": "t"}, "not an address"),
        ({"address": "localhost", "token": "two words"}, "copy it again"),
        ({"address": "localhost", "token": "t", "ca_file": "/absent.pem"}, "cannot read.*absent"),
        ({"address": "localhost", "token": "t", "ca_file": "/dev/null"}, "holds no certificate"),
    ],
)
def test_missing_or_bad_settings_say_what_to_do(arguments, message):
    with pytest.raises(muster.SettingsError, match=message):
        muster.connect(**arguments)


@pytest.fixture
def standby():
    """A loopback port that refuses connections, until `serve` is given it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def names(monkeypatch):
    """Stands in for the name server, which knows these names and no others."""
    known = {"head1.invalid": "127.0.0.1", "head2.invalid": "127.0.0.1", "localhost": "127.0.0.1"}
    look_up = socket.getaddrinfo

    def getaddrinfo(host, port, family=0, type=0):  # noqa: A002
        return look_up(known.get(host, host), port, family, type, flags=socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)


@pytest.mark.parametrize(
    "pattern",
    ["127.0.0.1:{standby},{leader}", "{leader}, localhost:{standby}", "[::1]:{standby},{leader}"],
)
def test_of_several_addresses_the_one_that_listens_is_used(serve, standby, pattern):
    address = pattern.format(standby=standby, leader=serve())
    assert token_seen(address=address, token="secret") == "secret"


def test_every_head_must_show_the_first_hosts_name(serve, standby, names, home):
    certificate, credentials = make_certificate(home, "ours", "DNS:head1.invalid")
    leader = serve(credentials).replace("127.0.0.1", "head2.invalid")
    given = {"token": "secret", "ca_file": certificate}
    assert token_seen(address=f"head1.invalid:{standby},gone.invalid,{leader}", **given) == "secret"
    with pytest.raises(grpc.RpcError):
        token_seen(address=f"{leader},head1.invalid:{standby}", **given)


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("localhost:1,127.0.0.1:2", ("insecure_channel", "ipv4:127.0.0.1:1,127.0.0.1:2")),
        ("localhost:1,[::1]:2", ("insecure_channel", "ipv6:[::ffff:127.0.0.1]:1,[::1]:2")),
        ("localhost:1,head1.invalid:2", ("secure_channel", "ipv4:127.0.0.1:1,127.0.0.1:2")),
        ("gone.invalid,a..invalid,localhost", ("secure_channel", "ipv4:127.0.0.1:7411")),
    ],
)
def test_a_list_is_plain_text_only_if_all_of_it_is_loopback(monkeypatch, names, address, expected):
    opened = []
    for name in ("insecure_channel", "secure_channel"):
        monkeypatch.setattr(grpc, name, lambda target, *_, name=name: opened.append((name, target)))
    muster.connect(address, "secret")
    assert opened == [expected]


def test_a_list_of_which_no_name_resolves_is_unavailable(names):
    with pytest.raises(muster.UnavailableError, match=r"a\.invalid:7411,b\.invalid:7411.*resolves"):
        muster.Client(address="a.invalid,b.invalid", token="secret")


def test_the_saved_token_goes_only_where_every_address_was_saved(home, monkeypatch):
    save(home, address="head1.invalid,head2.invalid:9", token="saved")
    for address in (None, "head2.invalid:9", "HEAD2.invalid:9, head1.invalid:7411"):
        assert resolve_endpoint(address, None, None).token == "saved"
    for address in ("head1.invalid,other.invalid", "head1.invalid,head2.invalid:10"):
        monkeypatch.setenv("MUSTER_ADDRESS", address)
        with pytest.raises(muster.SettingsError, match=r"no token for head1.*is for head1"):
            resolve_endpoint(None, None, None)


def test_a_login_that_adds_a_standby_is_to_the_same_cluster(home):
    both = resolve_endpoint("head1.invalid,head2.invalid", "given", None)
    assert name_to_save_as(both, None, replace=False) == "head1.invalid"
    save(home, address="head1.invalid", token="saved", name="lab", local=False)
    save_endpoint(both, name_to_save_as(both, None, replace=False))
    saved = json.loads((home / "clusters/lab.json").read_text())
    assert saved["address"] == "head1.invalid:7411,head2.invalid:7411"


def test_an_invitations_authority_is_fetched_from_the_head_that_listens(serve, standby, home):
    certificate, credentials = make_certificate(home, "ours")
    pin = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).hexdigest()
    heads = resolve_endpoint(f"127.0.0.1:{standby},{serve(credentials)}", "t", None).address
    assert _fetch_authority(heads, pin) == certificate.read_text()
    with pytest.raises(muster.AuthenticationError, match="does not show the authority"):
        _fetch_authority(heads, "0" * 64)


LEADER = """
import concurrent.futures, grpc
handlers = {"unary_unary": grpc.unary_unary_rpc_method_handler(lambda *_: b"[]")}
mock = grpc.method_handlers_generic_handler("Mock", handlers)
server = grpc.server(concurrent.futures.ThreadPoolExecutor(1), [mock])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
server.wait_for_termination()
"""


def test_a_frozen_leader_is_left_for_a_standby_that_listens_only_later(serve, standby):
    with subprocess.Popen([sys.executable, "-c", LEADER], stdout=subprocess.PIPE) as leader:
        try:
            address = f"127.0.0.1:{int(leader.stdout.readline())},127.0.0.1:{standby}"
            with muster.connect(address, "secret") as channel:
                assert metadata_seen(channel) == {}
                leader.send_signal(signal.SIGSTOP)
                os.waitpid(leader.pid, os.WUNTRACED)
                # Both limits are below what gRPC would take by itself.
                with pytest.raises(grpc.RpcError) as failure:
                    metadata_seen(channel, timeout=18)
                assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
                with pytest.raises(grpc.RpcError):
                    metadata_seen(channel, timeout=1)  # By now it has tried both.
                serve(port=standby)
                assert "authorization" in metadata_seen(channel, timeout=15, wait_for_ready=True)
        finally:
            leader.kill()
