lockstep_add_library(io "^root/server/")
target_link_libraries(lockstep_io PUBLIC lockstep_base
  PRIVATE Iconv::Iconv LibArchive::LibArchive ZLIB::ZLIB)

if(LOCKSTEP_HAS_ROOT)
  file(GLOB server CONFIGURE_DEPENDS root/server/*.cpp)
  lockstep_root_program(lockstep-root root/protocol.cpp ${server})
  add_dependencies(lockstep_io lockstep-root)
endif()
