# lockstep_options: the include root and the compiler flags of every target.
add_library(lockstep_options INTERFACE)
target_include_directories(lockstep_options INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

target_compile_definitions(lockstep_options INTERFACE
  $<BUILD_INTERFACE:LOCKSTEP_HAS_CUDA=$<BOOL:${LOCKSTEP_HAS_CUDA}>>)

# Designated initialisers leave fields at their defaults on purpose. Without contraction, host code
# that proposes and preprocesses gives the same numbers on every processor.
set(host_flags -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU") # which finds these inside std::string and std::variant
  list(APPEND host_flags -Wno-restrict -Wno-maybe-uninitialized)
endif()
if(LOCKSTEP_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  list(APPEND host_flags ${sanitizers} -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  target_link_options(lockstep_options INTERFACE ${sanitizers})
endif()
if(LOCKSTEP_FUZZ) # the kernels parse nothing, so their coverage would only cost time
  set(in_kernels "$<STREQUAL:$<TARGET_PROPERTY:SOURCE_DIR>,${PROJECT_SOURCE_DIR}/kernels>")
  list(APPEND host_flags "$<$<NOT:${in_kernels}>:-fsanitize=fuzzer-no-link>")
endif()
target_compile_options(lockstep_options INTERFACE
  "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>>"
  "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>>")
