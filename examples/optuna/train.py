"""One trial: fits a linear classifier to the MNIST files in ./data, with NumPy alone."""

import argparse
import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import muster

EPOCHS = 3


def read_digits(part: str) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    def read(name: str, header_bytes: int) -> NDArray[np.uint8]:
        content = gzip.decompress(Path(f"data/{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return read("images-idx3", 16).reshape(-1, 784) / 255, read("labels-idx1", 8)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--batch", type=int, required=True)
arguments = parser.parse_args()

images, labels = read_digits("train")
test_images, test_labels = read_digits("t10k")
weights = np.zeros((784, 10))
for epoch in range(1, EPOCHS + 1):
    for start in range(0, len(images), arguments.batch):
        batch = slice(start, start + arguments.batch)
        scores = images[batch] @ weights
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        errors = odds / odds.sum(axis=1, keepdims=True) - np.eye(10)[labels[batch]]
        weights -= arguments.lr * images[batch].T @ errors / len(errors)
    muster.log(accuracy=np.mean((test_images @ weights).argmax(axis=1) == test_labels), step=epoch)
np.save("outputs/weights.npy", weights)
