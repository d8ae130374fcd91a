add_library(lockstep_results STATIC
  checkpoint_store.cpp conclusion.cpp database.cpp production.cpp reader.cpp records.cpp
  row_folds.cpp sqlite.cpp study_lock.cpp writer.cpp
  exports/cpp_header.cpp exports/exported_model.cpp exports/onnx.cpp exports/onnx_graph.cpp
  exports/onnx_inputs.cpp exports/optuna.cpp exports/tmva.cpp exports/trial_table.cpp)
target_link_libraries(lockstep_results PUBLIC lockstep_engine PRIVATE SQLite::SQLite3)
