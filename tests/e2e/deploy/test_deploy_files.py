"""The units, the alert rules and the dashboard in deploy/."""

import json
import re
import shutil
import ssl
import subprocess
import urllib.request
from pathlib import Path

import pytest

from harness import REPOSITORY

DEPLOY = REPOSITORY / "deploy"
# A metric's name, and what a query asks of its labels.
SELECTOR = re.compile(r"\b(muster_[a-z_]+)(?:\{(.*?)\})?")


@pytest.mark.parametrize("daemon", ["scheduler", "agent"])
def test_systemd_finds_no_fault_in_the_unit(tmp_path, daemon):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    unit = tmp_path / f"muster-{daemon}.service"
    programs = str(Path(shutil.which("muster")).parent)
    unit.write_text((DEPLOY / unit.name).read_text().replace("@PROGRAMS@", programs))

    verify = ["systemd-analyze", "verify", unit]
    checked = subprocess.run(verify, capture_output=True, text=True, check=False)

    # An unknown key is only a warning, and the machine's own units may earn some too.
    assert [line for line in checked.stderr.splitlines() if unit.name in line] == []
    assert checked.returncode == 0, checked.stderr


@pytest.fixture
def served(new_team):
    """Each metric that a monitor's token gets from a team's scheduler, with its labels' values."""
    new_team.set_up()
    for script in ("create", "list", "delete"):
        (new_team.root / script).symlink_to(shutil.which("true"))
    new_team.cli("pools", "create", "spare", "--scripts", new_team.root, "--max-nodes", 1)
    token = new_team.cli("tokens", "create", "--monitor").out.strip()
    page = new_team.cli("web", "--url").out.split("/")[2]
    headers = {"Authorization": f"Bearer {token}"}
    request = urllib.request.Request(f"https://{page}/metrics", headers=headers)
    trust = ssl.create_default_context(cafile=new_team.ca_file)
    with urllib.request.urlopen(request, context=trust, timeout=60) as response:
        text = response.read().decode()
    metrics = {}
    for name, labels in SELECTOR.findall(text):
        known = metrics.setdefault(name, {})
        for label, value in re.findall(r'(\w+)="(.*?)"', labels):
            known.setdefault(label, set()).add(value)
    return metrics


def test_rules_dashboard_and_manual_name_what_the_scheduler_serves(served):
    dashboard = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries += [variable["query"] for variable in dashboard["templating"]["list"]]

    for text in ((DEPLOY / "alerts.yml").read_text(), "\n".join(queries)):
        selectors = SELECTOR.findall(text)
        assert selectors
        for name, conditions in selectors:
            assert name in served
            for label, values in re.findall(r'(\w+)=~?"(.*?)"', conditions):
                # Prometheus adds the one, and calls are listed only once they have been made.
                assert label == "instance" or label in served[name], name
                if label == "state":
                    assert set(values.split("|")) <= served[name][label], name
    manual = (REPOSITORY / "docs/operations.md").read_text()
    assert {name for name, _ in SELECTOR.findall(manual)} == served.keys()
