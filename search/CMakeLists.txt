lockstep_add_library(search "")
target_link_libraries(lockstep_search PUBLIC lockstep_base)
target_include_directories(lockstep_search SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
