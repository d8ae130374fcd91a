add_library(lockstep_studies STATIC
  csv/blocks.cpp csv/cell.cpp csv/column_builder.cpp csv/csv_file.cpp csv/date.cpp csv/proben.cpp
  csv/rows.cpp csv/scanner.cpp
  events/cautions.cpp events/column_roles.cpp events/event_loader.cpp events/leaks.cpp
  events/pool.cpp events/row_keys.cpp events/split.cpp events/targets.cpp events/weights.cpp
  file/data_section.cpp file/keys.cpp file/objective_section.cpp file/reference.cpp
  file/search_section.cpp file/space_section.cpp file/study_file.cpp file/typing_slips.cpp
  file/yaml.cpp
  final/assessment.cpp final/bootstrap.cpp final/finale.cpp final/finalists.cpp
  final/greedy.cpp final/overtraining.cpp final/production_run.cpp
  run/background.cpp run/checkpoints.cpp run/judge.cpp run/leaderboard.cpp run/profile.cpp
  run/runner.cpp run/search_loop.cpp run/tournament.cpp run/wave.cpp
  tune/plan.cpp tune/sizing.cpp
  file_bytes.cpp findings.cpp forecast.cpp generate.cpp gzip.cpp out_of_fold.cpp predict.cpp
  record.cpp study.cpp text_file.cpp toy.cpp)
target_link_libraries(lockstep_studies
  PUBLIC lockstep_results PRIVATE Iconv::Iconv ZLIB::ZLIB ${YAML_CPP_LIBRARY})
target_include_directories(lockstep_studies SYSTEM PRIVATE ${YAML_CPP_INCLUDE_DIR})
