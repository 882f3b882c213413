"""Stands in for Azure's `az`: `az_stand_in.py STATE ARGUMENTS...`.

It takes only commands, flags and values that were checked against the documentation or the source
of `az`. Check a new one there before adding it here.

In the folder STATE:
  vm/, disk/, nic/, availability-set/
                    a JSON file for each resource
  calls             each call's arguments and environment, as lines of JSON
  faults/COMMAND    makes a command, such as `vm create`, fail once for each line, a key of ERRORS
  homes/            if it exists, machines boot: each starts an agent with a Muster home in here
"""

import argparse
import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

GROUP = "muster-nodes"
GROUP_REGION = "eastus"
SETS = "availability-set"
MACHINES_IN_A_SET = 200

QUOTA = (
    "Operation could not be completed as it results in exceeding approved "
    "StandardNCADSA100v4Family Cores quota. Additional details - Deployment Model: Resource "
    "Manager, Location: eastus, Current Limit: 24, Current Usage: 24, Additional Required: 24, "
    "(Minimum) New Limit Required: 48."
)
_LONG_QUOTA = (
    f"{QUOTA} Submit a request for Quota increase at https://aka.ms/ProdportalCRP/#blade/"
    f"{'%22name%22:%22value%22,' * 40} by specifying parameters listed in the ‘Details’ section."
)
_INVALID = "The template deployment 'vm_deploy_x' is not valid. See inner errors for details."
_FRAMES = '  File "azure/cli/core/commands/arm.py", line 112, in handle\n    raise ex\n' * 20


def _described(code, message):
    return f"({code}) {message}\nCode: {code}\nMessage: {message}"


def _nested(code, message):
    detail = {"code": code, "message": message}
    return json.dumps({"error": {"code": "Failed", "message": _INVALID, "details": [detail]}})


ERRORS = {
    # Azure refuses the deployment before it makes anything.
    "quota": _nested("QuotaExceeded", _LONG_QUOTA),
    # The same, from a version of az that crashes while it reports that.
    "quota in a traceback": (
        "The command failed with an unexpected error. Here is the traceback:\n"
        f"{_FRAMES}HttpResponseError: {_described('InvalidTemplateDeployment', _INVALID)}\n"
        + "Exception Details:\t"
        + _described("QuotaExceeded", _LONG_QUOTA).replace("\n", "\n\t")
        + f"\n{_FRAMES}RuntimeError: The content for this response was already consumed"
    ),
    # The deployment fails after it has made the network interface.
    "quota midway": _nested(
        "Conflict",
        json.dumps({"error": {"code": "OperationNotAllowed", "message": _LONG_QUOTA}}, indent=2),
    ),
    "reserved": _described(
        "NicReservedForAnotherVm",
        "Nic(s) in request is reserved for another Virtual Machine for 180 seconds.",
    ),
    # Made up: Azure does not document how two deployments of one resource at a time may fail.
    "conflict": _nested("Conflict", "Another operation on the resource is in progress."),
    "signed out": "Please run 'az login' to setup account.",
}

_NAME = {"--name": {"required": True}}
_DELETE = _NAME | {"--yes": {"action": "store_true", "required": True}}
_LIST = {"--query": {"choices": ["[].name"], "required": True}, "--output": {"choices": ["tsv"]}}
_CREATE = {
    **_NAME,
    "--admin-username": {},
    "--availability-set": {},
    "--custom-data": {},
    "--eviction-policy": {"choices": ["Deallocate", "Delete"]},
    "--image": {"required": True},
    "--location": {},
    "--max-price": {"type": float},
    "--nic-delete-option": {"choices": ["Delete", "Detach"]},
    "--nsg": {},
    "--os-disk-delete-option": {"choices": ["Delete", "Detach"]},
    "--os-disk-name": {"required": True},
    "--os-disk-size-gb": {"type": int},
    "--output": {"choices": ["none"]},
    "--priority": {"choices": ["Regular", "Spot"]},
    "--public-ip-address": {},
    "--size": {},
    "--ssh-key-values": {"nargs": "+", "required": True},
    "--subnet": {},
    "--tags": {"nargs": "*", "default": []},
}
_CREATE_SET = {
    **_NAME,
    **{flag: _CREATE[flag] for flag in ("--location", "--output", "--tags")},
    # Some regions allow three fault domains.
    "--platform-fault-domain-count": {"type": int, "choices": [1, 2], "default": 2},
    "--platform-update-domain-count": {"type": int, "choices": range(1, 21), "default": 5},
}
FLAGS = {
    "vm availability-set create": _CREATE_SET,
    "vm availability-set list": _LIST,
    "vm create": _CREATE,
    "vm list": _LIST,
    "vm delete": _DELETE,
    "disk list": _LIST,
    "disk delete": _DELETE,
    "network nic list": _LIST,
    "network nic delete": _NAME,
}


