"""Trains a small CNN on the MNIST files in --data. It runs as a job, and also by itself."""

import argparse
import gzip
from pathlib import Path

import torch
from torch import nn

import muster

BATCH = 64


def read_digits(folder: Path, part: str) -> tuple[torch.Tensor, torch.Tensor]:
    def read(name: str, header_bytes: int) -> torch.Tensor:
        content = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(content[header_bytes:]), dtype=torch.uint8)

    return read("images-idx3", 16).view(-1, 1, 28, 28) / 255, read("labels-idx1", 8).long()


def make_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, kernel_size=5, stride=2),
        nn.ReLU(),
        nn.Conv2d(16, 32, kernel_size=3, stride=2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 5 * 5, 10),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="data")
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    images, labels = (each.to(device) for each in read_digits(arguments.data, "train"))
    test_images, test_labels = (each.to(device) for each in read_digits(arguments.data, "t10k"))
    model = make_model().to(device)
    optimizer = torch.optim.Adam(model.parameters(), arguments.lr)

    done = 0
    if last := muster.resume_from():
        done, weights, moments = torch.load(last / "state.pt", map_location=device)
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)

    for epoch in range(done + 1, arguments.epochs + 1):
        for batch in torch.randperm(len(images)).split(BATCH):
            loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            accuracy = (model(test_images).argmax(1) == test_labels).float().mean()
        print(f"epoch {epoch}: accuracy {accuracy:.1%}")
        muster.log(loss=loss, accuracy=accuracy, step=epoch)
        with muster.checkpoint() as folder:
            torch.save((epoch, model.state_dict(), optimizer.state_dict()), folder / "state.pt")

    Path("outputs").mkdir(exist_ok=True)
    torch.save(model.cpu().state_dict(), "outputs/model.pt")


if __name__ == "__main__":
    main()
