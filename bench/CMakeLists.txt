# The benchmarks that are written in C++. `./dev bench` builds and runs them.
function(muster_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(bench-${name} ${arg_SOURCES})
  target_link_libraries(bench-${name} PRIVATE ${arg_LINKS})
  muster_configure_target(bench-${name})
endfunction()

muster_library(muster_flood
  SOURCES load/flood.cc
  LINKS muster_options muster_rpc)

muster_benchmark(flood SOURCES load/flood_main.cc LINKS muster_flood)
muster_benchmark(packing SOURCES packing.cc LINKS muster_policy)
muster_benchmark(scale
  SOURCES scale.cc load/simulated_agents.cc load/head.cc load/history.cc load/simulated_logs.cc load/trial.cc load/workload.cc
  LINKS muster_agent_services muster_flood muster_jobs muster_policy muster_reconciler muster_request_messages
    muster_store)
