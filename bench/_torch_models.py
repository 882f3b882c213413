"""The IDX reader and the small models of muster-train, in plain PyTorch."""

import gzip
import struct
from collections.abc import Sequence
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


def make_small(channels: int, side: int, classes: int) -> Any:
    layers = []
    for outputs in (32, 64, 128, 192, 256):
        layers.append(nn.Conv2d(channels, outputs, 3, padding=1, bias=False))
        if side >= 6:
            layers.append(nn.MaxPool2d(2))
            side //= 2
        layers += [nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        channels = outputs
    return nn.Sequential(
        *layers,
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.2), nn.Linear(channels, classes)),
    )


class Normaliser:
    """Turns a batch of bytes into normalised floats, in one operation on their device."""

    def __init__(self, mean: Sequence[float], deviation: Sequence[float], device: str) -> None:
        means, deviations = (
            torch.tensor(values, device=device).view(-1, 1, 1) for values in (mean, deviation)
        )
        self._scale, self._shift = 1 / (255 * deviations), -means / deviations

    def __call__(self, images: Any) -> Any:
        return torch.addcmul(self._shift, images, self._scale)
