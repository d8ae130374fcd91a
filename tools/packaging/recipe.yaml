# This conda package has the Python package and its `lockstep` command. docs/how-to/installing.md
# says how to build it.
context:
  version: 0.2.0
  # "none" leaves the GPU's code out.
  cuda: ${{ env.get("LOCKSTEP_CUDA_VERSION", default="12.9") }}

package:
  name: lockstep-search
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  script:
    env:
      CUDAARCHS: ${{ env.get("CUDAARCHS", default="") }}
      CMAKE_GENERATOR: Ninja
    content:
      - if [[ -z $CUDAARCHS ]]; then unset CUDAARCHS; fi
      - >-
        $PYTHON -m pip install . --verbose --no-deps --no-build-isolation
        -C cmake.define.LOCKSTEP_CUDA=${{ "OFF" if cuda == "none" else "ON" }}
        -C cmake.define.LOCKSTEP_ROOT=OFF -C cmake.define.LOCKSTEP_MPI=OFF
        -C cmake.define.d3_modules=$BUILD_PREFIX/lib/node_modules/d3/node_modules

requirements:
  build:
    - gxx_linux-64 13.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
    - d3 5.*
    - if: cuda != "none"
      then:
        - cuda-nvcc ${{ cuda }}.*
        - libcublas-dev
        - libcurand-dev
  host:
    - python
    - pip
    - pybind11 >=2.12
    - scikit-build-core >=0.11
    - cli11
    - eigen
    - fmt
    - howardhinnant_date
    - libarchive
    - libboost-headers
    - libgomp
    - libsqlite
    - libutf8proc
    - nlohmann_json
    - simdjson
    - xxhash
    - yaml-cpp
    - zlib
  run:
    - python
    - __glibc >=2.28
    - joblib
    - numpy >=1.24
    - openpyxl >=3.1
    - pandas >=2.0
    - pyarrow >=15
    - scikit-learn >=1.6
    - uproot >=5.7
  ignore_run_exports:
    # It is loaded only for a very large network.
    by_name: [libcublas, libcurand]

tests:
  - script:
      - lockstep --version | grep --fixed-strings ${{ version }}
      - lockstep generate --events 2000 -o events.root
      - lockstep tune events.root --target label --weight weight --seconds 3
      - lockstep predict lockstep.db events.root -o scores.parquet
      - lockstep report

about:
  summary: Hyperparameter search that trains thousands of small models at once
