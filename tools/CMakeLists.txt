lockstep_add_library(tools "^python/|^cli/(main|parser/)")
target_link_libraries(lockstep_tools PUBLIC lockstep_studies Threads::Threads
  PRIVATE OpenMP::OpenMP_CXX)
set_source_files_properties(bench/ceiling.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

file(GLOB parser CONFIGURE_DEPENDS cli/parser/*.cpp)
add_library(lockstep_parser STATIC ${parser})
target_link_libraries(lockstep_parser PUBLIC lockstep_tools PRIVATE CLI11::CLI11)

add_executable(lockstep cli/main.cpp)
target_link_libraries(lockstep PRIVATE lockstep_parser)

if(LOCKSTEP_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
    OUTPUT_VARIABLE pybind11_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(pybind11 2.12 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS python/bindings/*.cpp)
  pybind11_add_module(_core MODULE NO_EXTRAS ${bindings})
  target_link_libraries(_core PRIVATE lockstep_parser)
  # Another module of the process may have its own copy of a library that is linked in here.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
