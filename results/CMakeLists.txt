add_library(lockstep_results STATIC
  anova.cpp appraisal.cpp blob_parts.cpp checkpoint_store.cpp comparison.cpp conclusion.cpp
  database.cpp file_system.cpp flat_json.cpp locked_file.cpp parameter_importance.cpp
  production.cpp reader.cpp records.cpp row_folds.cpp schema.cpp score_figures.cpp search_axes.cpp
  sqlite.cpp stored_result.cpp study_lock.cpp trial_table.cpp writer.cpp writer_entry.cpp
  exports/cpp_header.cpp exports/exported_model.cpp exports/onnx.cpp exports/onnx_graph.cpp
  exports/onnx_inputs.cpp exports/optuna.cpp exports/tmva.cpp exports/tmva_layers.cpp
  report/answer.cpp report/packed_column.cpp report/page.cpp report/search_plots.cpp
  ${report_template})
set_source_files_properties(${report_template} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(lockstep_results PUBLIC lockstep_engine PRIVATE SQLite::SQLite3)
