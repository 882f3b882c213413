"""Azure ML's YAML files, as `muster submit` reads them."""

import textwrap

import pytest

from harness import assert_mentions, read_tree, write_tree

SWEEP = """
    type: sweep
    trial:
      command: echo ${{search_space.size}} ${{search_space.word}}
    sampling_algorithm: grid
    search_space:
      size: {type: choice, values: [1, 2]}
      word: {type: choice, values: [two words]}
    objective: {goal: minimize, primary_metric: loss}
    limits: {max_concurrent_trials: 2, timeout: 600}
"""
PIPELINE = """
    type: pipeline
    inputs: {word: wren}
    jobs:
      count:
        component: file:count/component.yml
        inputs: {text: "${{parent.jobs.write.outputs.text}}"}
      write:
        command: echo ${{inputs.word}} > ${{outputs.text}}/word
        inputs: {word: "${{parent.inputs.word}}"}
        outputs: {text: }
"""
COMPONENT = """
    type: command
    code: .
    command: sh count.sh ${{inputs.text}} ${{inputs.unit}} $[[--top ${{inputs.top}}]]
    inputs:
      text: {type: uri_folder}
      unit: {type: string, default: bird}
      top: {type: integer, optional: true}
"""
CLOUD = """
    code: absent
    command: ls ${{inputs.photos}}
    inputs:
      photos: {type: uri_folder, path: "azureml://datastores/blobs/paths/photos"}
    environment: azureml:curated@latest
    compute: azureml:big
    description: Lists photos.
"""


def write_job(folder, text):
    write_tree(folder, {"azure/job.yml": textwrap.dedent(text)})
    return "azure/job.yml"


def write_pipeline(folder):
    files = {"component.yml": textwrap.dedent(COMPONENT), "count.sh": 'echo "$# $2 $(cat $1/word)"'}
    write_tree(folder / "azure/count", files)
    return write_job(folder, PIPELINE)


def test_command_job_finds_its_code_and_data_beside_the_file(cluster, folder):
    write_tree(folder / "azure", {"src/copy.sh": 'cp "$1/a" "$2/$3"', "photos/a": "owl"})
    text = """
        code: src
        command: sh copy.sh ${{inputs.photos}} ${{ outputs.model }} ${{inputs.name}}
        inputs: {name: b, photos: {type: uri_folder, path: photos}}
        outputs: {model: {type: uri_folder}}
    """
    job = cluster.complete(write_job(folder, text), "--param", "name=c")
    cluster.cli("get", job, "--to", "got")
    assert read_tree(folder / "got") == {"model/c": "owl"}


def test_override_that_names_no_input_is_noted(client, folder):
    job = write_job(folder, "command: echo ${{inputs.lr}}\ninputs: {lr: 1}\n")
    noted = client.cli("submit", job, "--dry-run", "--param", "lr=2", "--param", "rl=3").err
    assert "--param rl overrides none" in noted
    assert "--param lr" not in noted


def test_values_stay_text_in_any_quotes(cluster, folder):
    text = """
        command: |
          printf '%s\\n' ${{inputs.x}} "${{inputs.x}}" '${{inputs.x}}' '{x}'
        inputs:
          x: it's $(echo  "run") *
    """
    job = cluster.complete(write_job(folder, text))
    assert cluster.logs(job) == b'it\'s $(echo  "run") *\n' * 3 + b"{x}\n"


def test_pytorch_distribution_starts_ranks(cluster, folder):
    text = """
        command: echo $RANK of $WORLD_SIZE
        resources: {instance_count: 2}
        distribution: {type: pytorch, process_count_per_instance: 2}
    """
    assert cluster.logs(cluster.complete(write_job(folder, text)), "--rank", 3) == b"3 of 4\n"


def test_sweep_runs_its_trials(cluster, folder):
    sweep = cluster.complete(write_job(folder, SWEEP))
    assert cluster.logs(sweep + 2) == b"2 two words\n"


def test_pipeline_passes_outputs_to_a_component_with_its_own_code(cluster, folder):
    assert "2 bird wren\n" in cluster.cli("run", write_pipeline(folder)).out


