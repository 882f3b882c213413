"""The Hugging Face Trainer, which keeps its last two checkpoints. It knows nothing of Muster."""

import time
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.trainer_utils import get_last_checkpoint


class Narrator(transformers.TrainerCallback):  # type: ignore[misc]
    def on_train_begin(self, _args: Any, state: Any, _control: Any, **_: Any) -> None:
        print("starting at", state.global_step)

    def on_step_end(self, *_: Any, **__: Any) -> None:
        time.sleep(1.5)  # In place of real work.

    def on_save(self, _args: Any, state: Any, _control: Any, **_: Any) -> None:
        print("finished", state.global_step)


transformers.set_seed(0)
config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
model = transformers.GPT2LMHeadModel(config)
texts = [{"input_ids": row, "labels": row} for row in torch.randint(16, (32, 8))]
arguments = transformers.TrainingArguments(
    output_dir="run",
    max_steps=20,
    learning_rate=0.01,
    save_steps=1,
    save_total_limit=2,
    disable_tqdm=True,
)
trainer = transformers.Trainer(model, arguments, train_dataset=texts, callbacks=[Narrator()])
trainer.train(resume_from_checkpoint=get_last_checkpoint("run") if Path("run").exists() else None)
print("result", sum(weight.sum().item() for weight in model.parameters()))
