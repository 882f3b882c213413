"""An agent that runs as root keeps each job to the rights of its owner's account."""

import contextlib
import errno
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from faults import attempt_stories, checkpoint_names, commit_checkpoint
from harness import Cluster, assert_mentions, eventually, python, shell, unique
from hosts import Account, Host, Network

STATE = "/var/lib/muster"
GPU_MAJOR = 195


@dataclass
class Lab:
    """One host that is head and node. alice is its admin, and bob is in the group `vision`."""

    host: Host
    root: Account
    alice: Account
    bob: Account

    def add_user(self, name: str, account: Account, *flags: object) -> None:
        account.shell(self.alice.cli("users", "add", name, *flags).out)

    def files_with(self, text: str, *places: str) -> list[str]:
        """As root finds them."""
        return self.root.spawn("grep", "-rlF", text, *places).finish(None).out.splitlines()


@pytest.fixture(scope="module")
def _shared_lab():
    with contextlib.closing(Network()) as network:
        host = network.add_host("head")
        host.install()
        host.root.shell("groupadd vision")
        alice, bob = host.add_account("alice"), host.add_account("bob", "--groups", "vision")
        join, login = host.root.cli("init", "--hosts", "head", "--admin", "alice").out.splitlines()
        host.root.shell(f"{join} --fake-gpus 2 --cpus 16")
        alice.shell(login)
        lab = Lab(host, host.root, alice, bob)
        lab.add_user("bob", bob)
        yield lab


@pytest.fixture
def lab(_shared_lab):
    for user in (_shared_lab.alice, _shared_lab.bob):
        user.folder = Path(user.shell("mktemp -d -p $HOME").out.strip())
    yield _shared_lab
    Cluster.cancel_all(_shared_lab.alice)


def until(path):
    """A line of shell that waits for a file."""
    return f"until [ -e {path} ]; do sleep 0.05; done"


def test_job_runs_as_its_owner_with_their_groups(lab):
    identity = 'id; echo "$HOME $USER"'

    ran = lab.bob.cli("run", *shell(identity))

    assert ran.out == lab.bob.shell(identity).out
    assert "(vision)" in ran.out


def test_job_keeps_nothing_of_root(lab):
    script = """
        import os
        print(*os.getresuid(), *os.getresgid())
        status = dict(line.split(":") for line in open("/proc/self/status"))
        print(*(int(status[kind], 16) for kind in ("CapInh", "CapPrm", "CapEff", "CapAmb")))
        for attempt in (
            lambda: os.setuid(0),
            lambda: os.seteuid(0),
            lambda: os.setgid(0),
            lambda: os.setgroups([0]),
            lambda: os.kill(os.getppid(), 0),
            lambda: open(f"/proc/{os.getppid()}/environ"),
        ):
            try:
                attempt()
            except PermissionError:
                print("refused")
        print(*(fd for fd in range(1024) if os.path.lexists(f"/proc/self/fd/{fd}")))
    """
    uid, gid = lab.bob.shell("id -u; id -g").out.split()

    ids, capabilities, *attempts, descriptors = lab.bob.cli("run", *python(script)).out.splitlines()

    assert ids.split() == [uid] * 3 + [gid] * 3
    assert capabilities == "0 0 0 0"
    assert attempts == ["refused"] * 6
    assert descriptors == "0 1 2"


def test_exec_runs_as_the_owner_also_for_an_admin(lab):
    job = lab.bob.submit("--", "sleep", 600)
    lab.bob.wait_until_running(job)

    for caller in (lab.bob, lab.alice):
        assert caller.cli("exec", job, *shell("id > /dev/stdout")).out == lab.bob.shell("id").out


