# This file finds the libraries that lockstep needs. tools/install-packages names their packages.

# conda's compiler goes with conda's libraries, whatever the system has too.
string(FIND "${CMAKE_CXX_COMPILER}" "$ENV{CONDA_PREFIX}/" conda_position)
if(DEFINED ENV{CONDA_PREFIX} AND conda_position EQUAL 0)
  list(PREPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()

find_package(CLI11 2 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt 8 REQUIRED)
find_package(Iconv REQUIRED)
find_package(LibArchive 3.4 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(simdjson REQUIRED)
find_package(SQLite3 3.34 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/random/sobol.hpp REQUIRED) # Only its headers are needed.
find_path(DATE_INCLUDE_DIR date/date.h REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# A program takes the static yaml-cpp if there is one: the shared one changes name with each minor
# version, and what is built on a login node should run on the compute nodes. A shared library or
# a module cannot, as that code need not be position-independent.
find_path(YAML_CPP_INCLUDE_DIR yaml-cpp/yaml.h REQUIRED)
find_library(YAML_CPP_LIBRARY NAMES libyaml-cpp.a yaml-cpp NAMES_PER_DIR REQUIRED)
find_library(YAML_CPP_SHARED_LIBRARY NAMES yaml-cpp REQUIRED)
set(yaml_cpp
  $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${YAML_CPP_LIBRARY},${YAML_CPP_SHARED_LIBRARY}>)
