lockstep_add_library(kernels "^cuda/|routines.cpp$")
target_link_libraries(lockstep_kernels PUBLIC lockstep_options PRIVATE lockstep_base OpenMP::OpenMP_CXX)

# The routines are compiled once for each instruction set. They are optimised in every build type,
# and they view one buffer as floats, vectors and integers.
set(routines cpu/routines.cpp cpu/gmm/routines.cpp cpu/likelihood/routines.cpp)
set(fast_arithmetic -fno-strict-aliasing -fno-math-errno -fno-trapping-math -ffp-contract=fast)
set_source_files_properties(${routines} PROPERTIES COMPILE_OPTIONS
  "$<IF:$<BOOL:${LOCKSTEP_SANITIZE}>,-O1,-O3>;${fast_arithmetic}")
function(lockstep_add_instruction_set name)
  add_library(lockstep_${name} OBJECT ${routines})
  target_link_libraries(lockstep_${name} PRIVATE lockstep_options)
  target_compile_definitions(lockstep_${name} PRIVATE LOCKSTEP_ISA=${name})
  target_compile_options(lockstep_${name} PRIVATE ${ARGN})
  target_sources(lockstep_kernels PRIVATE $<TARGET_OBJECTS:lockstep_${name}>)
endfunction()

lockstep_add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  lockstep_add_instruction_set(avx2 -mavx2 -mfma)
  lockstep_add_instruction_set(avx512 -mavx512f -mavx512vl -mavx512bw -mavx512dq -mfma
                               -mprefer-vector-width=512)
endif()

if(LOCKSTEP_HAS_CUDA)
  add_subdirectory(cuda)
else()
  target_sources(lockstep_kernels PRIVATE cuda/absent.cpp)
endif()
