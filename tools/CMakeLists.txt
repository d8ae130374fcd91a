add_library(lockstep_tools STATIC
  bench/bench.cpp bench/ceiling.cpp bench/chains.cpp bench/densities.cpp bench/event_sets.cpp
  bench/four_species.cpp bench/learning.cpp bench/networks.cpp bench/sweeps.cpp bench/workloads.cpp
  cli/assumptions.cpp cli/bench_command.cpp cli/check_command.cpp cli/compare_command.cpp
  cli/conclusion_report.cpp cli/exit_status.cpp cli/export_command.cpp cli/file_commands.cpp
  cli/importance_command.cpp cli/interrupt.cpp cli/output.cpp cli/profile_report.cpp
  cli/progress.cpp cli/query_commands.cpp cli/report_command.cpp cli/run_command.cpp
  cli/running.cpp cli/saving.cpp cli/show_command.cpp cli/stan_files.cpp cli/summary.cpp
  cli/table_writer.cpp cli/trials_command.cpp cli/tune_command.cpp)
target_link_libraries(lockstep_tools PUBLIC lockstep_studies Threads::Threads
  PRIVATE OpenMP::OpenMP_CXX)
set_source_files_properties(bench/ceiling.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

add_executable(lockstep cli/main.cpp cli/parser/command_line.cpp cli/parser/declare_queries.cpp
  cli/parser/declare_searches.cpp cli/parser/declare_tools.cpp)
target_link_libraries(lockstep PRIVATE lockstep_tools CLI11::CLI11)
install(TARGETS lockstep)
