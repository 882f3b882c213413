"""Starting from published weights, and agreeing with torchvision, ONNX Runtime and scikit-learn."""

import hashlib
import http.server
import json
import pickle
import random
import threading
import zipfile

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file, save_file

from harness import TRAINING_DEADLINE_S, assert_mentions
from training import MNIST, QUICK, blots, predict, refusal, save, train, write_photos

RESNETS = ("resnet18", "resnet34", "resnet50")
UNTRAINED = ("--size", 32, "--max-steps", 0)


@pytest.fixture
def data(folder):
    return write_photos(folder / "data")


def in_clients(client, clients, script, *arguments):
    """Runs a script among other people's libraries, and reads the JSON that it prints."""
    command = (clients / "python", "-c", "import json, sys\n" + script, *arguments)
    return json.loads(
        client.spawn(*command, env={"OMP_NUM_THREADS": "1"}).finish(timeout=TRAINING_DEADLINE_S).out
    )


RUN_ONNX = """
import numpy, onnxruntime
from PIL import Image
logits = {}
for model in sys.argv[1:]:
    runtime = onnxruntime.InferenceSession(f"{model}/model.onnx")
    [image] = runtime.get_inputs()
    mode = "RGB" if image.shape[1] == 3 else "L"
    pixels = [numpy.atleast_3d(Image.open(f"{model}/{n}.png").convert(mode)) for n in range(7)]
    batch = numpy.stack(pixels).transpose(0, 3, 1, 2).astype("float32") / 255
    logits[model] = [runtime.run(["logits"], {"image": batch[:n]})[0].tolist() for n in (1, 7)]
print(json.dumps(logits))
"""


def test_onnx_runtime_gives_the_trainers_logits_for_every_model(client, clients, data):
    runs = {name: (data, name, "--size", 40) for name in ("mlp", "cnn", "small", *RESNETS)}
    runs |= {f"grey-{name}": (MNIST, name, "--batch", 200) for name in ("mlp", "cnn")}
    expected = {}
    for out, (source, model, *options) in runs.items():
        trained = train(client, source, "--model", model, "--max-steps", 4, *options, out=out)
        images = [
            blots(n, (28, 28)).convert("L") if source == MNIST else blots(n, (40, 40))
            for n in range(7)
        ]
        paths = [save(image, trained.folder / f"{n}.png") for n, image in enumerate(images)]
        expected[out] = np.array([each["logits"] for each in predict(client, out, *paths).values()])
        exported = onnx.load(trained.folder / "model.onnx")
        onnx.checker.check_model(exported, full_check=True)
        [classes] = (each.value for each in exported.metadata_props if each.key == "classes")
        assert json.loads(classes) == [each["name"] for each in trained.report["classes"]]

    for out, (one, seven) in in_clients(client, clients, RUN_ONNX, *runs).items():
        difference = max(abs(expected[out][:1] - one).max(), abs(expected[out] - seven).max())
        print(f"{out}: {difference:.1e}")
        assert difference <= 1e-4 < abs(expected[out][0] - expected[out][1]).max() / 10, out


SAVE_TORCHVISIONS = """
import torch, torchvision
from PIL import Image
from torchvision.transforms import functional
torch.manual_seed(0)
images = torch.stack([functional.to_tensor(Image.open(f"{n}.png")) for n in range(7)])
images = functional.normalize(images, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
logits = {}
for name in sys.argv[1:]:
    model = torchvision.models.get_model(name, num_classes=3)
    for _ in range(30):  # Gives the batch norms averages of their own.
        model(images + torch.randn_like(images))
    torch.save(model.state_dict(), f"{name}.pth")
    logits[name] = model.eval()(images).tolist()
print(json.dumps(logits))
"""

LOAD_STRICTLY = """
import numpy, torch, torchvision
for name in sys.argv[1:]:
    weights = {key: torch.tensor(value) for key, value in numpy.load(f"{name}.npz").items()}
    torchvision.models.get_model(name, num_classes=3).load_state_dict(weights)
print("true")
"""


