# Copies the `muster` package to where the agent finds it for jobs: <build>/python, and once
# installed share/muster/python.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  muster/*.py muster/*.pyi muster/py.typed muster/*.txt)
set(start_up sitecustomize.py _muster_sources.py)
list(APPEND sources ${start_up})
set(copies)
foreach(source IN LISTS sources)
  set(copy ${PROJECT_BINARY_DIR}/python/${source})
  add_custom_command(
    OUTPUT ${copy}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${copy}
    DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    COMMENT "Copying ${source}"
    VERBATIM)
  list(APPEND copies ${copy})
endforeach()
add_custom_target(muster_python ALL DEPENDS ${copies})

install(DIRECTORY muster DESTINATION share/muster/python PATTERN __pycache__ EXCLUDE)
install(FILES ${start_up} DESTINATION share/muster/python)
