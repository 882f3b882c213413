# The CPU set: the toolchain for machines without a usable NVIDIA GPU.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libtorch=2.10.0=cpu_mkl*
  - python=3.12
  - onnx=1.21
  - safetensors=0.8
  # From here on, the same as environment-cuda.yml.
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
