# CMake 4.3 renamed it.
if(TARGET SQLite3::SQLite3)
  set(sqlite_target SQLite3::SQLite3)
else()
  set(sqlite_target SQLite::SQLite3)
endif()

muster_library(muster_core
  SOURCES
    core/accounts.cc core/array_controller.cc core/attempts.cc core/cluster.cc core/dependency_controller.cc
    core/failure_streaks.cc core/job.cc core/job_controller.cc core/job_spec.cc core/jobs.cc
    core/node_controller.cc core/node_index.cc core/nodes.cc core/order_queue.cc core/pool.cc
    core/pool_controller.cc core/restore.cc core/saves.cc core/sweep.cc core/sweep_controller.cc core/attempt_result.cc
  LINKS muster_api_messages muster_base absl::check absl::inlined_vector)

muster_library(muster_policy
  SOURCES
    policy/admission.cc policy/default_policy.cc policy/explainer.cc policy/fifo_policy.cc policy/fit.cc
    policy/forecast.cc policy/growth.cc policy/limits.cc policy/nvlink.cc policy/availability_index.cc policy/order.cc
    policy/pass.cc policy/placement.cc policy/pool_text.cc policy/preemption.cc policy/refusal_text.cc policy/scaling.cc
    policy/service.cc policy/what_if_state.cc policy/preemption_index.cc policy/timeline.cc policy/waiting_lines.cc
    policy/workload_mix.cc policy/idle_room.cc policy/resizer.cc
  LINKS muster_core absl::flat_hash_map absl::flat_hash_set)

muster_library(muster_request_messages
  SOURCES messages/request_messages.cc
  LINKS muster_api_messages muster_core)

muster_library(muster_replay
  SOURCES replay/history.cc replay/pools.cc replay/replay.cc replay/summary.cc replay/trace.cc
  LINKS muster_policy muster_request_messages)

muster_library(muster_store
  SOURCES
    store/lease.cc store/pack_table.cc store/pool_records.cc store/postgres_connection.cc store/postgres_database.cc
    store/records.cc store/schema.cc store/spec_record.cc store/sql_catalog.cc store/sql_store.cc
    store/sqlite_connection.cc store/sqlite_database.cc
  LINKS muster_core muster_store_messages absl::cleanup absl::crc32c absl::log absl::synchronization
    PostgreSQL::PostgreSQL ${sqlite_target})

muster_library(muster_engine
  SOURCES engine/engine.cc
  LINKS muster_core absl::log absl::synchronization Threads::Threads)

muster_library(muster_pools
  SOURCES pools/command_provider.cc pools/local_provider.cc pools/provider_runner.cc
  LINKS muster_engine)

muster_library(muster_logs
  SOURCES logs/log_store.cc
  LINKS muster_base absl::flat_hash_map absl::synchronization)

muster_library(muster_metrics
  SOURCES metrics/event_blocks.cc metrics/job_events.cc metrics/job_metrics.cc metrics/ranking.cc
    metrics/downsampler.cc
  LINKS muster_core muster_events muster_logs muster_param_json muster_store_messages absl::crc32c
    absl::flat_hash_map)

muster_library(muster_diagnosis
  SOURCES
    diagnosis/known_errors.cc diagnosis/leaks.cc diagnosis/place.cc diagnosis/stack_groups.cc diagnosis/straggler.cc
  LINKS muster_agent_messages muster_metrics)

muster_library(muster_sweeps
  SOURCES sweeps/trial_results.cc sweeps/trial_watcher.cc
  LINKS muster_engine muster_metrics)

muster_library(muster_blobs
  SOURCES
    blobs/blob_index.cc blobs/blob_intake.cc blobs/bucket_store.cc blobs/disk_room.cc blobs/holds.cc
    blobs/job_files.cc blobs/object_store.cc blobs/outputs.cc blobs/pack_store.cc blobs/pack_writer.cc
    blobs/save_store.cc blobs/uploads.cc
  LINKS muster_s3 muster_store absl::flat_hash_map)

muster_library(muster_retention
  SOURCES retention/collector.cc retention/log_archive.cc retention/stored_job.cc
  LINKS muster_auth muster_blobs muster_logs)

muster_library(muster_auth
  SOURCES
    auth/audit_log.cc auth/authority.cc auth/invitations.cc auth/own_secrets.cc auth/access_store.cc auth/rules.cc
    auth/sessions.cc auth/throttle.cc auth/tokens.cc
  LINKS muster_store_messages muster_tls absl::crc32c absl::flat_hash_map absl::log absl::synchronization
    nlohmann_json::nlohmann_json)

