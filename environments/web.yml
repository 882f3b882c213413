# Node.js, which builds the web page. What runs the scheduler does not need it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=24