def fail(message):
    sys.exit(f"ERROR: {message}")


def region_of(location):
    """az also takes a region's display name, such as `West US 3`."""
    return (location or GROUP_REGION).replace(" ", "").lower()


def read_cloud_config(text):
    """The files, as path: (mode, content), and the commands of custom data."""
    header, _, body = text.partition("\n")
    config = json.loads(body)
    assert header == "#cloud-config" and config.keys() == {"write_files", "runcmd"}
    files = {}
    for entry in config["write_files"]:
        assert entry.keys() == {"path", "permissions", "encoding", "content"}
        assert entry["encoding"] == "b64"
        content = base64.b64decode(entry["content"], validate=True).decode()
        files[entry["path"]] = (int(entry["permissions"], 8), content)
    return files, config["runcmd"]


class Cloud:
    def __init__(self, state):
        self.state = state

    def names(self, kind):
        return sorted(path.name for path in (self.state / kind).glob("*"))

    def get(self, kind, name):
        return json.loads((self.state / kind / name).read_text())

    def put(self, kind, name, resource):
        (self.state / kind).mkdir(exist_ok=True)
        # Calls run side by side, and none may read half a resource.
        draft = self.state / f"draft-{os.getpid()}"
        draft.write_text(json.dumps(resource))
        draft.replace(self.state / kind / name)

    def remove(self, kind, name):
        (self.state / kind / name).unlink(missing_ok=True)

    def set_faults(self, command, faults):
        (self.state / "faults").mkdir(exist_ok=True)
        (self.state / "faults" / command).write_text("\n".join(faults))

    def take_fault(self, command):
        path = self.state / "faults" / command
        if not path.exists() or not (faults := path.read_text().splitlines()):
            return None
        self.set_faults(command, faults[1:])
        return faults[0]

    def members(self, availability_set):
        machines = {name: self.get("vm", name) for name in self.names("vm")}
        return {n for n, vm in machines.items() if vm.get("availability_set") == availability_set}

    def create_set(self, flags):
        name = flags.name
        if not re.fullmatch(r"[A-Za-z0-9]([\w.-]{0,78}\w)?", name):
            fail(_nested("InvalidParameter", f"The set's name {name} is not valid."))
        domains = [flags.platform_fault_domain_count, flags.platform_update_domain_count]
        if domains[0] == 1 and domains[1] != 1:
            fail(_nested("InvalidParameter", "One fault domain allows only one update domain."))
        wanted = {"region": region_of(flags.location), "domains": domains, "tags": flags.tags}
        if name in self.names(SETS):
            existing = self.get(SETS, name)
            for fixed in ("region", "domains"):
                if existing[fixed] != wanted[fixed]:
                    fail(_nested("PropertyChangeNotAllowed", f"A set's {fixed} cannot change."))
        self.put(SETS, name, wanted)

    def _check_set(self, flags):
        wanted = flags.availability_set
        if flags.name in self.names("vm") and flags.name not in self.members(wanted):
            fail(_nested("PropertyChangeNotAllowed", "A machine's set cannot change."))
        if wanted is None:
            return
        if wanted not in self.names(SETS):
            fail(f"Availability set '{wanted}' does not exist.")
        if flags.priority == "Spot":
            fail(_nested("OperationNotAllowed", "A set takes no Spot machine."))
        if self.get(SETS, wanted)["region"] != region_of(flags.location):
            fail(_nested("InvalidParameter", "The set lies in another region."))
        if len(self.members(wanted) - {flags.name}) >= MACHINES_IN_A_SET:
            fail(_nested("OperationNotAllowed", f"A set holds {MACHINES_IN_A_SET} machines."))

    def create(self, flags, fault):
        name = flags.name
        if not re.fullmatch(r"[A-Za-z0-9-]{0,63}[A-Za-z0-9]", name):
            fail(_described("InvalidParameter", f"The machine's name {name} is not valid."))
        if not flags.subnet.startswith("/subscriptions/"):
            fail("incorrect usage: --subnet ID | --subnet NAME --vnet-name NAME")
        self._check_set(flags)
        if Path(flags.custom_data).exists():
            flags.custom_data = Path(flags.custom_data).read_text()
        self.put("nic", f"{name}VMNic", {"tags": flags.tags})
        if fault:
            fail(ERRORS[fault])
        self.put("disk", flags.os_disk_name, {})
        self.put("vm", name, vars(flags))
        if (self.state / "homes").exists():
            self._boot(name, flags.custom_data)

    def delete(self, kind, name):
        if kind != "vm" and name.removesuffix("VMNic") in self.names("vm"):
            fail(_described("OperationNotAllowed", f"{name} is attached to a machine."))
        if kind == "vm" and name in self.names("vm"):
            machine = self.get("vm", name)
            if (home := self.state / "homes" / name).exists():
                self._service(home, "muster", "service", "stop", "agent")
                shutil.rmtree(home)
            if machine["os_disk_delete_option"] == "Delete":
                self.remove("disk", machine["os_disk_name"])
            if machine["nic_delete_option"] == "Delete":
                self.remove("nic", f"{name}VMNic")
        self.remove(kind, name)

    def _boot(self, name, custom_data):
        """Does what cloud-init would, but in a Muster home and so without /etc or systemd."""
        home = self.state / "homes" / name
        (team := home / "team").mkdir(parents=True)
        files, [prepare, start] = read_cloud_config(custom_data)
        for path, (mode, content) in files.items():
            local = team / Path(path).relative_to("/etc/muster")
            local.write_text(re.sub(r"/(etc|var/lib)/muster\b", str(team), content))
            local.chmod(mode)
        assert prepare == ["install", "-d", "-m", "0755", "/var/lib/muster"]
        assert Path(start[0]).name == "muster" and start[1:] == ["service", "start", "agent"]
        self._service(home, *start)

    def _service(self, home, *command):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("MUSTER_")}
        subprocess.run(command, env=environment | {"MUSTER_HOME": str(home)}, check=True)


