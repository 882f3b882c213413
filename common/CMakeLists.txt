# Needs no Protobuf, so that the core stays pure and the supervisor starts fast.
muster_library(muster_base
  SOURCES
    base/account.cc base/address.cc base/array_shape.cc base/capped_log.cc base/log_times.cc base/csv.cc base/directory_lock.cc base/file.cc
    base/home.cc base/labels.cc base/local_daemon.cc base/parallel.cc base/params.cc base/process.cc
    base/buffer_pool.cc base/env_file.cc base/line_diff.cc base/secrets.cc
    base/status.cc base/text.cc base/units.cc
  LINKS absl::cleanup absl::cord absl::status absl::statusor absl::strings absl::str_format absl::time
    Threads::Threads utf8_range::utf8_range)

muster_library(muster_events
  SOURCES events/event.cc
  LINKS muster_base simdjson::simdjson)

# Apart, so that the CLI need not load the parser of events.
muster_library(muster_param_json
  SOURCES events/param_json.cc
  LINKS absl::strings nlohmann_json::nlohmann_json)

muster_library(muster_options
  SOURCES options/command_line.cc options/daemon.cc options/log_output.cc options/yaml_documents.cc
    options/yaml_file.cc
  LINKS muster_base absl::log absl::log_globals absl::log_initialize absl::log_sink_registry
    nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
target_compile_definitions(muster_base PUBLIC MUSTER_VERSION="${PROJECT_VERSION}")

muster_library(muster_files
  SOURCES
    files/blob_reader.cc files/chunks.cc files/digest.cc
    files/entries.cc files/hash_cache.cc files/ignore_rules.cc files/local_tree.cc files/manifest.cc
    files/pieces.cc files/tree_writer.cc
  LINKS muster_base muster_api_messages absl::check absl::flat_hash_set OpenSSL::Crypto)

muster_library(muster_s3
  SOURCES s3/s3.cc
  LINKS muster_files ${CMAKE_DL_LIBS})

# What that loads at first use.
add_library(muster-s3 MODULE s3/aws_library.cc s3/signed_requests.cc)
target_link_libraries(muster-s3 PRIVATE
  aws-cpp-sdk-core aws-cpp-sdk-s3 CURL::libcurl absl::cleanup absl::random_random absl::status absl::statusor absl::time)
target_link_options(muster-s3 PRIVATE LINKER:--no-undefined)
muster_configure_target(muster-s3)
set_target_properties(muster-s3 PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS muster-s3 DESTINATION lib)

muster_library(muster_jobs
  SOURCES
    jobs/command.cc jobs/default_name.cc jobs/input_source.cc jobs/job_spec.cc jobs/mount.cc jobs/notify_address.cc
    jobs/option_table.cc jobs/param_spec.cc jobs/timetable.cc
  LINKS muster_options muster_s3)

muster_library(muster_tls
  SOURCES tls/certificate.cc tls/job_key.cc tls/signing.cc
  LINKS muster_files muster_step_messages OpenSSL::SSL)

muster_library(muster_rpc
  SOURCES rpc/connection.cc rpc/pack_sender.cc rpc/upload.cc
  LINKS muster_s3 muster_api_services)
