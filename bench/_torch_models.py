"""The IDX reader and the two MNIST models of muster-train, in plain PyTorch."""

import gzip
import struct
from pathlib import Path
from typing import Any

import torch
from torch import nn


def read_idx(path: Path) -> Any:
    raw = path.read_bytes() if path.exists() else gzip.decompress(Path(f"{path}.gz").read_bytes())
    shape = struct.unpack_from(f">{raw[3]}I", raw, 4)
    return torch.frombuffer(bytearray(raw), dtype=torch.uint8, offset=4 + 4 * raw[3]).view(shape)


def make_model(name: str, height: int, width: int, classes: int) -> Any:
    if name == "mlp":
        return nn.Sequential(
            *(nn.Flatten(), nn.Linear(height * width, 300), nn.ReLU()),
            *(nn.Linear(300, 100), nn.ReLU(), nn.Linear(100, classes)),
        )
    features = 64 * ((height - 4) // 2) * ((width - 4) // 2)
    return nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(features, 128), nn.ReLU()),
        *(nn.Dropout(0.5), nn.Linear(128, classes)),
    )
