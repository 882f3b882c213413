# The database server that `./dev test --all` starts for the tests of the store and the standby.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=18
