# Searches for a learning rate on the sample of MNIST. From this folder:
#
#   muster sweep sweep.yaml --wait    # says its id, say 12, and prints the trials, best first
#   muster get 12 --to /tmp/best      # the best trial's model and report
command: [muster-train, --data, mnist, --out, outputs, --model, mlp, --batch, "200", --epochs, "9", --lr, "{lr}"]
experiment: mnist-sweep
input:
  mnist: ../mnist

maximize: accuracy
parameters:
  lr: {min: 0.001, max: 0.5, log: true}
max_trials: 6
max_concurrent: 2
# The accuracy comes after each epoch of 30 steps, so trials are judged after one epoch and after three.
early_stopping: {min_steps: 30, factor: 3, max_steps: 270}
