# How a further process is asked of a supervisor, and its streams are passed on.
muster_library(muster_exec
  SOURCES exec/tunnel_endpoint.cc exec/relay.cc supervisor/control_socket.cc supervisor/exec_protocol.cc
  LINKS muster_base nlohmann_json::nlohmann_json)

muster_library(muster_node_variables
  SOURCES exec/node_variables.cc
  LINKS muster_base)

muster_library(muster_step_server
  SOURCES
    exec/job_nodes.cc exec/remote_command.cc exec/remote_shell.cc exec/step_board.cc exec/step_server.cc
    exec/task_output.cc exec/task_process.cc
  LINKS muster_exec muster_node_variables muster_step_services absl::synchronization)

muster_program(muster-steps
  SOURCES exec/main.cc
  LINKS muster_step_server muster_supervision absl::log_globals absl::log_initialize)
# These links are installed with the Slurm stand-ins.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/muster/remote)
foreach(name pdsh ssh)
  file(CREATE_LINK ../../../bin/muster-steps ${PROJECT_BINARY_DIR}/libexec/muster/remote/${name} SYMBOLIC)
endforeach()

# The supervisor links neither gRPC nor Protobuf: there is one for every task.
muster_library(muster_supervision
  SOURCES
    supervisor/cgroup.cc supervisor/checkpoint_freezer.cc supervisor/command_lookup.cc
    supervisor/event_watcher.cc supervisor/forker.cc supervisor/gpu_fence.cc
    supervisor/exec_processes.cc supervisor/image_holder.cc supervisor/jobs_unit.cc supervisor/memory_guard.cc supervisor/process_tree.cc
    supervisor/scratch.cc supervisor/shell_terminal.cc supervisor/silence_watch.cc supervisor/stack_taker.cc
    supervisor/starter.cc supervisor/supervisor.cc supervisor/task_cgroups.cc
    supervisor/task_directory.cc supervisor/usage_meter.cc
  LINKS muster_events muster_exec Threads::Threads)

muster_program(muster-supervisor
  SOURCES supervisor/main.cc
  LINKS muster_supervision)
# Once, and not in each child.
target_link_options(muster-supervisor PRIVATE LINKER:-z,now)

find_library(DW_LIBRARY dw REQUIRED)
find_path(DW_HEADERS elfutils/libdwfl.h REQUIRED)
muster_program(muster-stacks
  SOURCES stacks/capture.cc stacks/main.cc stacks/native_reader.cc stacks/python_reader.cc
  LINKS muster_agent_messages muster_supervision absl::flat_hash_map absl::random_random absl::synchronization
    ${DW_LIBRARY})
target_include_directories(muster-stacks SYSTEM PRIVATE ${DW_HEADERS})
# Beside the programs, as in the archive and the package. Without it, Python's stacks are native ones.
find_program(PY_SPY py-spy)
if(PY_SPY)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${PY_SPY} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/py-spy SYMBOLIC)
endif()

muster_program(muster-sshd
  SOURCES ssh/main.cc ssh/ssh_channel.cc ssh/ssh_server.cc
  LINKS muster_supervision ssh)
# OpenSSH's own, for scp and sftp. Without it, the node's is used.
find_program(SFTP_SERVER sftp-server PATH_SUFFIXES libexec)
if(SFTP_SERVER)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  file(CREATE_LINK ${SFTP_SERVER} ${PROJECT_BINARY_DIR}/libexec/sftp-server SYMBOLIC)
endif()

find_library(HWLOC_LIBRARY hwloc REQUIRED)
find_path(HWLOC_HEADERS hwloc.h REQUIRED)
muster_library(muster_discovery
  SOURCES discovery/locality.cc discovery/node_info.cc discovery/network.cc discovery/nvml.cc
  LINKS muster_api_messages muster_supervision absl::log ${CMAKE_DL_LIBS} ${HWLOC_LIBRARY})
target_include_directories(muster_discovery SYSTEM PRIVATE ${HWLOC_HEADERS})

muster_library(muster_health
  SOURCES health/gpu_faults.cc health/gpu_holders.cc health/health_monitor.cc
  LINKS muster_agent_messages muster_discovery muster_supervision absl::synchronization)

muster_library(muster_reconciler
  SOURCES reconciler.cc
  LINKS muster_agent_messages)

muster_library(muster_cache
  SOURCES
    cache/blob_store.cc cache/environment_list.cc cache/folder_cache.cc cache/prefetcher.cc cache/shared_tree.cc
    cache/stamp.cc transfer/drafts.cc transfer/offers.cc transfer/place_files.cc
  LINKS muster_agent_messages muster_files absl::cleanup absl::flat_hash_map absl::log absl::synchronization)

muster_library(muster_transfer
  SOURCES
    transfer/bucket_download.cc transfer/calls.cc transfer/download.cc transfer/grpc_blob_fetcher.cc
    transfer/peer_server.cc transfer/peer_sources.cc
  LINKS muster_agent_services muster_cache muster_rpc muster_tls)

muster_library(muster_environments
  SOURCES
    environments/build.cc environments/conda.cc environments/image.cc environments/locked_project.cc
    environments/project.cc environments/rdma.cc environments/registry.cc environments/runtimes.cc
  LINKS muster_files muster_supervision)

muster_library(muster_curves
  SOURCES
    curves/curve_importer.cc curves/lightning_readers.cc curves/log_finder.cc curves/tensorboard_reader.cc
    curves/wandb_link.cc
  LINKS muster_files muster_param_json muster_supervision muster_tensorboard_messages absl::crc32c
    absl::flat_hash_map yaml-cpp::yaml-cpp)

muster_library(muster_tasks
  SOURCES
    saves/file_kinds.cc saves/retained_files.cc saves/part_builder.cc saves/rest_detector.cc saves/restore.cc
    saves/save_record.cc saves/saver.cc saves/scanner.cc
    tasks/assignment.cc tasks/gpu_meter.cc tasks/job_environment.cc tasks/job_folder.cc
    tasks/launch_plan.cc tasks/lent_programs.cc tasks/log_shipper.cc tasks/log_uplink.cc tasks/mpi_hosts.cc
    tasks/ownership.cc tasks/port_claim.cc tasks/preflight.cc
    tasks/protections.cc tasks/shared_environments.cc tasks/source_map.cc tasks/task_runner.cc
    tasks/task_secrets.cc tasks/tool_caches.cc tasks/workspace.cc
  LINKS muster_cache muster_curves muster_environments muster_health muster_jobs muster_node_variables)

muster_library(muster_mlflow_calls
  SOURCES mlflow/places.cc mlflow/records.cc mlflow/registry.cc mlflow/runs.cc mlflow/search.cc mlflow/tracking.cc
  LINKS muster_param_json muster_tasks)

muster_library(muster_mlflow
  SOURCES mlflow/server.cc
  LINKS muster_mlflow_calls)
# The header alone: the package's target would bring in TLS, of no use on loopback.
target_include_directories(muster_mlflow SYSTEM PRIVATE
  $<TARGET_PROPERTY:httplib::httplib,INTERFACE_INCLUDE_DIRECTORIES>)

muster_program(muster-agent
  SOURCES agent.cc grpc_transfer_client.cc identity.cc main.cc tunnels/tunnel.cc
  LINKS muster_mlflow muster_options muster_reconciler muster_tasks muster_transfer)