@pytest.mark.parametrize("inputs", [[], ["--input", "own=./own"]], ids=["bare", "with an input"])
def test_job_reads_neither_tokens_nor_anything_of_another_users_job(lab, inputs):
    marks = {kind: unique(kind) for kind in ("code", "input", "secret", "log", "event", "saved")}
    lab.alice.write("code/train.py", marks["code"])
    lab.alice.write("data/rows", marks["input"])
    script = f"""
        echo {marks["saved"]} | tee outputs/model > "$MUSTER_CHECKPOINT_DIR/draft"
        echo '{{"params": {{"note": "{marks["event"]}"}}}}' >> "$MUSTER_EVENTS"
        echo {marks["log"]} $$
        exec sleep 600
    """
    hers = ["--code", "code", "--input", "data=./data", "--secret", "KEY", *shell(script)]
    job = lab.alice.submit(*hers, env={"KEY": marks["secret"]})
    pid = int(lab.alice.wait_for_log(job, b"\n").split()[1])
    paths = {"/etc/muster/agent.token", f"{STATE}/scheduler/tls/ca.key", f"/proc/{pid}/environ"}
    # By name, since a folder that cannot be listed may still be entered.
    for mark in marks.values():
        found = lab.files_with(mark, STATE)
        assert any(path.startswith(f"{STATE}/agent/") for path in found), mark
        paths.update(found)
    paths |= {f"/proc/{pid}/cwd/{name}" for name in ("train.py", "data/rows")}
    lab.bob.write("own/rows", "his")
    readable = 'for path; do if cat "$path" > /dev/null 2>&1; then echo "$path"; fi; done'
    look = ["sh", "-c", readable, "-", "/etc/passwd", *sorted(paths)]

    assert lab.bob.cli("run", *inputs, "--", *look).out == "/etc/passwd\n"
    assert lab.bob.spawn(*look).finish().out == "/etc/passwd\n"
    assert set(lab.root.spawn(*look).finish().out.split()) > paths


def test_secret_is_in_no_command_line_or_daemons_log(lab):
    secret = unique("secret")
    job = lab.bob.submit(
        "--secret", "KEY", *shell("echo ${#KEY}; exec sleep 600"), env={"KEY": secret}
    )

    assert lab.bob.wait_for_log(job, b"\n") == b"%d\n" % len(secret)
    seen = lab.root.shell(f"cat {STATE}/*.log {STATE}/*/audit.jsonl /proc/*/cmdline", status=None)
    assert_mentions(seen.out, "Serving on", "SubmitJob", "muster-supervisor")
    assert secret not in seen.out


COMMIT_LAST = """echo '{"checkpoint": "last"}' >> "$MUSTER_EVENTS\""""
# Each leads Muster toward $PRIVATE/last, which only root may read.
DETOURS = {
    "link among the outputs": "ln -s $PRIVATE/last $PRIVATE outputs",
    "outputs swapped": "rmdir outputs; ln -s $PRIVATE outputs",
    "working folder swapped": "cd ..; mv work spool/work; ln -s $PRIVATE work",
    "link as a checkpoint": f'ln -s $PRIVATE/last "$MUSTER_CHECKPOINT_DIR"; {COMMIT_LAST}',
    "link in a checkpoint": f"""
        mkdir "$MUSTER_CHECKPOINT_DIR/last"
        ln -s $PRIVATE/last $PRIVATE "$MUSTER_CHECKPOINT_DIR/last"
        {COMMIT_LAST}
    """,
    "checkpoints swapped": f"""
        rmdir "$MUSTER_CHECKPOINT_DIR"; ln -s $PRIVATE "$MUSTER_CHECKPOINT_DIR"
        {COMMIT_LAST}
    """,
    "copy of a checkpoint swapped": """
        mkdir -p 1 ../spool/frozen; printf last > 1/name; ln -s $PRIVATE 1/files
        mv 1 ../spool/frozen
    """,
    "events swapped": 'ln -sf $PRIVATE/last "$MUSTER_EVENTS"',
    "log swapped": "ln -sf $PRIVATE/last ../supervisor/rank-0",
}


@dataclass
class Private:
    folder: str
    mark: str


@pytest.fixture
def private(lab):
    """A folder that all may list, with a file `last` that is root's alone, and stays as it is."""
    made = Private(f"/opt/{unique('private')}", unique("mark"))
    lab.root.write(f"{made.folder}/last", f'{{"params": {{"mark": "{made.mark}"}}}}\n')
    lab.root.shell(f"chmod 600 {made.folder}/last")
    describe = f"cd {made.folder}; stat -c '%n %U %a' . *; cat last"
    before = lab.root.shell(describe).out
    yield made
    assert lab.root.shell(describe).out == before


