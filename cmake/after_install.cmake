# Runs at the end of `cmake --install`.
get_filename_component(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" ABSOLUTE)

function(lockstep_install_completion shell file)
  execute_process(COMMAND "${prefix}/bin/lockstep" completion ${shell} OUTPUT_VARIABLE script
    COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${prefix}/share/${file}" "${script}")
endfunction()
lockstep_install_completion(bash bash-completion/completions/lockstep)
lockstep_install_completion(fish fish/vendor_completions.d/lockstep.fish)
