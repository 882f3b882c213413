"""The manual's commands run as written, its verbs and options exist, and its links lead somewhere.

test_deploy.py follows the pages about a team's cluster.
"""

import contextlib
import json
import os
import re
import shutil
import sys
import urllib.request
from pathlib import Path

import pytest

import manual
from harness import REPOSITORY, Client, Cluster, assert_mentions, write_tree
from training import COLOURS, photo, save, write_photos

# Stands in for the installer and for pip, which would download PyTorch. Each requirement becomes
# a module that has what the tutorial's script calls. test_environments.py runs the real ones.
INSTALLER = f"""#!/bin/sh -e
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" "$2/modules"
cat > "$2/bin/python" <<END
#!/bin/sh -e
if [ "\\$2" != pip ]; then PYTHONPATH=$2/modules:\\$PYTHONPATH exec {sys.executable} -S "\\$@"; fi
while [ "\\$1" != --requirement ]; do shift; done
for name in \\$(cat "\\$2"); do cp "$(dirname "$0")/module.py" "$2/modules/\\$name.py"; done
END
chmod +x "$2/bin/python"
echo "$2" >> "$(dirname "$0")/installed"
"""
MODULE = "def save(state, path): open(path, 'w').write(state)\n"
# The reader's script. It grows into an epoch of training, with the page's Python as its end.
SCRIPT = """
import os, types
print("photos:", os.listdir("birds") if os.path.isdir("birds") else None)
if os.path.exists("requirements.txt"):
    import torch, torchvision
    print("packages:", torch.__file__)
epoch, accuracy, model = 1, 0.75, types.SimpleNamespace(state_dict=lambda: "weights")
"""
# A verb and its words, which take in a comment and end where another command begins.
MUSTER_COMMAND = re.compile(
    r"(?:^|[(|;&:$] ?|sudo )muster ([a-z][\w-]*)(.*?)(?= -- | \| |\)|&&|[:;] muster |$)"
)


@pytest.fixture
def user(tmp_path_factory, folder):
    """A user without a cluster, for whom one is stopped if the pages leave it running."""
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("home"), folder)) as made:
        yield made
        made.down()


def test_readme_has_no_block_that_nothing_runs():
    used = list(manual.blocks(manual.section("README.md", "Use it")))
    assert {block.language for block in used} == {"sh"}
    # deploy/README.md has these steps too, and test_deploy.py takes them from there.
    [team] = manual.blocks(manual.section("README.md", "For a team"))

    for block in manual.blocks(manual.read("README.md")):
        assert block in [*used, team] or all(line.startswith("./dev ") for line in block.lines)


def test_readme_is_followed(user, folder, tmp_path):
    for example in ("mnist", "sweep"):
        shutil.copytree(REPOSITORY / "examples" / example, folder / "examples" / example)
    (folder / "build").mkdir()
    (folder / "build/bin").symlink_to(Path(shutil.which("muster")).parent)
    write_photos(folder / "photos", each=5, size=(8, 8))
    save(photo(COLOURS["red"], "new"), folder / "new/unseen.jpg")
    no_screen = dict.fromkeys(("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"), "")
    reader = manual.Reader(user, tmp_path, SHELL="/bin/sh", **no_screen)

    for block in manual.blocks(manual.section("README.md", "Use it")):
        for line in block.lines:
            if line.startswith("./dev "):
                continue
            result = reader.type(line)
            if number := re.search(r"# job (\d+):", line):
                assert f"Job {number[1]} is at" in result.err
            if line.startswith("muster web"):
                with urllib.request.urlopen(result.out) as page:
                    assert b"<title>Muster" in page.read()

    assert sorted(reader.answer("muster run").out.splitlines()) == ["[0] 0", "[1] 1"]
    assert_mentions(reader.answer("muster why").out, "succeeded")
    digits = json.loads((reader.tmp / "results/report.json").read_text())
    assert digits["ranks"] == 2
    assert digits["accuracy"] > 0.9
    assert (reader.tmp / "results/model.onnx").is_file()

    assert_mentions(reader.answer("muster-train predict").out, "unseen.jpg", "red")

    sweep = user.show(min(user.job_ids("--all", "--experiment", "mnist-sweep")))
    assert sweep["spec"]["inputs"]["mnist"]["dataset"] == "digits"
    assert sweep["elements"]["stopped_early"] > 0
    first_row = reader.answer("muster compare").out.splitlines()[1]
    assert str(sweep["elements"]["best_id"]) in first_row.split()[:2]
    assert_mentions(reader.answer("muster metrics").out, "accuracy", "loss")
    best = json.loads((reader.tmp / "best/report.json").read_text())
    assert best["accuracy"] == sweep["elements"]["best_value"] > 0.9
    assert_mentions(reader.answer("muster shell").err, "runs on", "GPU")