def test_torchvisions_weights_give_its_logits_and_go_back_to_it(client, clients, data, folder):
    paths = [save(blots(n, (64, 64)), folder / f"{n}.png") for n in range(7)]
    expected = in_clients(client, clients, SAVE_TORCHVISIONS, *RESNETS)

    for name in RESNETS:
        trained = train(client, data, "--init", f"{name}.pth", *UNTRAINED, "--size", 64)

        assert trained.report["model"] == name
        logits = np.array([each["logits"] for each in predict(client, "out", *paths).values()])
        difference = abs(logits - expected[name]).max()
        print(f"{name}: {difference:.1e}")
        assert difference <= 1e-4 < abs(logits[0] - logits[1]).max() / 10
        np.savez(folder / f"{name}.npz", **trained.weights)
    assert in_clients(client, clients, LOAD_STRICTLY, *RESNETS)


SCORE = """
import csv
from sklearn import metrics
rows = list(csv.DictReader(open("out/predictions.csv")))
pair = [row["class"] for row in rows], [row["predicted"] for row in rows]
each = metrics.precision_recall_fscore_support(*pair, labels=sys.argv[1:], zero_division=0)
print(json.dumps({
    "accuracy": metrics.accuracy_score(*pair),
    "macro_f1": metrics.f1_score(*pair, average="macro", zero_division=0),
    "confusion": metrics.confusion_matrix(*pair, labels=sys.argv[1:]).tolist(),
    **{key: values.tolist() for key, values in zip(("precision", "recall", "f1", "support"), each)},
}))
"""


def test_scores_equal_scikit_learns(client, clients, folder):
    # Some classes look alike, one is rare, and one has no held-out image.
    kinds = [("red", 40), ("red", 25), ("blue", 30), ("navy", 15), ("blue", 3), ("green", 1)]
    for number, (colour, count) in enumerate(kinds):
        write_photos(folder / "data", count, {f"class-{number}": colour})
    report = train(client, "data", *QUICK, nodes="aaa").report

    theirs = in_clients(client, clients, SCORE, *(each["name"] for each in report["classes"]))

    assert 0.2 < report["accuracy"] < 0.9
    assert report["confusion"] == theirs.pop("confusion")
    for key, expected in theirs.items():
        ours = report[key] if key in report else [each[key] for each in report["classes"]]
        assert ours == pytest.approx(expected, abs=1e-12), key


@pytest.fixture
def published(client, data, folder):
    """A `small` for other classes, with batch norms that have seen images."""
    others = write_photos(folder / "others", classes={"a": "white", "b": "black"})
    return train(client, others, "--model", "small", "--size", 16, "--epochs", 3, out="published")


def body_of(weights):
    return {name: value.tobytes() for name, value in weights.items() if not name.startswith("fc.")}


def test_every_usual_form_of_a_state_dict_is_read(client, data, folder, published):
    import torch

    weights = {name: torch.tensor(value) for name, value in published.weights.items()}
    state = torch.nn.Module().state_dict() | weights
    wrapped = {f"module._orig_mod.{name}": value for name, value in weights.items()}
    laid_out = {
        name: torch.nn.Parameter(value.contiguous(memory_format=torch.channels_last))
        for name, value in weights.items()
        if value.dim() == 4
    }
    torch.save(state, folder / "plain")
    torch.save(state, folder / "old", _use_new_zipfile_serialization=False)
    torch.save(state, folder / "protocol-4", pickle_protocol=4)
    torch.save({"epoch": 3, "lr": 0.1, "tags": {"a"}, "state_dict": wrapped}, folder / "wrapped")
    torch.save(weights | laid_out, folder / "parameters")
    torch.save({name: value.double() for name, value in weights.items()}, folder / "doubles")

    for form in ("plain", "old", "protocol-4", "wrapped", "parameters", "doubles", "published"):
        trained = train(client, data, "--model", "small", "--init", form, *UNTRAINED)
        assert body_of(trained.weights) == body_of(published.weights), form
        assert trained.weights["fc.weight"].shape == (3, 256)
        assert_mentions(trained.log, "new last layer")


def test_freeze_trains_the_head_alone(client, data, published):
    options = ("--init", "published", "--size", 16, "--lr", 0.1)
    first = train(client, data, *options, "--max-steps", 0, out="first").weights

    frozen = train(client, data, *options, "--freeze", nodes="aa").weights

    assert body_of(frozen) == body_of(first) != body_of(train(client, data, *options).weights)
    assert not np.array_equal(frozen["fc.weight"], first["fc.weight"])


