# The C++ tests, which mirror the source tree. Those in e2e/, python/ and dev/ run under pytest.
find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

function(muster_test target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LINKS} GTest::gmock GTest::gtest_main)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  muster_configure_target(${target})
  # Tests take longer to optimise than to run.
  target_compile_options(${target} PRIVATE -O0)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 120)
endfunction()

muster_test(common_test
  SOURCES common/base/capped_log_test.cc common/base/units_test.cc common/files/files_test.cc
  LINKS muster_files)

muster_test(scheduler_test
  SOURCES
    scheduler/core/cluster_test.cc scheduler/engine/engine_test.cc scheduler/logs/events_test.cc
    scheduler/policy/priority_policy_test.cc scheduler/store/sqlite_store_test.cc
  LINKS muster_engine muster_logs muster_policy muster_store)

add_library(nvml_stand_in SHARED agent/discovery/nvml_stand_in.cc)
set_target_properties(nvml_stand_in PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml)

muster_test(agent_test
  SOURCES agent/discovery/discovery_test.cc agent/reconciler_test.cc
  LINKS muster_tasks)
add_dependencies(agent_test nvml_stand_in)

if(MUSTER_BUILD_TRAINER)
  muster_test(trainer_test
    SOURCES trainer/collectives/mesh_test.cc trainer/launch_test.cc
    LINKS muster_trainer_core)
endif()
