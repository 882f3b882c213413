# CMake 4.3 renamed it.
if(TARGET SQLite3::SQLite3)
  set(sqlite_target SQLite3::SQLite3)
else()
  set(sqlite_target SQLite::SQLite3)
endif()

muster_library(muster_core
  SOURCES core/cluster.cc core/job.cc
  LINKS muster_base absl::check)

muster_library(muster_policy
  SOURCES policy/placement.cc policy/priority_policy.cc policy/refusal_text.cc
  LINKS muster_core)

muster_library(muster_store
  SOURCES store/records.cc store/sqlite_connection.cc store/sqlite_store.cc
  LINKS muster_core muster_store_messages absl::cleanup absl::synchronization ${sqlite_target})

muster_library(muster_engine
  SOURCES engine/engine.cc engine/job_notifier.cc
  LINKS muster_core absl::log absl::synchronization Threads::Threads)

muster_library(muster_logs
  SOURCES logs/events.cc logs/log_store.cc
  LINKS muster_base absl::synchronization nlohmann_json::nlohmann_json)

muster_library(muster_blobs
  SOURCES blobs/job_files.cc
  LINKS muster_core muster_files absl::synchronization)

muster_library(muster_auth
  SOURCES auth/tokens.cc
  LINKS muster_files)

muster_library(muster_api
  SOURCES
    api/explain_job.cc api/job_calls.cc api/messages.cc api/outcome.cc api/output_calls.cc
    api/read_metrics.cc api/services.cc api/stream_logs.cc
  LINKS muster_auth muster_blobs muster_engine muster_logs muster_rpc)

muster_library(muster_agent_hub
  SOURCES agents/agent_hub.cc agents/agent_service.cc agents/messages.cc
  LINKS muster_agent_services muster_blobs muster_engine muster_logs muster_rpc)

muster_program(muster-scheduler
  SOURCES server/grpc_server.cc server/main.cc
  LINKS muster_agent_hub muster_api muster_health_messages muster_options muster_policy muster_store
    gRPC::grpc++_reflection)
