add_library(lockstep_fuzz_driver OBJECT driver.cpp)
target_link_libraries(lockstep_fuzz_driver PUBLIC lockstep_base)

# fuzz_NAME, from NAME.cpp and these libraries. tools/fuzz finds the targets by the lines below.
function(lockstep_fuzz_target name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE lockstep_fuzz_driver ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

lockstep_fuzz_target(model lockstep_studies)
lockstep_fuzz_target(study lockstep_studies)

target_sources(fuzz_model PRIVATE cbor_mutator.cpp)
