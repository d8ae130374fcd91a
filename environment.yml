# This environment builds lockstep on a machine where you are not root. See docs/how-to/installing.md.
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
  - howardhinnant_date
  - libarchive
  - libboost-headers
  - libsqlite
  - libutf8proc
  - nlohmann_json
  - simdjson
  - xxhash
  - yaml-cpp
  - zlib
  # Optional: add cuda-toolkit for GPUs, root_base for ROOT files, and openmpi unless the cluster
  # has an MPI of its own.
  # The tests need these.
  - gmock
  - libboost-devel
  # The Python package needs these.
  - python >=3.10
  - pip
  - openpyxl
  - pandas
  - pyarrow
  - scikit-learn
  - uproot
