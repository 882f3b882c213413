# TensorFlow, which `./dev test --all` runs in jobs. It needs its own gRPC and Protobuf, so it is kept apart.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - tensorflow-cpu=2