muster_library(muster_api
  SOURCES
    api/access_service.cc api/backup.cc api/blob_service.cc api/cluster_service.cc api/cost.cc
    api/comparison.cc api/draft_job.cc api/job_secrets.cc
    api/data_service.cc api/datasets.cc api/experiment_service.cc api/explain_job.cc api/folders.cc api/followers.cc api/holdings.cc
    api/job_calls.cc api/job_service.cc api/users.cc api/messages.cc api/monitoring.cc
    api/node_service.cc api/outcome.cc api/output_calls.cc api/part_sender.cc api/pool_messages.cc
    api/pool_service.cc api/read_metrics.cc
    api/rights.cc api/sharing_service.cc api/storage_calls.cc api/stream_logs.cc api/submit_jobs.cc api/translate.cc
    api/update_mask.cc api/usage.cc api/usage_report.cc api/use_history.cc api/waiting.cc
    api/explain_trouble.cc api/stack_calls.cc api/user_buckets.cc api/web_service.cc
    api/diff_jobs.cc api/schedule_runner.cc api/update_job.cc
  LINKS muster_auth muster_diagnosis muster_policy muster_pools muster_request_messages muster_jobs muster_retention muster_rpc
    muster_sweeps muster_tls absl::cleanup)
set_target_properties(muster_api PROPERTIES UNITY_BUILD_BATCH_SIZE 20)

muster_library(muster_agent_hub
  SOURCES agents/agent_hub.cc agents/agent_service.cc agents/log_intake.cc agents/save_calls.cc agents/messages.cc
    agents/running_jobs.cc agents/task_calls.cc agents/tunnels.cc
    agents/blob_feed.cc agents/environment_builds.cc agents/prefetcher.cc agents/tracker.cc
  LINKS muster_agent_services muster_api absl::random_random)
set_target_properties(muster_agent_hub PROPERTIES UNITY_BUILD_BATCH_SIZE 12)

muster_library(muster_web
  SOURCES
    web/api_route.cc web/connection_threads.cc web/file_routes.cc web/frames.cc web/metrics_route.cc
    web/page_route.cc web/raw_call.cc web/session_routes.cc web/web_server.cc
  LINKS muster_api muster_page_files absl::log nlohmann_json::nlohmann_json OpenSSL::SSL ZLIB::ZLIB)
set_target_properties(muster_web PROPERTIES UNITY_BUILD_BATCH_SIZE 10)
target_include_directories(muster_web SYSTEM PRIVATE
  $<TARGET_PROPERTY:httplib::httplib,INTERFACE_INCLUDE_DIRECTORIES>)
# By default it queues five connections, and wakes for each idle one a hundred times a second.
target_compile_definitions(muster_web PRIVATE
  CPPHTTPLIB_OPENSSL_SUPPORT CPPHTTPLIB_ZLIB_SUPPORT CPPHTTPLIB_LISTEN_BACKLOG=1024
  CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND=900000)

muster_library(muster_notify
  SOURCES notify/delivery.cc notify/notice.cc notify/notifier.cc
  LINKS muster_api CURL::libcurl)

muster_program(muster-scheduler
  SOURCES server/call_recorder.cc server/grpc_server.cc server/main.cc server/settings.cc
    server/blob_setup.cc server/loose_blobs.cc server/state_mirror.cc server/storage.cc server/team.cc
  LINKS muster_agent_hub muster_health_messages muster_notify muster_options muster_policy muster_store muster_web
    gRPC::grpc++_reflection)
set_target_properties(muster-scheduler PROPERTIES UNITY_BUILD_BATCH_SIZE 9)
# Nothing uses the description of the agents' service but reflection.
set_property(TARGET muster-scheduler PROPERTY LINK_LIBRARY_OVERRIDE_muster_agent_messages WHOLE_ARCHIVE)

# The scripts that `--scripts azure` names, where the scheduler looks for them.
file(GLOB_RECURSE provider_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/deploy
  ${PROJECT_SOURCE_DIR}/deploy/providers/*)
foreach(file IN LISTS provider_files)
  configure_file(${PROJECT_SOURCE_DIR}/deploy/${file} ${PROJECT_BINARY_DIR}/share/muster/${file} COPYONLY)
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/deploy/providers DESTINATION share/muster USE_SOURCE_PERMISSIONS)
