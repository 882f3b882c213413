# The supervisor links neither gRPC nor Protobuf: one starts for every task.
muster_library(muster_supervision
  SOURCES
    supervisor/checkpoint_freezer.cc supervisor/command_lookup.cc supervisor/control_socket.cc
    supervisor/event_watcher.cc supervisor/memory_limit.cc supervisor/process_tree.cc
    supervisor/supervisor.cc supervisor/task_directory.cc
  LINKS muster_events nlohmann_json::nlohmann_json Threads::Threads)

muster_program(muster-supervisor
  SOURCES supervisor/main.cc
  LINKS muster_supervision)

muster_library(muster_discovery
  SOURCES discovery/machine.cc discovery/nvml.cc
  LINKS muster_base muster_api_messages absl::log ${CMAKE_DL_LIBS})

muster_library(muster_health
  SOURCES health/gpu_holders.cc health/health_monitor.cc
  LINKS muster_agent_messages muster_discovery muster_supervision absl::synchronization)

muster_library(muster_reconciler
  SOURCES reconciler.cc
  LINKS muster_agent_messages)

muster_library(muster_tasks
  SOURCES
    tasks/checkpoint_uploader.cc tasks/launch_plan.cc tasks/log_shipper.cc tasks/port_claim.cc
    tasks/task_runner.cc tasks/workspace.cc
  LINKS muster_files muster_health)

muster_program(muster-agent
  SOURCES agent.cc grpc_courier.cc identity.cc main.cc
  LINKS muster_agent_services muster_options muster_reconciler muster_rpc muster_tasks)
