"""Lightning, with a callback that keeps the best model. It knows nothing of Muster."""

import time
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Line(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.slope = torch.nn.Parameter(torch.zeros(()))

    def training_step(self, x: torch.Tensor) -> torch.Tensor:
        time.sleep(1.5)  # In place of real work.
        return ((self.slope - 2) * x).square().mean()

    def validation_step(self, x: torch.Tensor) -> None:
        # Training passes this slope early, so the best model is an old one.
        self.log("error", ((self.slope - 0.2) * x).square().mean())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=0.1)

    def on_train_start(self) -> None:
        print("starting at", self.current_epoch)

    def on_train_epoch_start(self) -> None:
        print("finished", self.current_epoch)


data = torch.utils.data.DataLoader(torch.linspace(-1, 1, 8), batch_size=8)
best = ModelCheckpoint("checkpoints", filename="best-{epoch}", monitor="error")
last = ModelCheckpoint("checkpoints", filename="last", enable_version_counter=False)
trainer = lightning.Trainer(max_epochs=20, callbacks=[best, last], enable_progress_bar=False)
model = Line()
resumed = Path("checkpoints/last.ckpt")
trainer.fit(model, data, data, ckpt_path=resumed if resumed.exists() else None)
best_slope = torch.load(best.best_model_path, weights_only=False)["state_dict"]["slope"]
print("result", model.slope.item(), Path(best.best_model_path).name, best_slope.item())
