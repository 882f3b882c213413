# The CUDA set. CUDA 12.9 rather than 13, which needs a very recent driver and drops the V100.
# Muster has no kernels of its own, so it needs CUDA's headers but not its compiler.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libtorch=2.10.0=cuda129*
  - cuda-version=12.9
  - nccl=2.32
  - libcudnn=9.10 # 9.11 drops the V100.
  - cuda-cudart-dev
  - cuda-crt-dev_linux-64
  - cuda-nvtx-dev
  - libcublas-dev
  - libcusolver-dev
  - libcusparse-dev
  - python=3.13
  - onnx=1.20
  - safetensors=0.7
  # From here on, the same as environment.yml.
  - gxx=14.4
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  - libgrpc=1.80.0
  - libprotobuf=6.33.5
  - libabseil=20260107.1
  - openssl=3.6
  - zlib=1.3
  - libsqlite=3.54
  - yaml-cpp=0.8.0
  - nlohmann_json=3.12.0
  - simdjson=4.6
  - cpp-httplib=0.43
  - gtest=1.17.0
  - gmock=1.17.0
  - pytorch=2.10.0
  - grpcio=1.80.0
  - protobuf=6.33.5
  - mypy-protobuf=3.5.0
  - pathspec=1
  - grpcurl=1.9
  - pytest=9.1
  - pytest-xdist=3.8
