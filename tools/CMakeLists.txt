add_library(lockstep_tools STATIC
  bench/bench.cpp bench/ceiling.cpp bench/chains.cpp bench/densities.cpp bench/event_sets.cpp
  bench/four_species.cpp bench/learning.cpp bench/networks.cpp bench/sweeps.cpp bench/workloads.cpp
  cli/assumptions.cpp cli/bench_command.cpp cli/check_command.cpp cli/compare_command.cpp
  cli/conclusion_report.cpp cli/exit_status.cpp cli/export_command.cpp cli/file_commands.cpp
  cli/importance_command.cpp cli/interrupt.cpp cli/output.cpp cli/profile_report.cpp
  cli/progress.cpp cli/query_commands.cpp cli/report_command.cpp cli/run_command.cpp
  cli/running.cpp cli/saving.cpp cli/show_command.cpp cli/stan_files.cpp cli/summary.cpp
  cli/table_writer.cpp cli/trials_command.cpp cli/tune_command.cpp
  cli/exporting.cpp cli/rankings.cpp)
target_link_libraries(lockstep_tools PUBLIC lockstep_studies Threads::Threads
  PRIVATE OpenMP::OpenMP_CXX)
set_source_files_properties(bench/ceiling.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

add_library(lockstep_parser STATIC
  cli/parser/command_line.cpp cli/parser/completion.cpp cli/parser/declare_queries.cpp
  cli/parser/declare_searches.cpp cli/parser/declare_tools.cpp)
target_link_libraries(lockstep_parser PUBLIC lockstep_tools PRIVATE CLI11::CLI11)

add_executable(lockstep cli/main.cpp)
target_link_libraries(lockstep PRIVATE lockstep_parser)

if(LOCKSTEP_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
    OUTPUT_VARIABLE pybind11_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(pybind11 2.12 CONFIG REQUIRED)
  pybind11_add_module(_core MODULE NO_EXTRAS
    python/bindings/module.cpp python/bindings/queries.cpp python/bindings/runs.cpp
    python/bindings/tables.cpp)
  target_link_libraries(_core PRIVATE lockstep_parser)
  # Another module of the process may have its own copy of a library that is linked in here.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
