# Clang, for its sanitizers and libFuzzer. It compiles against the toolchain's libraries.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1
  - compiler-rt22=22.1
  - llvm-tools-22=22.1 # For llvm-symbolizer.
