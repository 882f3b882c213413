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
  # It would ask __has_feature, which a sanitized build hides.
  target_compile_definitions(${target} PRIVATE GTEST_HAS_EXCEPTIONS=1 GTEST_HAS_RTTI=1)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 120)
endfunction()

muster_test(common_test
  SOURCES
    common/base/array_shape_test.cc common/base/capped_log_test.cc common/base/log_times_test.cc
    common/base/params_test.cc
    common/base/secrets_test.cc common/base/units_test.cc common/files/files_test.cc
    common/base/line_diff_test.cc common/jobs/default_name_test.cc common/jobs/option_table_test.cc
    common/jobs/timetable_test.cc
  LINKS muster_jobs)

muster_test(cli_test
  SOURCES cli/submit/job_file_test.cc
  LINKS muster_submit)

muster_test(scheduler_test
  SOURCES
    scheduler/api/followers_test.cc scheduler/api/rights_test.cc scheduler/auth/sessions_test.cc
    scheduler/agents/tracker_test.cc scheduler/blobs/pack_store_test.cc scheduler/logs/log_store_test.cc
    scheduler/core/cluster_test.cc scheduler/core/links_test.cc scheduler/core/nodes_test.cc
    scheduler/core/sweep_test.cc scheduler/core/attempt_result_test.cc scheduler/engine/engine_test.cc
    scheduler/diagnosis/diagnosis_test.cc scheduler/metrics/events_test.cc scheduler/metrics/downsampler_test.cc
    scheduler/store/catalog_test.cc scheduler/store/lease_test.cc scheduler/store/spec_record_test.cc
    scheduler/store/store_test.cc
  LINKS muster_agent_hub)

muster_test(policy_test
  SOURCES
    scheduler/policy/availability_index_test.cc scheduler/policy/placement_test.cc scheduler/policy/preemption_test.cc
    scheduler/policy/resizer_test.cc
    scheduler/policy/scaling_test.cc scheduler/policy/sharing_test.cc scheduler/replay/replay_test.cc
  LINKS muster_replay)

add_library(nvml_stand_in SHARED agent/discovery/nvml_stand_in.cc)
set_target_properties(nvml_stand_in PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml)
# Like the real one. UBSan would compare its handles' types with the agent's void pointers.
target_compile_options(nvml_stand_in PRIVATE -fno-sanitize=all)

muster_test(agent_test
  SOURCES
    agent/discovery/discovery_test.cc agent/environments/rdma_test.cc agent/reconciler_test.cc
    agent/saves/rest_detector_test.cc agent/tasks/assignment_test.cc agent/transfer/drafts_test.cc
    agent/supervisor/checkpoint_freezer_test.cc agent/supervisor/memory_guard_test.cc
    agent/supervisor/silence_watch_test.cc agent/curves/log_reader_test.cc
  LINKS muster_reconciler muster_tasks)
add_dependencies(agent_test nvml_stand_in)

# Optimised, unlike the tests: it runs a thousand histories.
add_executable(fault-simulation
  simulation/auditor.cc simulation/head.cc simulation/main.cc simulation/memory_store.cc
  simulation/node.cc simulation/people.cc simulation/sharing_auditor.cc simulation/world.cc)
target_link_libraries(fault-simulation PRIVATE
  muster_agent_hub muster_policy muster_reconciler muster_store)
set_target_properties(fault-simulation PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
muster_configure_target(fault-simulation)
add_test(NAME FaultSimulation COMMAND fault-simulation 1 1000)

# Preloaded into real processes, to make their wall clock jump.
add_library(clock_jump SHARED support/clock_jump.cc)
set_target_properties(clock_jump PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Also into programs that have no sanitizer's runtime.
target_compile_options(clock_jump PRIVATE -fno-sanitize=all)
target_link_options(clock_jump PRIVATE -fno-sanitize=all)

if(MUSTER_BUILD_TRAINER)
  muster_test(trainer_test
    SOURCES
      trainer/collectives/mesh_test.cc trainer/collectives/peer_watch_test.cc trainer/defaults_test.cc
      trainer/images/photo_store_test.cc trainer/images/resample_test.cc trainer/launch_test.cc trainer/models/cpu_loops_test.cc
    LINKS muster_trainer_core)

  # Always compiled, so that they cannot fall behind. Only a sanitized build can link them.
  add_library(fuzz_targets OBJECT
    fuzz/agent_targets.cc fuzz/main.cc fuzz/message_targets.cc fuzz/text_targets.cc fuzz/trainer_targets.cc)
  target_link_libraries(fuzz_targets PUBLIC
    muster_import muster_mlflow muster_replay muster_sbatch muster_step_server muster_tasks muster_trainer
    muster_web)
  muster_configure_target(fuzz_targets)
  if(MUSTER_SANITIZE)
    add_executable(muster-fuzz)
    target_link_libraries(muster-fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
  else()
    target_sources(fuzz_targets PRIVATE fuzz/sanitizer_options.cc)
    target_compile_definitions(fuzz_targets PRIVATE MUSTER_REPORTS="reports")
    target_compile_options(fuzz_targets PRIVATE -O0)
  endif()
endif()