@pytest.mark.parametrize("detour", DETOURS)
def test_link_to_a_file_of_roots_yields_nothing_of_it(lab, private, detour):
    own = unique("own")
    script = f'echo "$OWN" | rev > own; {DETOURS[detour]}\necho finished'
    variables = ["--env", f"PRIVATE={private.folder}", "--env", f"OWN={own}"]

    job = lab.bob.complete(*variables, *shell(script), status=None)

    assert lab.bob.logs(job).endswith(b"finished\n")
    assert lab.files_with(own[::-1], f"{STATE}/scheduler"), "the search misses what is stored"
    assert lab.files_with(private.mark, STATE) == []
    tasks = f"find {STATE}/agent/tasks -name '{job}.*'"
    eventually(lambda: not lab.root.shell(tasks, status=None).out, "the task's folder to go")


def test_mlflow_follows_no_link_to_a_file_of_roots(lab, private):
    script = f"""
        import os, urllib.error, urllib.request

        def call(path, data=None):
            request = urllib.request.Request(
                os.environ["MLFLOW_TRACKING_URI"] + "/api/2.0/mlflow-artifacts/artifacts/" + path,
                data,
                {{"Authorization": "Bearer " + os.environ["MLFLOW_TRACKING_TOKEN"]}},
                method="PUT" if data else "GET",
            )
            try:
                return urllib.request.urlopen(request).read().decode()
            except urllib.error.HTTPError:
                return "refused"

        call("outputs/new/own", b"his")
        print(call("outputs/new/own"), os.stat("outputs/new/own").st_uid == os.getuid())
        os.symlink("{private.folder}/last", "outputs/file")
        os.symlink("{private.folder}", "outputs/folder")
        print(call("outputs/file"), call("outputs/folder/last"))
        for path in ("outputs/file", "outputs/folder/last", "outputs/folder/added"):
            call(path, b"overwritten")
        os.rename("outputs", "aside")
        os.symlink("{private.folder}", "outputs")
        print(call("outputs/last"))
        call("outputs/last", b"overwritten")
    """

    ran = lab.bob.cli("run", *python(script))

    assert ran.out == "his True\nrefused refused\nrefused\n"
    assert lab.files_with(private.mark, STATE) == []


def test_inputs_checkpoints_and_outputs_work_for_an_owner(lab):
    lab.bob.write("data/deep/rows", "input\n")
    lab.bob.write("code/notes/old", "code\n")
    # Its permissions travel, and the copy on the node is the same for every user.
    lab.bob.shell("chmod -R go= data code")
    script = f"""
        set -e
        if [ -z "$MUSTER_RESUME_FROM" ]; then {commit_checkpoint("first")}; exit 75; fi
        echo changed >> notes/old
        cat data/deep/rows notes/old "$MUSTER_RESUME_FROM" > outputs/seen
        if touch data/new 2> /dev/null; then exit 1; fi
        rm "$MUSTER_RESUME_FROM"
        {commit_checkpoint("second")}
        chmod 600 outputs/seen
        echo done > /dev/stderr
    """

    job = lab.bob.complete("--code", "code", "--input", "data=./data", *shell(script))

    assert lab.bob.outputs(job) == {
        "seen": "input\ncode\nchanged\nfirst\n",
        "notes/old": "code\nchanged\n",
    }
    assert lab.bob.outputs(job, "--checkpoint") == {"second": "second\n"}
    assert lab.bob.logs(job) == b"done\n"


def test_memory_limit_holds_for_an_owner(lab):
    def use(megabytes, then=""):
        return ["--memory", "64M", *python(f"import time; held = b'x' * ({megabytes} << 20){then}")]

    lab.bob.complete(*use(8))
    job = lab.bob.complete(*use(256, "; time.sleep(600)"), status=137)

    assert lab.bob.show(job)["reason_code"] == "OUT_OF_MEMORY"