def main(state, arguments):
    with (state / "calls").open("a") as calls:
        calls.write(json.dumps({"arguments": arguments, "environment": dict(os.environ)}) + "\n")
    command = " ".join(arguments).partition(" --")[0]
    if command not in FLAGS:
        fail(f"'{command}' is misspelled or not recognized by the system.")
    *_, kind, verb = words = command.split()
    parser = argparse.ArgumentParser(f"az {command}", allow_abbrev=False, add_help=False)
    parser.add_argument("--resource-group", required=True)
    parser.add_argument("--only-show-errors", action="store_true")
    for flag, options in FLAGS[command].items():
        parser.add_argument(flag, **options)
    flags = parser.parse_args(arguments[len(words) :])

    if (group := flags.resource_group) != GROUP:
        fail(_described("ResourceGroupNotFound", f"Resource group '{group}' could not be found."))
    cloud = Cloud(state)
    if (fault := cloud.take_fault(command)) and fault != "quota midway":
        fail(ERRORS[fault])
    if (kind, verb) == (SETS, "create"):
        cloud.create_set(flags)
    elif verb == "create":
        cloud.create(flags, fault)
    elif verb == "delete":
        cloud.delete(kind, flags.name)
    else:
        sys.stdout.writelines(f"{name}\n" for name in cloud.names(kind))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
