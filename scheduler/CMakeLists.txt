# CMake 4.3 renamed it.
if(TARGET SQLite3::SQLite3)
  set(sqlite_target SQLite3::SQLite3)
else()
  set(sqlite_target SQLite::SQLite3)
endif()

muster_library(muster_core
  SOURCES
    core/cluster.cc core/cluster_accounts.cc core/cluster_jobs.cc core/cluster_links.cc
    core/cluster_nodes.cc core/failure_streaks.cc core/job.cc core/restore.cc core/verdict.cc
  LINKS muster_base absl::check absl::inlined_vector)

muster_library(muster_policy
  SOURCES
    policy/admission.cc policy/default_policy.cc policy/explainer.cc policy/fifo_policy.cc policy/fit.cc
    policy/forecast.cc policy/limits.cc policy/nvlink.cc policy/order.cc policy/pass.cc
    policy/placement.cc policy/preemption.cc policy/refusal_text.cc policy/service.cc policy/sketch.cc
    policy/tenants.cc policy/timeline.cc policy/waiting_lines.cc policy/workload_mix.cc
  LINKS muster_core absl::flat_hash_map absl::flat_hash_set)

muster_library(muster_request_messages
  SOURCES api/request_messages.cc
  LINKS muster_api_messages muster_core)

muster_library(muster_replay
  SOURCES replay/history.cc replay/replay.cc replay/summary.cc replay/trace.cc
  LINKS muster_policy muster_request_messages)

muster_library(muster_store
  SOURCES store/records.cc store/sqlite_connection.cc store/sqlite_schema.cc store/sqlite_store.cc
  LINKS muster_core muster_store_messages absl::cleanup absl::crc32c absl::synchronization ${sqlite_target})

muster_library(muster_engine
  SOURCES engine/engine.cc engine/job_notifier.cc
  LINKS muster_core absl::log absl::synchronization Threads::Threads)

muster_library(muster_logs
  SOURCES logs/events.cc logs/log_store.cc
  LINKS muster_events absl::synchronization)

muster_library(muster_blobs
  SOURCES blobs/checkpoint_store.cc blobs/job_files.cc
  LINKS muster_core muster_files absl::synchronization)

muster_library(muster_auth
  SOURCES auth/tokens.cc
  LINKS muster_files)

muster_library(muster_api
  SOURCES
    api/backup.cc api/blob_service.cc api/explain_job.cc api/job_calls.cc api/messages.cc
    api/node_service.cc api/outcome.cc api/output_calls.cc api/part_sender.cc api/read_metrics.cc
    api/services.cc api/sharing_service.cc api/stream_logs.cc api/update_mask.cc
    api/waiting.cc
  LINKS muster_auth muster_blobs muster_engine muster_logs muster_request_messages muster_rpc
    absl::cleanup)

muster_library(muster_agent_hub
  SOURCES agents/agent_hub.cc agents/agent_service.cc agents/messages.cc
  LINKS muster_agent_services muster_blobs muster_engine muster_logs muster_request_messages muster_rpc)

muster_program(muster-scheduler
  SOURCES server/grpc_server.cc server/main.cc
  LINKS muster_agent_hub muster_api muster_health_messages muster_options muster_policy muster_store
    gRPC::grpc++_reflection)
