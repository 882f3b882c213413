# The object store that `./dev test --all` and the benchmark of staging start.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - minio-server=2025.01
