# All that lockstep needs to build, for a machine on which you are not root. See docs/installing.md.
name: lockstep
channels:
  - conda-forge
dependencies:
  - cmake >=3.22
  - cxx-compiler
  - ninja
  - cli11
  - eigen
  - fmt
  - libboost-headers
  - libsqlite
  - nlohmann_json
  - xxhash
  - yaml-cpp
  - zlib
  # For reports. This has the D3 that they are drawn with.
  - mpld3
  # For the tests.
  - gmock
  - libboost-devel
  # For the Python package.
  - python >=3.10
  - pip
  - pandas
  - pyarrow
  - scikit-learn
