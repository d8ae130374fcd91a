add_library(lockstep_studies STATIC
  appraisal/appraiser.cpp appraisal/classifier_plots.cpp appraisal/cut_scan.cpp
  appraisal/held_out.cpp appraisal/outputs.cpp appraisal/regression_plots.cpp
  cluster/crew.cpp cluster/dealer.cpp cluster/job.cpp cluster/messages.cpp
  cluster/spread_engine.cpp cluster/station.cpp cluster/worker.cpp
  events/cautions.cpp events/class_names.cpp events/column_roles.cpp events/event_loader.cpp
  events/copies.cpp events/equal_rows.cpp events/identifiers.cpp
  events/leaks.cpp events/observable_cuts.cpp events/pool.cpp events/row_keys.cpp events/split.cpp events/targets.cpp
  events/weights.cpp
  file/data_files.cpp file/data_section.cpp file/keys.cpp file/objective_section.cpp
  file/reference.cpp file/search_section.cpp file/space_section.cpp file/study_file.cpp
  file/typing_slips.cpp file/yaml.cpp
  final/assessment.cpp final/interval.cpp final/finale.cpp final/finalists.cpp
  final/greedy.cpp final/overtraining.cpp final/production_run.cpp
  queries/computed_column.cpp queries/feature_importance.cpp queries/trial_query.cpp
  run/background.cpp run/checkpoints.cpp run/judge.cpp run/leaderboard.cpp run/profile.cpp
  run/runner.cpp run/search_loop.cpp run/tournament.cpp run/wave.cpp
  tune/for_tmva.cpp tune/plan.cpp tune/sizing.cpp tune/tuning.cpp
  convert.cpp evaluator.cpp library.cpp
  findings.cpp forecast.cpp generate.cpp out_of_fold.cpp predict.cpp record.cpp
  report.cpp resumption.cpp retrain.cpp start.cpp stored_study.cpp study.cpp toy.cpp)
target_link_libraries(lockstep_studies
  PUBLIC lockstep_results lockstep_readers PRIVATE ${yaml_cpp})
target_include_directories(lockstep_studies SYSTEM PRIVATE ${YAML_CPP_INCLUDE_DIR})

# From a data file's bytes to a table.
add_library(lockstep_readers STATIC
  file_bytes.cpp gzip.cpp text_file.cpp
  tables/block.cpp tables/cell.cpp tables/column_builder.cpp tables/date.cpp tables/evaluation.cpp
  tables/expression.cpp tables/operations.cpp tables/row_origins.cpp tables/rows.cpp
  tables/source_reader.cpp tables/table_file.cpp tables/text_blocks.cpp
  formats/arff.cpp formats/array_file.cpp formats/csv.cpp formats/csv_header.cpp
  formats/csv_layout.cpp formats/csv_sample.cpp
  formats/csv_scanner.cpp formats/json_table.cpp formats/memory_table.cpp
  formats/named_arrays.cpp
  formats/npy_header.cpp formats/number_lists.cpp formats/numpy.cpp formats/open.cpp
  formats/pfile.cpp formats/zip.cpp
  root/protocol.cpp root/root_file.cpp root/root_writer.cpp root/servers.cpp)
target_link_libraries(lockstep_readers PUBLIC lockstep_engine PRIVATE Iconv::Iconv ZLIB::ZLIB)

if(LOCKSTEP_HAS_ROOT)
  lockstep_root_program(lockstep-root root/protocol.cpp
    root/server/main.cpp root/server/ntuple.cpp root/server/tree.cpp root/server/writer.cpp)
  add_dependencies(lockstep_readers lockstep-root)
endif()

if(LOCKSTEP_HAS_MPI)
  add_library(lockstep-mpi MODULE cluster/mpi/transport.cpp)
  target_link_libraries(lockstep-mpi PRIVATE lockstep_options MPI::MPI_CXX)
  set_target_properties(lockstep-mpi PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(lockstep_studies lockstep-mpi)
endif()
