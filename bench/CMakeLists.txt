# The benchmarks that drive the core itself. `./dev bench` builds and runs them.
add_executable(bench-packing packing.cc)
target_link_libraries(bench-packing PRIVATE muster_policy)
set_target_properties(bench-packing PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
muster_configure_target(bench-packing)
