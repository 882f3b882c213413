# Assembles the `muster` package in <build>/python: the sources here, and stubs for the public API.

set(package_root ${PROJECT_BINARY_DIR}/python)
set(proto_root ${PROJECT_SOURCE_DIR}/proto)
set(package_files)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  muster/*.py muster/py.typed)
foreach(source IN LISTS sources)
  add_custom_command(
    OUTPUT ${package_root}/${source}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${package_root}/${source}
    DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    COMMENT "Copying ${source}"
    VERBATIM)
  list(APPEND package_files ${package_root}/${source})
endforeach()

# The agent protocol stays out: it is not for users.
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${proto_root} ${proto_root}/muster/v1/*.proto)
set(service_protos ${protos})
list(FILTER service_protos INCLUDE REGEX "_service\\.proto$")

# Adds to the package what protoc makes of `inputs` when given the further arguments. `suffix` is
# what that generator puts in place of ".proto".
function(muster_generate_python suffix inputs)
  list(TRANSFORM inputs REPLACE "\\.proto$" "${suffix}" OUTPUT_VARIABLE outputs)
  list(TRANSFORM outputs PREPEND ${package_root}/)
  list(TRANSFORM protos PREPEND ${proto_root}/ OUTPUT_VARIABLE dependencies)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I. ${ARGN} ${inputs}
    DEPENDS ${dependencies}
    WORKING_DIRECTORY ${proto_root}
    COMMENT "Generating muster/v1/*${suffix}"
    VERBATIM)
  set(package_files ${package_files} ${outputs} PARENT_SCOPE)
endfunction()

muster_generate_python(_pb2.py "${protos}" --python_out=${package_root})
muster_generate_python(_pb2.pyi "${protos}" --pyi_out=${package_root})
muster_generate_python(_pb2_grpc.py "${service_protos}" --grpc_out=${package_root}
  --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_python_plugin>)

find_program(MUSTER_MYPY_GRPC_PLUGIN protoc-gen-mypy_grpc DOC "Writes type stubs for gRPC services")
if(MUSTER_MYPY_GRPC_PLUGIN)
  muster_generate_python(_pb2_grpc.pyi "${service_protos}" --mypy_grpc_out=quiet:${package_root}
    --plugin=protoc-gen-mypy_grpc=${MUSTER_MYPY_GRPC_PLUGIN})
else()
  message(STATUS "The Python package gets no type stubs for its services; install mypy-protobuf for them")
endif()

add_custom_target(muster_python ALL DEPENDS ${package_files})
