# Splits the sample of MNIST, trains on one part, and scores the model on another. From this folder:
#
#   muster pipeline pipeline.yaml -f
experiment: mnist-pipeline
jobs:
  prepare:
    command: python prepare.py
    input: {mnist: ../mnist}
  train:
    command: muster-train --data data --out outputs --model mlp --epochs 3
    input: {data: "job:prepare/fit"}
  evaluate:
    command: python evaluate.py
    input: {test: "job:prepare/test", model: "job:train/model.safetensors"}
