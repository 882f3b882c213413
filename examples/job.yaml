# Runs ddp/train.py on two GPUs, one process each. From this folder:
#
#   muster run job.yaml
#
# The keys are the options of `muster submit`, and flags override them.
command: [python, ddp/train.py]
name: ddp-example
experiment: examples
gpus: 2
ddp: true
time_limit: 30m
grace: 10s
retries: 1
env:
  OMP_NUM_THREADS: "1"
