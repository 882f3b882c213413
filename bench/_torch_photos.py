"""torchvision's way to read a folder of photos: as the tutorials do it, and tuned."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision import datasets, transforms
from torchvision.transforms import v2

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
AREA = (0.35, 1)


def plain_photos(folder: Path, size: int) -> Any:
    """Yields normalised floats."""
    steps = [
        transforms.RandomResizedCrop(size, scale=AREA),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, DEVIATION),
    ]
    return datasets.ImageFolder(folder / "train", transforms.Compose(steps))


def tuned_photos(folder: Path, size: int) -> Any:
    """Yields bytes, which are a quarter as much to move. Normaliser finishes a batch of them."""
    steps = [v2.PILToTensor(), v2.RandomResizedCrop(size, scale=AREA), v2.RandomHorizontalFlip()]
    # Muster too keeps a little more than the model sees, since a random box is mostly smaller.
    loader = partial(open_reduced, side=size * 8 // 7)
    return datasets.ImageFolder(folder / "train", v2.Compose(steps), loader=loader)


def open_reduced(path: str, side: int) -> Image.Image:
    """Decodes at the smallest of JPEG's scales that keeps `side` pixels each way."""
    with Image.open(path) as image:
        image.draft("RGB", (side, side))
        return image.convert("RGB")


def collate_channels_last(items: Sequence[tuple[Any, int]]) -> tuple[Any, Any]:
    """Keeps the pixels in the decoder's order, which is also the one that convolutions prefer."""
    rows = [(image.permute(1, 2, 0), label) for image, label in items]
    images, labels = torch.utils.data.default_collate(rows)
    return images.permute(0, 3, 1, 2), labels


def loader_of(
    photos: Any, order: Sequence[int], batch: int, workers: int, device: str, tuned: bool
) -> Any:
    return torch.utils.data.DataLoader(
        photos,
        batch,
        sampler=order,
        num_workers=workers,
        collate_fn=collate_channels_last if tuned else None,
        persistent_workers=True,
        pin_memory=device == "cuda",
    )
