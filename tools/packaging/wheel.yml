# tools/build-wheel builds in this environment.
channels:
  - conda-forge
dependencies:
  - gxx_linux-64 13.*
  - sysroot_linux-64 2.28.*
  # Drivers from 525 run all of CUDA 12, and 12.8 was the first to know Blackwell.
  - cuda-nvcc 12.9.*
  - cuda-cudart-static
  - libcublas-dev
  - libcurand-dev
  - cmake
  - ninja
  - patchelf
  - cli11
  - d3 5.*
  - eigen
  - fmt
  - howardhinnant_date
  - libboost-headers
  - libutf8proc
  - nlohmann_json
  - simdjson
  - xxhash
  - yaml-cpp-static
  - zlib
  # These builds have no ICU, which needs a later libstdc++ than manylinux allows, and no LZO.
  - libarchive * lgpl_*
  - libxml2-16 2.15.3 hf2a90c1_0
  - libsqlite 3.53.2 h0c1763c_0
