"""Makes any call that a scheduler's reflection lists, with any token, by gRPC or by gRPC-Web."""

import queue
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from harness import DEADLINE_S
from web_client import frame

CODES = {code.value[0]: code.name for code in grpc.StatusCode}
# Agents serve this one, although its file is among the scheduler's.
FETCH_RANGES = "muster.agent.v1.PeerService/FetchRanges"
PEER_NAME = "peer.muster.invalid"


@dataclass
class Answer:
    code: str
    words: str = ""
    # The first message.
    reply: object = None


class RawApi:
    """Methods are named in full, like `muster.v1.JobService/GetJob`, and requests are dicts."""

    def __init__(self, member):
        with tempfile.TemporaryDirectory() as scratch:
            protoset = Path(scratch, "protoset")
            member.spawn(
                *("grpcurl", "-cacert", member.ca_file, "-protoset-out", protoset),
                *("-H", f"authorization: Bearer {member.token}", member.address, "describe"),
            ).finish()
            files = descriptor_pb2.FileDescriptorSet.FromString(protoset.read_bytes()).file
        pool = descriptor_pool.DescriptorPool()
        self.methods = {
            f"{service.full_name}/{method.name}": method
            for file in files
            for service in pool.AddSerializedFile(
                file.SerializeToString()
            ).services_by_name.values()
            for method in service.methods
        }
        trust = grpc.ssl_channel_credentials(member.ca_file.read_bytes())
        self._channel = grpc.secure_channel(member.address, trust)

    def _encode(self, method, request):
        message = message_factory.GetMessageClass(self.methods[method].input_type)()
        return json_format.ParseDict(request, message).SerializeToString()

    def _decode(self, method, reply):
        return message_factory.GetMessageClass(self.methods[method].output_type).FromString(reply)

    def by_grpc(self, token, method, request, headers=()):
        metadata = [*headers, *([("authorization", f"Bearer {token}")] if token else [])]
        requests = queue.SimpleQueue()
        requests.put(self._encode(method, request))
        # Only a call that streams both ways stays open for its answer.
        if not (self.methods[method].client_streaming and self.methods[method].server_streaming):
            requests.put(None)
        # On the wire, every kind of call is a stream.
        call = self._channel.stream_stream(f"/{method}")(
            iter(requests.get, None), metadata=metadata, timeout=DEADLINE_S
        )
        try:
            return Answer("OK", reply=self._decode(method, next(call, b"")))
        except grpc.RpcError as error:
            return Answer(error.code().name, error.details())
        finally:
            requests.put(None)
            call.cancel()

    def fetch_ranges(self, source, request):
        """Asks the node that one of FindPeers' sources names."""
        trust = grpc.ssl_channel_credentials(source.certificate.encode())
        options = [("grpc.ssl_target_name_override", PEER_NAME)]
        with grpc.secure_channel(source.address, trust, options) as channel:
            call = channel.unary_unary(f"/{FETCH_RANGES}")
            try:
                reply = call(self._encode(FETCH_RANGES, request), timeout=DEADLINE_S)
            except grpc.RpcError as error:
                return Answer(error.code().name, error.details())
        return Answer("OK", reply=self._decode(FETCH_RANGES, reply))

    def by_web(self, browser, method, request):
        body = frame(self._encode(method, request))
        reply = browser.request(
            "POST", f"/api/{method}", body, Content_Type="application/grpc-web+proto"
        )
        if reply.status != 200:
            return answer_of(reply)
        messages, code, words = reply.messages()
        return Answer(CODES[code], words, self._decode(method, messages[0]) if messages else None)

    def close(self):
        self._channel.close()


def answer_of(reply):
    """The code and the words of a plain HTTP reply."""
    if reply.status == 200:
        return Answer("OK", reply=reply.body)
    code = CODES[int(reply.headers["grpc-status"])] if "grpc-status" in reply.headers else None
    return Answer(code or f"HTTP {reply.status}", unquote(reply.headers.get("grpc-message", "")))
