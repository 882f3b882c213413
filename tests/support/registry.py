"""A registry of images on loopback, with one tag. Like the public ones, it asks for a token."""

import gzip
import hashlib
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OCI = "application/vnd.oci.image"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        name = self.path.rpartition("/")[2]
        status, headers, body = 200, {}, b"{}"
        if self.path.startswith("/token"):
            body = b'{"token": "anyone"}'
        elif self.headers["Authorization"] != "Bearer anyone":
            realm = f"http://{self.server.address}/token"
            status, headers = 401, {"WWW-Authenticate": f'Bearer realm="{realm}",service="test"'}
        elif name in self.server.contents:
            kind, body = self.server.contents[name]
            headers = {"Content-Type": kind, "Docker-Content-Digest": _digest(body)}
        elif name:
            status = 404
        self.send_response(status)
        for key, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(key, value)
        self.end_headers()
        return body

    def log_message(self, *arguments):
        pass


def _digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"localhost:{self.server_port}"
        self.contents = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        super().__exit__(*exception)

    def _add(self, kind, content):
        self.contents[_digest(content)] = (f"{OCI}.{kind}", content)
        return {"mediaType": f"{OCI}.{kind}", "digest": _digest(content), "size": len(content)}

    def push(self, saved):
        """Moves the tag to a docker-archive: image, and returns the tag's reference."""
        with tarfile.open(saved.partition(":")[2]) as tar:
            config, layer = (tar.extractfile(name).read() for name in ("config.json", "layer.tar"))
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{OCI}.manifest.v1+json",
            "config": self._add("config.v1+json", config),
            "layers": [self._add("layer.v1.tar+gzip", gzip.compress(layer, 1))],
        }
        added = self._add("manifest.v1+json", json.dumps(manifest).encode())
        self.contents["latest"] = self.contents[added["digest"]]
        return f"{self.address}/tiny:latest"
