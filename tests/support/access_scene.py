"""A team's cluster with every kind of caller, and things of one owner for them to aim at."""

import base64
import hashlib
import shutil
import ssl
from types import SimpleNamespace

from faults import commit_checkpoint
from harness import SHOW_MLFLOW, mlflow_of, report, shell, unique, write_tree
from muster.v1 import file_pb2
from raw_api import RawApi
from team import OTHER_ACCOUNT, token_in
from web_client import Browser

# No token, or none that the scheduler knows. A job's is for its own node's MLflow endpoint.
UNKNOWN = {"no token", "revoked", "removed user", "job"}
# The owner and the colleague belong to the queue vision, and the stranger to speech.
OWNER, COLLEAGUE, STRANGER, ADMIN = "owner", "colleague", "stranger", "admin"
# The first runs the owner's job.
NODE, OTHER_NODE = "node", "other node"
MONITOR, USER_INVITATION, NODE_INVITATION = "monitor", "user's invitation", "nodes' invitation"
# Each has a cookie in the place of a token, and acts for a user.
BROWSERS = {f"{user}'s browser": user for user in (OWNER, STRANGER, ADMIN)}

# These are in every part of the owner's jobs that outsiders may not read.
PRIVATE = "private-words"


def blob(data):
    """A BlobChunk that holds all of `data`."""
    digest = hashlib.sha256(data).hexdigest()
    return {"digest": digest, "data": base64.b64encode(data).decode(), "last": True}


def folder_of(*chunks):
    """The blob of a manifest that lists these blobs."""
    entries = [
        file_pb2.FileEntry(
            path=f"file-{index}".encode(),
            kind=file_pb2.FILE_KIND_REGULAR,
            mode=0o644,
            size_bytes=len(base64.b64decode(chunk["data"])),
            digest=chunk["digest"],
        )
        for index, chunk in enumerate(chunks)
    ]
    return blob(file_pb2.Manifest(format_version=1, entries=entries).SerializeToString())


class Scene:
    def __init__(self, team):
        self.team = team
        team.set_up()
        team.add_node("node-1", "--fake-gpus", 2)
        self.api = RawApi(team)
        for queue in ("vision", "speech"):
            team.cli("queues", "set", queue)
        self.users = {
            ADMIN: team,
            OWNER: team.add_user(OWNER, "--queues", "vision"),
            COLLEAGUE: team.add_user(COLLEAGUE, "--queues", "vision", account=OTHER_ACCOUNT),
            STRANGER: team.add_user(STRANGER, "--queues", "speech", account=OTHER_ACCOUNT),
        }
        self.tokens = {name: user.token for name, user in self.users.items()}
        self._start_jobs(self.users[OWNER])
        self._issue_tokens()
        for script in ("create", "list", "delete"):
            (team.root / script).symlink_to(shutil.which("true"))
        self.must(ADMIN, "PoolService/CreatePool", pool=self.pool() | {"name": "spare"})
        self._link = team.browser().url.geturl()
        self._tls = ssl.create_default_context(cafile=team.ca_file)

    def _start_jobs(self, owner):
        write_tree(owner.folder, {"code": PRIVATE, "data/sample": PRIVATE})
        owner.cli("data", "add", "samples", "data")
        script = f"""
            echo {PRIVATE} | tee outputs/model
            {report(step=1, metrics={"loss": 0.5})}
            {commit_checkpoint("final")}
        """
        private = ("--env", f"NOTE={PRIVATE}", "--param", f"note={PRIVATE}")
        self.ended = owner.complete("--experiment", "faces", *private, *shell(script))
        self.failed = owner.complete("--name", "slip", *private, "--", PRIVATE, status=127)
        self.code_digest = owner.show(self.ended)["spec"]["code_digest"]
        script = f"{SHOW_MLFLOW}; {self.team.gate().shell}"
        inputs = ("--input", f"earlier=job:{self.ended}")
        self.running = owner.submit("--gpus", 1, *inputs, *private, *shell(script))
        uri, token = mlflow_of(owner, self.running)
        owner.wait_until_running(self.running)
        self.mlflow_uri, self.tokens["job"] = uri, token
        self.task = {"job": self.running, "attempt": 1}

    def _issue_tokens(self):
        revoked = self.must(OWNER, "AccessService/CreateToken")
        self.must(OWNER, "AccessService/RevokeToken", id=revoked.token.id)
        self.tokens |= {
            "no token": None,
            "revoked": revoked.secret,
            "removed user": self.team.add_user("leaver", "--admin").token,
            NODE: self.team.agents["node-1"].agent_token,
            MONITOR: self.must(ADMIN, "AccessService/CreateToken", monitor=True).secret,
            USER_INVITATION: token_in(self.team.cli("users", "invite", OWNER).out),
            NODE_INVITATION: token_in(self.team.join_line),
        }
        self.team.cli("users", "remove", "leaver")
        self.tokens[OTHER_NODE] = self.must(
            NODE_INVITATION, "AccessService/AcceptInvitation", node="node-2"
        ).secret

    def browser_of(self, caller):
        """A new browser that is signed in as the caller, or an HTTP client with their token."""
        browser = Browser(self._link, self._tls)
        if caller in BROWSERS:
            assert browser.sign_in(token=self.tokens[BROWSERS[caller]]).status == 200
        elif self.tokens[caller]:
            browser.headers["Authorization"] = f"Bearer {self.tokens[caller]}"
        return browser

    def must(self, caller, method, headers=(), **request):
        """Makes a call of muster.v1 that has to succeed, and returns its reply."""
        answer = self.api.by_grpc(self.tokens[caller], f"muster.v1.{method}", request, headers)
        assert answer.code == "OK", answer
        return answer.reply

    def new_held_job(self):
        spec = {"command": ["true"], "hold": True}
        return self.must(OWNER, "JobService/SubmitJob", spec=spec).job.id

    def new_ended_job(self):
        self.must(OWNER, "JobService/CancelJob", id=(job := self.new_held_job()))
        return job

    def new_folder(self, caller=OWNER, headers=()):
        """Uploads a folder that nobody else has, and returns its digest and its file's blob."""
        file = blob(unique(PRIVATE).encode())
        manifest = folder_of(file)
        self.must(caller, "BlobService/UploadBlobs", headers, chunks=[file, manifest])
        return SimpleNamespace(digest=manifest["digest"], file=file)

    def new_part(self):
        return self.new_folder(NODE, [("muster-saves-of", str(self.running))]).digest

    def new_dataset(self):
        self.must(OWNER, "DataService/AddDataset", name=(name := unique("set")), node_path="/a")
        return name

    def new_token(self):
        return self.must(OWNER, "AccessService/CreateToken").token.id

    def new_secret(self):
        self.must(OWNER, "AccessService/SetSecret", name="OWNERS", value=PRIVATE)
        return "OWNERS"

    def new_user(self):
        return self.must(ADMIN, "AccessService/AddUser", user={"name": unique("user")}).user.name

    def new_queue(self):
        queue = {"name": unique("queue")}
        return self.must(ADMIN, "SharingService/SetQueue", queue=queue).queue.name

    def pool(self):
        return {"name": unique("pool"), "scripts": str(self.team.root), "settings": {"a": PRIVATE}}

    def new_pool(self):
        return self.must(ADMIN, "PoolService/CreatePool", pool=self.pool()).pool.name

    def new_node(self):
        self.must(NODE_INVITATION, "AccessService/AcceptInvitation", node=(name := unique("node")))
        return name
