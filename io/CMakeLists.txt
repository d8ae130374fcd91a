lockstep_add_library(io "^served/root/")
target_link_libraries(lockstep_io PUBLIC lockstep_base
  PRIVATE Iconv::Iconv LibArchive::LibArchive ZLIB::ZLIB ${UTF8PROC_LIBRARY})
target_include_directories(lockstep_io SYSTEM PRIVATE ${DATE_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR})

lockstep_read_into(TABLE_SERVER ${CMAKE_CURRENT_SOURCE_DIR}/served/table_server.py)
lockstep_read_into(ROOT_SERVER ${CMAKE_CURRENT_SOURCE_DIR}/served/root_server.py)
configure_file(served/table_server.cpp.in ${PROJECT_BINARY_DIR}/generated/table_server.cpp @ONLY)
target_sources(lockstep_io PRIVATE ${PROJECT_BINARY_DIR}/generated/table_server.cpp)

if(LOCKSTEP_HAS_ROOT)
  file(GLOB server CONFIGURE_DEPENDS served/root/*.cpp)
  lockstep_root_program(lockstep-root served/protocol.cpp ${server})
  add_dependencies(lockstep_io lockstep-root)
endif()
