# Runs at the end of `cmake --install`.
get_filename_component(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" ABSOLUTE)

# The headers name each other from the top of this tree, where a user may have a base/ too.
file(GLOB_RECURSE headers "${prefix}/include/lockstep/*.hpp" "${prefix}/include/lockstep/*.cuh")
foreach(header ${headers})
  file(READ "${header}" text)
  string(REGEX REPLACE "#include \"([^\"]+)\"" "#include <lockstep/\\1>" text "${text}")
  file(WRITE "${header}" "${text}")
endforeach()

function(lockstep_install_completion shell file)
  execute_process(COMMAND "${prefix}/bin/lockstep" completion ${shell} OUTPUT_VARIABLE script
    COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${prefix}/share/${file}" "${script}")
endfunction()
lockstep_install_completion(bash bash-completion/completions/lockstep)
lockstep_install_completion(fish fish/vendor_completions.d/lockstep.fish)