def test_job_starts_from_a_file_here_or_from_an_earlier_job(cluster, data, published):
    line = ("train", "--data", data, *UNTRAINED, "--detach", "--init")
    first = int(cluster.cli(*line, published.folder / "model.safetensors").out)
    second = int(cluster.cli(*line, f"job:{first}").out)

    cluster.wait(second)

    cluster.cli("get", second, "--to", "second")
    assert body_of(load_file(cluster.folder / "second/model.safetensors")) == body_of(
        published.weights
    )
    assert_mentions(cluster.cli(*line, "absent.pth", status=2).err, "--init", "absent.pth")


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_weights_that_do_not_fit_are_refused_and_no_code_is_run(client, data, folder, published):
    import torch

    weights = published.weights
    save_file({n: v for n, v in weights.items() if n != "bn2.bias"}, folder / "lacking")
    save_file(weights | {"bn2.bias": np.zeros(5, "f")}, folder / "misshapen")
    (folder / "cut").write_bytes(published.model_bytes[:-1])
    (folder / "page").write_text("<html>Not found</html>")
    torch.save(torch.nn.Linear(2, 2), folder / "module")
    with zipfile.ZipFile(folder / "trap", "w") as archive:
        archive.writestr("trap/data.pkl", pickle.dumps({"conv1.weight": Trap()}, 2))
        archive.writestr("trap/version", "3")
    causes = {
        "lacking": "lack bn2.bias",
        "misshapen": "[5] instead of [64]",
        "cut": "cut short",
        "page": "neither safetensors",
        "module": "model.state_dict()",
        "trap": "no dict of tensors",
        "absent": "no such file",
    }

    for name, cause in causes.items():
        assert_mentions(refusal(client, data, "--model", "small", "--init", name), name, cause)
    assert not (folder / "sprung").exists()
    assert_mentions(refusal(client, data, "--model", "mlp", "--init", "published"), "fit mlp")


def test_no_mutation_of_weights_crashes_the_reader(client, folder):
    import torch

    rng = random.Random(0)
    tensors = {"conv1.weight": torch.ones(2, 3), "fc.bias": torch.ones(2)}
    torch.save(tensors, folder / "old", _use_new_zipfile_serialization=False)
    save_file({name: value.numpy() for name, value in tensors.items()}, folder / "safe")
    save(blots(0), folder / "image.png")
    for name in ("old", "old", "safe") * 6:
        content = bytearray((folder / name).read_bytes())
        content[rng.randrange(len(content))] = rng.randrange(256)
        (folder / "mutant").write_bytes(content)
        refused = client.spawn("muster-train", "predict", "--model", "mutant", "image.png").finish(
            2
        )
        assert_mentions(refused.err, "mutant")


@pytest.fixture
def server():
    """Serves its `files`, and notes what it was asked for."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            web.asked.append(self.path)
            self.send_response(200 if self.path in web.files else 404)
            self.end_headers()
            self.wfile.write(web.files.get(self.path, b""))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as web:
        web.files, web.asked, web.url = {}, [], f"http://127.0.0.1:{web.server_port}"
        threading.Thread(target=web.serve_forever).start()
        yield web
        web.shutdown()


def test_weights_are_fetched_once_and_again_if_the_copy_is_damaged(client, data, published, server):
    name = f"small-{hashlib.sha256(published.model_bytes).hexdigest()[:8]}.pth"
    server.files[f"/{name}"] = published.model_bytes

    def start():
        options = ("--init", f"{server.url}/{name}", *UNTRAINED)
        trained = train(client, data, *options, nodes="ab", env={"TORCH_HOME": "torch"})
        assert body_of(trained.weights) == body_of(published.weights)
        return len(server.asked)

    assert (start(), start()) == (1, 1)
    (client.folder / "torch/hub/checkpoints" / name).write_text("damaged")
    assert start() == 2


def test_pretrained_asks_for_torchvisions_file_and_checks_its_hash(client, data, folder, server):
    env = {"TORCH_HOME": "torch", "MUSTER_WEIGHTS_URL": f"{server.url}/mirror"}
    server.files["/mirror/resnet18-f37072fd.pth"] = b"something else"

    wrong = refusal(client, data, "--pretrained", env=env)
    absent = refusal(client, data, "--pretrained", "--model", "resnet50", env=env, status=1)

    assert_mentions(wrong, hashlib.sha256(b"something else").hexdigest(), "f37072fd", "--init")
    assert_mentions(absent, "resnet50-11ad3fa6.pth", "404", "--init")
    assert not (folder / "torch").exists()
    assert_mentions(refusal(client, data, "--init", f"{server.url}/model.pth", env=env), "no hash")
