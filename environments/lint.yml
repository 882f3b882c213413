# The linters, apart from the toolchain so that the demo does not wait for them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1
  - clang-22=22.1 # For the compiler's own headers, which clang-tidy needs.
  - buf=1.66
  - shellcheck=0.11
  - ruff=0.16
  - mypy=1.20
  - types-protobuf
  - python=3.12
