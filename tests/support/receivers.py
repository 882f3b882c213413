"""A webhook and a mail server on loopback, which keep what they are sent."""

import contextlib
import email
import email.policy
import http.server
import json
import queue
import socketserver
import threading

from harness import DEADLINE_S


@contextlib.contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server
        finally:
            server.shutdown()


class Hook(http.server.HTTPServer):
    """Answers each post with the next of `statuses`, and then with 200."""

    def __init__(self):
        self.posts = queue.SimpleQueue()
        self.statuses = []
        super().__init__(("127.0.0.1", 0), HookHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/hidden?key=a"

    def next_post(self):
        path, body = self.posts.get(timeout=DEADLINE_S)
        assert self.url.endswith(path)
        return body


class HookHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()
        self.server.posts.put((self.path, body))


class MailServer(socketserver.TCPServer):
    def __init__(self):
        self.mails = queue.SimpleQueue()
        super().__init__(("127.0.0.1", 0), MailHandler)
        self.url = f"smtp://127.0.0.1:{self.server_address[1]}"

    def next_mail(self):
        """Its recipient, and the message."""
        return self.mails.get(timeout=DEADLINE_S)


class MailHandler(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        recipient = None
        for line in self.rfile:
            if line.startswith(b"RCPT"):
                recipient = line.decode().partition("<")[2].partition(">")[0]
            if line.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                message = email.message_from_bytes(text, policy=email.policy.default)
                self.server.mails.put((recipient, message))
            self.wfile.write(b"221 bye\r\n" if line.startswith(b"QUIT") else b"250 ok\r\n")
