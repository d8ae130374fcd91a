add_library(lockstep_results STATIC
  checkpoint_store.cpp conclusion.cpp database.cpp production.cpp reader.cpp records.cpp
  row_folds.cpp sqlite.cpp study_lock.cpp writer.cpp)
target_link_libraries(lockstep_results PUBLIC lockstep_engine PRIVATE SQLite::SQLite3)