@pytest.mark.parametrize("uid", [None, 0], ids=["missing", "root by another name"])
def test_job_waits_until_the_node_has_a_fit_account(lab, uid):
    account = unique("account")
    if uid is not None:
        lab.root.spawn("useradd", "--non-unique", "--uid", uid, account).finish()
    user = lab.host.add_account(unique("user"))
    lab.add_user(user.name, user, "--account", account)

    job = user.submit("--in-place", "--", "id", "-un", cwd=Path("/tmp"))

    eventually(lambda: "Unix account" in user.show(job)["reason"], "that reason")
    assert_mentions(user.cli("why", job).out, account, "an admin can make it")
    assert (user.show(job)["state"], user.logs(job)) == ("QUEUED", b"")
    if uid is not None:
        lab.root.spawn("userdel", "--force", account).finish()
    lab.host.add_account(account)
    user.wait(job)
    assert user.logs(job).decode() == account + "\n"


def test_new_agent_adopts_a_job_of_an_owner(lab, private):
    go = f"/tmp/{unique('go')}"
    lab.bob.write("data/rows", "input\n")
    script = f"""
        echo started
        {until(go)}
        cp data/rows outputs
        {commit_checkpoint("first")}
        {until(go + "-on")}
        {DETOURS["copy of a checkpoint swapped"].replace(" 1", " 2")}
    """
    options = ["--input", "data=./data", "--env", f"PRIVATE={private.folder}"]
    job = lab.bob.submit(*options, *shell(script))
    lab.bob.wait_for_log(job, b"started")
    before = lab.host.processes("muster-agent")

    lab.root.cli("service", "restart", "agent")

    assert lab.host.processes("muster-agent").keys().isdisjoint(before)
    eventually(lambda: lab.bob.nodes()["head"]["state"] == "READY", "the new agent")
    assert lab.bob.cli("exec", job, "--", "id", "-un").out == "bob\n"
    lab.bob.write(go, "")
    eventually(lambda: checkpoint_names(lab.bob, job), "the checkpoint")
    lab.bob.write(go + "-on", "")
    assert attempt_stories(lab.bob.wait(job)) == [("head", "COMPLETED")]
    assert lab.bob.outputs(job) == {"rows": "input\n"}
    assert lab.bob.outputs(job, "--checkpoint") == {"first": "first\n"}
    assert lab.files_with(private.mark, STATE) == []


def test_job_opens_only_its_own_gpu(lab):
    if re.search(rf"^ *{GPU_MAJOR} ", Path("/proc/devices").read_text(), re.MULTILINE):
        pytest.skip("the device files would be those of real GPUs")
    if " cgroup2 rw" not in Path("/proc/mounts").read_text():
        pytest.skip("needs cgroup v2")
    for name, minor in (("nvidia0", 0), ("nvidia1", 1), ("nvidiactl", 255)):
        lab.root.shell(f"mknod -m 666 /dev/{name} c {GPU_MAJOR} {minor}")
    look = python("""
        for name in ("nvidia0", "nvidia1", "nvidiactl"):
            try:
                open("/dev/" + name)
            except OSError as error:
                print(name, error.errno)
    """)

    def let_through(output):
        """The files whose opening got as far as the driver, which is not there."""
        errors = {name: int(number) for name, number in map(str.split, output.splitlines())}
        assert len(errors) == 3
        assert set(errors.values()) <= {errno.EPERM, errno.ENXIO, errno.ENODEV}
        return {name for name, number in errors.items() if number != errno.EPERM}

    holder = lab.alice.submit("--gpus", 1, *shell("echo $MUSTER_GPUS; exec sleep 600"))
    hers = int(lab.alice.wait_for_log(holder, b"\n").rpartition(b"-")[2])

    assert let_through(lab.alice.cli("exec", holder, *look).out) == {f"nvidia{hers}", "nvidiactl"}
    his = lab.bob.cli("run", "--gpus", 1, "--memory", "256M", *look)
    assert let_through(his.out) == {f"nvidia{1 - hers}", "nvidiactl"}
    assert let_through(lab.bob.cli("run", *look).out) == {"nvidiactl"}


def test_stacks_are_read_with_the_rights_of_the_jobs_owner(lab):
    job = lab.bob.submit(*shell("echo up; exec sleep 99"))
    lab.bob.wait_for_log(job, b"up")
    eventually(lambda: "nanosleep" in lab.bob.json("stacks", job)["summary"], "its sleep")
    lab.bob.cli("cancel", job)
