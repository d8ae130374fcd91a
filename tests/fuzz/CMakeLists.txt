add_library(lockstep_fuzz_driver OBJECT driver.cpp)
target_link_libraries(lockstep_fuzz_driver PUBLIC lockstep_base)

# fuzz_NAME, from NAME.cpp and these libraries. tools/fuzz finds the targets by the lines below.
function(lockstep_fuzz_target name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE lockstep_fuzz_driver ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_library(lockstep_fuzz_reading STATIC reading.cpp ../support/file_makers.cpp)
target_link_libraries(lockstep_fuzz_reading PUBLIC lockstep_io PRIVATE Iconv::Iconv ZLIB::ZLIB)

lockstep_fuzz_target(arff lockstep_fuzz_reading)
lockstep_fuzz_target(csv lockstep_fuzz_reading)
lockstep_fuzz_target(fann lockstep_fuzz_reading)
lockstep_fuzz_target(json lockstep_fuzz_reading)
lockstep_fuzz_target(npy lockstep_fuzz_reading)
lockstep_fuzz_target(npz lockstep_fuzz_reading)
lockstep_fuzz_target(pfile lockstep_fuzz_reading)
lockstep_fuzz_target(expression lockstep_io)
lockstep_fuzz_target(model lockstep_studies)
lockstep_fuzz_target(study lockstep_studies)
lockstep_fuzz_target(trial lockstep_results)

target_sources(fuzz_model PRIVATE cbor_mutator.cpp)
