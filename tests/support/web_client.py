"""Speaks to the web page's port as a browser does, with every header in the test's hands."""

import http.client
import json
import struct
from dataclasses import dataclass
from urllib.parse import unquote, urlencode, urlsplit

from harness import DEADLINE_S


def frame(message: bytes) -> bytes:
    return struct.pack(">BI", 0, len(message)) + message


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def error(self):
        return json.loads(self.body)["error"]

    def messages(self):
        """The messages of a gRPC-Web reply, and its status's code and words."""
        assert self.status == 200, self.body
        found, rest = [], self.body
        while rest[0] == 0:
            end = 5 + struct.unpack(">I", rest[1:5])[0]
            found.append(rest[5:end])
            rest = rest[end:]
        trailers = dict(line.split(": ") for line in rest[5:].decode().splitlines())
        return found, int(trailers["grpc-status"]), unquote(trailers["grpc-message"])


class Browser:
    def __init__(self, link, tls=None):
        self.url = urlsplit(link)
        self.code = self.url.fragment.removeprefix("sign-in=")
        self.headers = {}
        self.ticket = ""
        self._tls = tls

    def request(self, method, path, body=None, **headers):
        """A header is named with _ for -, and left out if it is None."""
        connection = (
            http.client.HTTPSConnection(self.url.netloc, timeout=DEADLINE_S, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(self.url.netloc, timeout=DEADLINE_S)
        )
        named = self.headers | {name.replace("_", "-"): value for name, value in headers.items()}
        try:
            connection.request(method, path, body, {k: v for k, v in named.items() if v})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def sign_in(self, **proof):
        body = json.dumps(proof or {"code": self.code})
        reply = self.request("POST", "/session", body, Content_Type="application/json")
        if reply.status == 200:
            session = json.loads(reply.body)
            self.headers["Cookie"] = reply.headers["Set-Cookie"].partition(";")[0]
            self.headers["Muster-Key"] = session["key"]
            self.ticket = session["files_ticket"]
        return reply

    def call(self, method, *messages, **headers):
        body = b"".join(frame(message.SerializeToString()) for message in messages) or frame(b"")
        headers = {"Content_Type": "application/grpc-web+proto"} | headers
        return self.request("POST", f"/api/muster.v1.{method}", body, **headers)

    def file(self, kind, byte_range=None, **query):
        query = {"ticket": self.ticket} | query
        path = f"/files/{kind}?{urlencode(query)}"
        return self.request("GET", path, Muster_Key=None, Range=byte_range)
