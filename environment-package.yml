# What makes the conda packages, installed by `./dev package` alone.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build=0.63
  - patchelf=0.19
