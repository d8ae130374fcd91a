# Sets `variable` to the .cpp files at or below the current folder, except for those whose relative
# path matches `excluded`. A unity build compiles those of each subfolder as one, or all of them.
function(lockstep_find_sources variable excluded)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(excluded)
    list(FILTER sources EXCLUDE REGEX ${excluded})
  endif()
  foreach(source ${sources})
    string(REGEX MATCH "^/((families|cli)/)?([^/]+/)?" folder "/${source}")
    string(MAKE_C_IDENTIFIER "in${folder}" group)
    if(LOCKSTEP_WHOLE_LIBRARIES)
      set(group whole)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Adds the static library lockstep_NAME, from the sources that lockstep_find_sources gives.
function(lockstep_add_library name excluded)
  lockstep_find_sources(sources "${excluded}")
  add_library(lockstep_${name} STATIC ${sources})
  set_target_properties(lockstep_${name} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()
