# How Muster declares its targets. Each room of the design is a library that names what it may
# use, so a wrong dependency fails to link.

function(muster_configure_target target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  # GCC takes a unity build's files for headers, and misreads optionals and inlined vectors.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage -Wno-maybe-uninitialized)
  endif()
  # Most of a file's compile time goes to the libraries' headers, so several files share one run.
  # Relative paths let every clone share the compiler's cache.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${MUSTER_UNITY_BUILD} UNITY_BUILD_RELOCATABLE ON)
endfunction()

function(muster_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_library(${target} STATIC ${arg_SOURCES})
  target_link_libraries(${target} PUBLIC ${arg_LINKS})
  muster_configure_target(${target})
endfunction()

function(muster_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LINKS})
  muster_configure_target(${target})
  install(TARGETS ${target})
endfunction()

# Runs protoc on `protos`, which are relative to the current source folder and to protoc's root
# alike. `kind` is the generator, and `suffix` what it puts in place of ".proto".
function(muster_generate_library target kind suffix protos)
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  list(TRANSFORM protos REPLACE "\\.proto$" "${suffix}" OUTPUT_VARIABLE stems)
  list(TRANSFORM stems PREPEND ${generated}/)
  list(TRANSFORM stems APPEND .cc OUTPUT_VARIABLE sources)
  list(TRANSFORM stems APPEND .h OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc -I. --${kind}_out=${generated}
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${protos}
    DEPENDS ${protos}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Generating ${target}")
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} SYSTEM PUBLIC ${generated})
  if(MUSTER_SANITIZE) # It is not ours, and most of the build.
    target_compile_options(${target} PRIVATE -O0 -g0 -fno-sanitize=all)
  endif()
endfunction()

function(muster_proto_messages target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PROTOS;LINKS")
  muster_generate_library(${target} cpp .pb "${arg_PROTOS}")
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf ${arg_LINKS})
endfunction()

function(muster_proto_services target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PROTOS;LINKS")
  muster_generate_library(${target} grpc .grpc.pb "${arg_PROTOS}")
  target_link_libraries(${target} PUBLIC gRPC::grpc++ ${arg_LINKS})
  # Most of their compile time goes to the headers that they share.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_RELOCATABLE ON)
endfunction()
