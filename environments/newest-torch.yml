# The newest PyTorch. `./dev test --all` builds the trainer against it, and runs the GPU checks on the CPU.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - pillow=12
  # The toolchain's compiler, once more. Each copy puts its own environment first in a program's
  # RPATH, so programs from the toolchain's copy would load the toolchain's LibTorch.
  - gxx=14.4
