# What makes the conda packages and the archive.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build=0.63
  - patchelf=0.19
  - xz=5