def test_nested_pipelines_are_flattened(cluster, folder):
    inner = """
        type: pipeline
        inputs: {word: {type: string}, end: {type: string, default: s}, text: {type: uri_folder}}
        outputs: {said: {type: uri_folder}}
        jobs:
          say:
            command: >-
              { cat ${{inputs.text}}/a; echo ${{inputs.word}}${{inputs.end}}; } > ${{outputs.o}}/a
            inputs:
              word: ${{parent.inputs.word}}
              end: ${{parent.inputs.end}}
              text: ${{parent.inputs.text}}
            outputs: {o: "${{parent.outputs.said}}"}
    """
    outer = """
        type: pipeline
        inputs: {bird: wren, start: {type: uri_folder, path: ./start}}
        jobs:
          last:
            command: tr '\\n' ' ' < ${{inputs.text}}/a; echo
            inputs: {text: "${{parent.jobs.two.outputs.said}}"}
          one:
            type: pipeline
            component: ./inner.yml
            inputs: {word: "${{parent.inputs.bird}}", text: "${{parent.inputs.start}}"}
          two:
            component: ./inner.yml
            inputs: {word: owl, end: et, text: "${{parent.jobs.one.outputs.said}}"}
    """
    texts = {"inner.yml": inner, "outer.yml": outer, "start/a": "birds:\n"}
    write_tree(folder, {name: textwrap.dedent(text) for name, text in texts.items()})

    names = [job["name"] for job in cluster.json("submit", "outer.yml", "--dry-run")]

    assert names == ["one.say", "two.say", "last"]
    assert "birds: wrens owlet \n" in cluster.cli("run", "outer.yml").out


def test_dry_run_of_a_pipeline_is_a_pipeline_file(client, folder):
    printed = client.cli("submit", write_pipeline(folder), "--dry-run").out
    assert_mentions(printed, "job:write/text")
    (folder / "again.yaml").write_text(printed)
    client.cli("pipeline", "again.yaml", "--dry-run")


@pytest.mark.parametrize(
    "text",
    [SWEEP, CLOUD, "command: ls\nenvironment: {image: a, conda_file: {dependencies: [pip]}}"],
    ids=["sweep", "cloud", "inline conda"],
)
def test_dry_run_is_a_job_file_for_the_same_job(client, folder, text):
    printed = client.cli("submit", write_job(folder, text), "--dry-run").out
    (folder / "again.yaml").write_text(printed)
    assert client.cli("submit", "again.yaml", "--dry-run").out == printed


def test_what_only_the_cloud_has_is_named_with_its_flag(client, folder):
    file = write_job(folder, CLOUD)
    notes = client.cli("submit", file, "--dry-run").err
    assert_mentions(notes, "--input photos=", "curated", "--image", "--gpus", "description")
    assert_mentions(client.cli("submit", file, status=2).err, "datastore", "--input photos=")


def test_flags_map_what_only_the_cloud_has(cluster, folder):
    write_tree(folder, {"copy/owl.jpg": "", "src/unused": ""})
    job = cluster.complete(write_job(folder, CLOUD), "--input", "photos=./copy", "--code", "src")
    assert cluster.logs(job) == b"owl.jpg\n"


def test_crlf_and_a_bom_are_read(client, folder):
    (folder / "job.yml").write_bytes(b"\xef\xbb\xbftype: command\r\ncommand: |\r\n  a\r\n  b\r\n")
    assert client.json("submit", "job.yml", "--dry-run")["command"][-1] == "a\nb"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("type: amlcompute\nsize: large", ["amlcompute", "not a job"]),
        ("command: a\ndistribution: {type: ray}", ["distribution.type", "examples/ray"]),
        ("type: automl\ntask: forecasting", ["task", "image_classification"]),
        ("type: pipeline\njobs: {a: {component: ./job.yml}}", ["itself"]),
        ("command: a ${{inputs.b}}", ["inputs.b", "no value"]),
        ("type: command\ncommand: a\nresources: {instance_count: x}", ["instance_count"]),
        ("compute: azureml:a\ntags: " + "[" * 40 + "]" * 40, ["nested"]),
        ("type: command\rcommand: a\rcompute: azureml:b\r", ["CR alone"]),
        ("type: command\ncommand: a\ninputs:\n\u00a0 b: 1\n  c: 2", ["no-break"]),
    ],
)
def test_refusals_name_the_file_and_the_cause(client, folder, text, words):
    refusal = client.cli("submit", write_job(folder, text), "--dry-run", status=2).err
    assert_mentions(refusal, "job.yml", *words)
