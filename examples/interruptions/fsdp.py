"""FSDP2 with sharded checkpoints, for any number of nodes. It knows nothing of Muster."""

import os
import shutil
import time
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

device = "cuda" if torch.cuda.is_available() else "cpu"
mesh = init_device_mesh(device, (int(os.environ["WORLD_SIZE"]),))
torch.manual_seed(0)
inputs = torch.randn(32, 8).to(device)
model = torch.nn.Linear(8, 8)
fully_shard(model, mesh=mesh)
optimizer = torch.optim.Adam(model.parameters(), lr=0.05)


def state() -> dict[str, object]:
    return dict(zip(("model", "optimizer"), get_state_dict(model, optimizer), strict=True))


steps = [int(path.name.removeprefix("step-")) for path in Path("checkpoints").glob("step-*")]
first_step = max(steps, default=0)
if first_step:
    loaded = state()
    dcp.load(loaded, checkpoint_id=f"checkpoints/step-{first_step}")
    set_state_dict(
        model,
        optimizer,
        model_state_dict=loaded["model"],
        optim_state_dict=loaded["optimizer"],
    )
print("starting at", first_step)

for step in range(first_step + 1, 21):
    optimizer.zero_grad()
    (model(inputs) - 2 * inputs).square().mean().backward()
    optimizer.step()
    time.sleep(1.5)  # In place of real work.
    dcp.save(state(), checkpoint_id=f"checkpoints/step-{step}")
    shutil.rmtree(f"checkpoints/step-{step - 2}", ignore_errors=True)
    print("finished", step)

print("result", model(inputs).sum().item(), flush=True)
dist.barrier()
# The sharded model keeps Gloo's threads alive, and they can abort Python as it shuts down.
os._exit(0)
