"""A real S3 server on loopback, and as much of a client as the tests need."""

from __future__ import annotations

import hashlib
import hmac
import http.client
import os
import shutil
import subprocess
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote, unquote_plus
from xml.etree import ElementTree

from harness import DEADLINE_S, eventually, free_port, unique

_REGION = "us-east-1"
_VERSIONING = b"<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"


class S3:
    """MinIO. `env` has the variables with which Muster's programs reach it."""

    def __init__(self, programs: Path, folder: Path) -> None:
        self._program, self._folder = programs / "minio", folder
        self._server: subprocess.Popen | None = None
        self.address = f"127.0.0.1:{free_port()}"
        self.key_id, self.secret_key = unique("key"), unique("secret")
        self.env = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_REGION": _REGION,
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self) -> None:
        """Does nothing if it runs. It comes back at the same address, with the same objects."""
        if self._server:
            return
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self._folder),
            "AWS_EC2_METADATA_DISABLED": "true",
            "MINIO_ROOT_USER": self.key_id,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_CI_CD": "on",  # It then sets aside less memory.
        }
        argv = [self._program, "server", "--address", self.address, self._folder / "data"]
        with (self._folder / "log").open("ab") as log:
            self._server = subprocess.Popen(
                argv, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        eventually(self._answers, "MinIO")

    def _answers(self) -> bool:
        assert self._server.poll() is None, (self._folder / "log").read_text()
        try:
            return self._send("GET", "")[0] == 200
        except OSError:
            return False

    def stop(self) -> None:
        """Kills it, so that connections break and new ones are refused."""
        if self._server:
            self._server.kill()
            self._server.wait()
            self._server = None

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self._folder / "data", ignore_errors=True)

    def new_bucket(self, *, versioned: bool = False) -> Bucket:
        bucket = Bucket(self, unique("bucket"))
        self.call("PUT", bucket.name)
        if versioned:
            self.call("PUT", bucket.name, {"versioning": ""}, _VERSIONING)
        return bucket

    def call(
        self, method: str, path: str, query: Mapping[str, str] | None = None, body: bytes = b""
    ) -> bytes:
        """Makes a request that must succeed, and returns the answer's body."""
        status, answer = self._send(method, path, query, body)
        assert status < 300, f"{method} /{path} gave {status}: {answer[:500]!r}"
        return answer

    def _send(
        self, method: str, path: str, query: Mapping[str, str] | None = None, body: bytes = b""
    ) -> tuple[int, bytes]:
        target = quote(f"/{path}")
        options = "&".join(f"{k}={quote(v, safe='')}" for k, v in sorted((query or {}).items()))
        headers = self._signed_headers(method, target, options, body)
        connection = http.client.HTTPConnection(self.address, timeout=DEADLINE_S)
        try:
            connection.request(method, f"{target}?{options}", body, headers)
            answer = connection.getresponse()
            return answer.status, answer.read()
        finally:
            connection.close()

    def _signed_headers(self, method: str, target: str, options: str, body: bytes) -> dict:
        """Signature Version 4."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": self.address, "x-amz-content-sha256": digest, "x-amz-date": now}
        names, lines = ";".join(headers), [f"{name}:{value}" for name, value in headers.items()]
        request = "\n".join([method, target, options, *lines, "", names, digest])
        scope = f"{now[:8]}/{_REGION}/s3/aws4_request"
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        key = f"AWS4{self.secret_key}".encode()
        for part in [*scope.split("/"), text]:
            key = hmac.digest(key, part.encode(), "sha256")
        proof = f"Credential={self.key_id}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
        return headers | {"authorization": f"AWS4-HMAC-SHA256 {proof}"}


class Bucket:
    def __init__(self, server: S3, name: str) -> None:
        self._server = server
        self.name = name
        self.url = f"s3://{name}"
        # The secret in which Muster keeps a user's keys to it.
        self.secret_name = "S3_" + name.upper().replace("-", "_")

    def put(self, objects: Mapping[str, str | bytes]) -> None:
        def put_one(key: str, content: str | bytes) -> None:
            body = content.encode() if isinstance(content, str) else content
            self._server.call("PUT", f"{self.name}/{key}", body=body)

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(put_one, objects, objects.values()))

    def get(self, key: str) -> bytes:
        return self._server.call("GET", f"{self.name}/{key}")

    def delete(self, key: str) -> None:
        self._server.call("DELETE", f"{self.name}/{key}")

    def sizes(self, prefix: str = "") -> dict[str, int]:
        """The size of each object whose key begins with `prefix`."""
        sizes, query = {}, {"list-type": "2", "encoding-type": "url", "prefix": prefix}
        while True:
            page = ElementTree.fromstring(self._server.call("GET", self.name, query))
            for entry in page.iterfind("{*}Contents"):
                sizes[unquote_plus(entry.findtext("{*}Key"))] = int(entry.findtext("{*}Size"))
            if page.findtext("{*}IsTruncated") != "true":
                return sizes
            query["continuation-token"] = page.findtext("{*}NextContinuationToken")

    def holds(self, content: str | bytes) -> bool:
        """Whether these bytes are part of some object."""
        wanted = content.encode() if isinstance(content, str) else content
        return any(wanted in self.get(key) for key in self.sizes())
