"""Scores the trained model on the test digits, and reports its accuracy."""

import json
from pathlib import Path

import torch

import muster


def read_weights(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    """A safetensors file is the length of a JSON header, that header, and the numbers."""
    content = bytearray(path.read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    header, numbers = json.loads(content[8:start]), content[start:]
    metadata = header.pop("__metadata__")
    weights = {}
    for name, entry in header.items():
        flat = torch.frombuffer(numbers[slice(*entry["data_offsets"])], dtype=torch.float32)
        weights[name] = flat.reshape(entry["shape"])
    return weights, metadata


weights, metadata = read_weights(Path("model/model.safetensors"))
labels = torch.tensor(list(Path("test/labels").read_bytes()))
pixels = torch.tensor(list(Path("test/images").read_bytes())).reshape(len(labels), -1) / 255

x = (pixels - json.loads(metadata["mean"])[0]) / json.loads(metadata["deviation"])[0]
for layer in ("fc1", "fc2"):
    x = (x @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]).relu()
logits = x @ weights["fc3.weight"].T + weights["fc3.bias"]
accuracy = (logits.argmax(1) == labels).double().mean().item()

print(f"Test accuracy {accuracy:.1%} on {len(labels)} digits.")
muster.log(test_accuracy=accuracy)
