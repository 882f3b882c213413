"""Counts to 20, and after a crash goes on from its last checkpoint. From this folder:

    muster run --retries 3 -- python count.py

Kill the process meanwhile, and the next attempt resumes, on whichever node it is given.
"""

import json
import os
import time
from pathlib import Path

resume_from = os.environ.get("MUSTER_RESUME_FROM")  # Unset until there is a checkpoint.
done = int(Path(resume_from).read_text()) if resume_from else 0

for step in range(done + 1, 21):
    time.sleep(0.25)  # The work.
    print("step", step)
    # Write the whole checkpoint under a new name, and only then commit it.
    checkpoint = Path(os.environ["MUSTER_CHECKPOINT_DIR"], f"step-{step}.txt")
    checkpoint.write_text(str(step))
    with Path(os.environ["MUSTER_EVENTS"]).open("a") as events:
        print(json.dumps({"checkpoint": checkpoint.name}), file=events)
