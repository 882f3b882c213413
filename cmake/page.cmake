# Builds web/ with npm, and makes its files the library muster_page_files.

set(page_source ${PROJECT_BINARY_DIR}/generated/page_files.cc)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake)
if(MUSTER_BUILD_WEB)
  find_program(MUSTER_NPM npm)
  if(NOT MUSTER_NPM)
    message(FATAL_ERROR "The web page needs npm and Node.js 24; install them, or give -DMUSTER_BUILD_WEB=OFF")
  endif()
  cmake_path(GET MUSTER_NPM PARENT_PATH node_folder)
  set(npm ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${node_folder}
          PROTOC=$<TARGET_FILE:protobuf::protoc> ${MUSTER_NPM} --loglevel=error)
  set(web ${PROJECT_SOURCE_DIR}/web)
  add_custom_command(
    OUTPUT ${web}/node_modules/.package-lock.json
    COMMAND ${npm} ci --ignore-scripts --no-audit --no-fund
    DEPENDS ${web}/package-lock.json
    WORKING_DIRECTORY ${web}
    COMMENT "Installing the web page's packages")

  file(GLOB_RECURSE page_inputs CONFIGURE_DEPENDS ${web}/src/* ${web}/public/*)
  list(FILTER page_inputs EXCLUDE REGEX "/web/src/gen/")
  file(GLOB api_protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/muster/v1/*.proto)
  add_custom_command(
    OUTPUT ${page_source}
    COMMAND ${npm} run generate
    COMMAND ${npm} run build -- --outDir ${PROJECT_BINARY_DIR}/web --emptyOutDir --logLevel warn
    COMMAND ${CMAKE_COMMAND} -D FOLDER=${PROJECT_BINARY_DIR}/web -D OUTPUT=${page_source} -P ${embed}
    DEPENDS ${web}/node_modules/.package-lock.json ${web}/index.html ${web}/vite.config.ts
            ${page_inputs} ${api_protos} ${embed}
            ${PROJECT_SOURCE_DIR}/python/muster/_files/credential_files.txt
    WORKING_DIRECTORY ${web}
    COMMENT "Building the web page")
else()
  add_custom_command(
    OUTPUT ${page_source}
    COMMAND ${CMAKE_COMMAND} -D OUTPUT=${page_source} -P ${embed}
    DEPENDS ${embed})
endif()

add_library(muster_page_files STATIC ${page_source})
target_include_directories(muster_page_files PRIVATE ${PROJECT_SOURCE_DIR})
