# Other people's launchers, which `./dev test --all` runs in jobs.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - openmpi=5
  - mpi4py=4
  - ray-default=2.52
