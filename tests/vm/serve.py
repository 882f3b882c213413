"""Runs in the guest: takes commands from a serial port, one JSON line each, and answers them."""

import json
import os
import pwd
import subprocess
import tempfile
import time
from pathlib import Path

PORT = Path("/dev/virtio-ports/commands")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
TIMED_OUT = 124


def run(argv, user, cwd, timeout):
    # Not through PAM, since a login and its end would set logind to work.
    account = pwd.getpwnam(user)
    # A pipe would stay open for as long as anything that the command left running.
    with tempfile.TemporaryFile(dir="/run") as out, tempfile.TemporaryFile(dir="/run") as err:
        try:
            status = subprocess.call(
                argv,
                cwd=cwd,
                env={"PATH": PATH, "HOME": account.pw_dir, "USER": user, "LANG": "C.UTF-8"},
                user=account.pw_uid,
                group=account.pw_gid,
                extra_groups=os.getgrouplist(user, account.pw_gid),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            status = TIMED_OUT
        except OSError as error:
            return {"status": 127, "out": "", "err": str(error)}
        return {"status": status, "out": text_of(out), "err": text_of(err)}


def text_of(file):
    file.seek(0)
    return file.read().decode(errors="backslashreplace")


def main():
    while not PORT.exists():
        time.sleep(0.1)
    # The port can be opened only once.
    port = os.open(PORT, os.O_RDWR)
    with os.fdopen(port) as requests, os.fdopen(os.dup(port), "w") as answers:
        print(json.dumps("ready"), file=answers, flush=True)
        for line in requests:
            print(json.dumps(run(**json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
