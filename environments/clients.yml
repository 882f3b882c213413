# Other people's programs, which `./dev test --all` runs against Muster.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10.0=cpu_mkl*
  - lightning=2.6
  - mlflow-skinny=3.10
  - optuna=4.8
  - accelerate=1
  - transformers=5
  - submitit=1.5
  - apptainer=1
  - onnxruntime=1.24=*cpu*
  - scikit-learn=1
  - torchvision=0.25
  - pandas=2
  - jupyter_server=2.21
  - nbclient=0.11
  - ipykernel=7
  - r-base=4
  - grpcio=1.80.0
  - protobuf=6.33.5
  - pathspec=1
  - pip
  - setuptools
