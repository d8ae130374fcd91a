# Joins the report's page, its scripts and D3 into one source file, named by `report_template`.
find_file(LOCKSTEP_D3 d3.min.js PATHS /usr/share/nodejs/d3/dist /usr/share/javascript/d3
  DOC "d3.min.js, of version 5")
set(d3_files ${LOCKSTEP_D3})
if(NOT LOCKSTEP_D3) # conda-forge has only its modules, of which each here needs only earlier ones
  find_path(d3_modules d3-brush HINTS ENV CONDA_PREFIX PATH_SUFFIXES lib/node_modules/d3/node_modules)
  if(d3_modules)
    set(d3_files array collection color format interpolate time time-format scale scale-chromatic
      selection dispatch drag ease timer transition brush axis path shape)
    list(TRANSFORM d3_files REPLACE ".+" "${d3_modules}/d3-\\0/dist/d3-\\0.min.js")
  endif()
endif()

function(lockstep_read_into variable)
  foreach(path ${ARGN})
    file(READ ${path} text)
    string(APPEND all "${text}\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

set(web ${PROJECT_SOURCE_DIR}/results/report/web)
if(d3_files)
  set(scripts text.js canvas.js axes.js marks.js plot.js trials.js parallel.js table.js page.js)
  list(TRANSFORM scripts PREPEND ${web}/)
  lockstep_read_into(REPORT_SCRIPTS ${scripts})
  lockstep_read_into(REPORT_STYLE ${web}/style.css)
  lockstep_read_into(REPORT_D3 ${d3_files})
  lockstep_read_into(page ${web}/page.html)
  string(CONFIGURE "${page}" REPORT_PAGE @ONLY)
else()
  message(STATUS "D3 was not found, so `lockstep report` will refuse. Install node-d3, "
    "or name d3.min.js with -DLOCKSTEP_D3=FILE.")
endif()
set(report_template ${PROJECT_BINARY_DIR}/generated/report_template.cpp)
configure_file(${web}/template.cpp.in ${report_template} @ONLY)
