"""A plain PyTorch loop that goes on from its own last.pt. It knows nothing of Muster."""

import time
from pathlib import Path

import torch

torch.manual_seed(0)
inputs = torch.linspace(-1, 1, 32).reshape(32, 1)
model = torch.nn.Linear(1, 1)
optimizer = torch.optim.Adam(model.parameters(), lr=0.05)

first_epoch = 0
if Path("last.pt").exists():
    state = torch.load("last.pt")
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    first_epoch = state["epoch"] + 1
print("starting at", first_epoch)

for epoch in range(first_epoch, 20):
    optimizer.zero_grad()
    (model(inputs) - 2 * inputs).square().mean().backward()
    optimizer.step()
    time.sleep(1.5)  # In place of real work.
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}
    torch.save(state, "last.pt")
    print("finished", epoch + 1)

print("result", model.weight.item())
