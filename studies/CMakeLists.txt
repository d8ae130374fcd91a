add_library(lockstep_studies STATIC
  csv/blocks.cpp csv/cell.cpp csv/column_builder.cpp csv/csv_file.cpp csv/rows.cpp csv/scanner.cpp
  file/data_section.cpp file/keys.cpp file/node.cpp file/reference.cpp file/space_section.cpp
  file/study_file.cpp file/yaml.cpp
  background.cpp cautions.cpp column_roles.cpp event_loader.cpp file_bytes.cpp forecast.cpp
  predict.cpp profile.cpp record.cpp runner.cpp split.cpp targets.cpp text_file.cpp toy.cpp
  weights.cpp)
target_link_libraries(lockstep_studies
  PUBLIC lockstep_results PRIVATE Iconv::Iconv ${YAML_CPP_LIBRARY})
target_include_directories(lockstep_studies SYSTEM PRIVATE ${YAML_CPP_INCLUDE_DIR})
