# All that lockstep needs to build, for a machine on which you are not root. See docs/installing.md.
name: lockstep
channels:
  - conda-forge
dependencies:
  - cmake >=3.22
  - cxx-compiler
  - ninja
  - cli11
  - d3 5.*
  - eigen
  - fmt
  - libboost-headers
  - libsqlite
  - nlohmann_json
  - xxhash
  - yaml-cpp
  - zlib
  # Optional: add cuda-toolkit for GPUs, root_base for ROOT files, and openmpi unless the cluster
  # has an MPI of its own.
  # For the tests.
  - gmock
  - libboost-devel
  # For the Python package.
  - python >=3.10
  - pip
  - pandas
  - pyarrow
  - scikit-learn
