"""An Optuna study whose trials run as Muster jobs, several at a time.

Usage, with a cluster up and Optuna installed: python study.py [--trials N] [--parallel K]
"""

import argparse
from pathlib import Path

import optuna

import muster

HERE = Path(__file__).resolve().parent

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=16)
parser.add_argument("--parallel", type=int, default=4)
arguments = parser.parse_args()

client = muster.Client()
mnist = client.data.add("mnist", HERE.parent / "mnist")


def objective(trial: optuna.Trial) -> float:
    trial.suggest_float("lr", 0.01, 3, log=True)
    trial.suggest_categorical("batch", [16, 64, 256])
    job = client.submit(
        "python train.py --lr {lr} --batch {batch}",
        folder=HERE,
        params=trial.params,
        input={"data": mnist},
        experiment="mnist-optuna",
    )
    trial.set_user_attr("job", job.id)
    return job.wait(check=True).metrics().last("accuracy")


study = optuna.create_study(direction="maximize")
# Optuna's threads only wait. A job that fails costs its trial, and not the study.
study.optimize(objective, arguments.trials, n_jobs=arguments.parallel, catch=muster.JobFailedError)

jobs = [trial.user_attrs["job"] for trial in study.trials]
print(client.compare(jobs, sort="accuracy", descending=True))
best = client.job(study.best_trial.user_attrs["job"])
print(f"Job {best.id} is the best, with an accuracy of {study.best_value}.")
print("Its weights are in", best.download("weights.npy"))
