# Needs no Protobuf, so that the core stays pure and the supervisor starts fast.
muster_library(muster_base
  SOURCES
    base/account.cc base/address.cc base/array_shape.cc base/capped_log.cc base/csv.cc base/directory_lock.cc base/file.cc
    base/home.cc base/labels.cc base/local_daemon.cc base/parallel.cc base/params.cc base/process.cc
    base/env_file.cc base/secrets.cc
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
    files/blob_sender.cc files/blob_store.cc files/blob_writer.cc files/chunks.cc files/digest.cc
    files/entries.cc files/hash_cache.cc files/ignore_rules.cc files/local_tree.cc files/manifest.cc
    files/tree_writer.cc
  LINKS muster_base muster_api_messages absl::check absl::flat_hash_set OpenSSL::Crypto)

muster_library(muster_jobs
  SOURCES
    jobs/command.cc jobs/input_source.cc jobs/job_spec.cc jobs/option_table.cc jobs/param_spec.cc
  LINKS muster_files muster_options)

muster_library(muster_tls
  SOURCES tls/certificate.cc
  LINKS muster_files OpenSSL::SSL)

muster_library(muster_rpc
  SOURCES rpc/connection.cc rpc/upload.cc
  LINKS muster_files muster_api_services)