def test_tutorial_is_followed(user, folder, tmp_path):
    script = write_tree(folder, {"train_bird_classifier.py": SCRIPT}) / "train_bird_classifier.py"
    home = write_tree(tmp_path / "reader", {"Pictures/birds/robin/1.jpg": ""})
    tools = write_tree(tmp_path / "tools", {"micromamba": INSTALLER, "module.py": MODULE})
    (tools / "micromamba").chmod(0o755)
    reader = manual.Reader(user, tmp_path, HOME=str(home), PATH=f"{tools}:{os.environ['PATH']}")

    others = []
    for block in manual.blocks(manual.read("docs/tutorial.md")):
        if block.language == "sh":
            for last_line in block.lines:
                reader.type(last_line)
            continue
        others.append(block.language)
        if block.language == "text":
            (folder / "requirements.txt").write_text(block.text)
        elif block.language == "python":
            script.write_text(SCRIPT + block.text)
            reader.type(last_line)  # "Run it again."
    assert others == ["text", "python"], "say here what a reader does with the new block"

    plain, with_packages, with_photos, _ = reader.answers("muster run")
    assert "Job 1 " in plain.err
    assert plain.out == reader.answer("python").out == reader.answer("muster logs").out
    assert_mentions(reader.answer("muster why").out, "succeeded")
    [environment] = (tools / "installed").read_text().splitlines()
    assert_mentions(with_packages.out, f"packages: {environment}", "photos: None")
    assert_mentions(with_photos.out, "photos: ['robin']")
    assert_mentions(reader.answer("muster metrics").out, "accuracy", "0.75")
    assert (folder / "results/model.pt").read_text() == "weights"


@pytest.fixture(scope="module")
def helps(tmp_path_factory):
    """The help of each verb that `muster --help` lists."""
    home = tmp_path_factory.mktemp("home")
    with contextlib.closing(Client(home, home)) as client:
        listing = client.cli("--help").out.partition("Verbs:\n")[2].partition("\n\n")[0]
        verbs = [line.split()[0] for line in listing.splitlines()]
        return {verb: client.cli(verb, "--help").out for verb in verbs}


def options_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][\w-]*|-[a-z]\b)", text))


def options_of(help_text):
    return options_in(" ".join(re.findall(r"(?m)^  ((?:-\w, )?--\S+)", help_text)))


def usages_in_reference():
    return manual.first_column(manual.section("docs/cli.md", "Verbs"))


def test_reference_has_the_verbs_of_the_help(helps):
    assert {usage.split()[0] for usage in usages_in_reference()} == set(helps)


def test_help_of_each_verb_has_examples(helps):
    for verb, text in helps.items():
        usage, _, examples = text.partition("Examples:")
        assert f"muster {verb}" in usage
        assert f"muster {verb}" in examples


@pytest.mark.parametrize("page", manual.PAGES)
def test_verbs_and_options_that_a_page_writes_exist(helps, page):
    text = manual.read(page)
    code = manual.code_spans(text)
    code += [line for block in manual.blocks(text) for line in block.lines]
    if page == "docs/cli.md":
        code += [f"muster {usage}" for usage in usages_in_reference()]

    unknown = []
    for verb, words in (found for line in code for found in MUSTER_COMMAND.findall(line)):
        if verb not in helps:
            unknown.append(f"muster {verb}")
            continue
        strangers = options_in(words) - options_of(helps[verb]) - {"--help"}
        unknown += [f"muster {verb} {option}" for option in sorted(strangers)]
    assert not unknown


@pytest.mark.parametrize(
    ("verb", "tables", "told_elsewhere"),
    [
        (
            "submit",
            [("docs/jobs.md", "Options"), ("docs/cli.md", "Settings")],
            {"--dry-run", "--json", "--snapshot"},
        ),
        ("up", [("docs/cli.md", "A local cluster")], set()),
    ],
    ids=["submit", "up"],
)
def test_tables_have_the_options_of_the_help(helps, verb, tables, told_elsewhere):
    cells = [cell for table in tables for cell in manual.first_column(manual.section(*table))]
    assert options_in(" ".join(cells)) == options_of(helps[verb]) - told_elsewhere


@pytest.mark.parametrize("page", manual.PAGES)
def test_links_of_a_page_resolve(page):
    text = re.sub(r"`[^`]+`", "", manual.prose(manual.read(page)))
    source = REPOSITORY / page

    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", text):
        name, _, anchor = link.partition("#")
        target = source.parent / name if name else source
        if not target.exists() or (anchor and anchor not in manual.anchors(target.read_text())):
            broken.append(link)
    assert not broken
