muster_library(muster_client
  SOURCES client/client.cc client/download.cc client/settings.cc
  LINKS muster_rpc nlohmann_json::nlohmann_json)

muster_library(muster_render
  SOURCES render/console.cc render/job_text.cc render/json.cc render/log_printer.cc 
    render/replay_text.cc render/sharing_text.cc render/table.cc
  LINKS muster_api_messages muster_base nlohmann_json::nlohmann_json)

muster_library(muster_submit
  SOURCES
    submit/follow.cc submit/ignore_rules.cc submit/job_request.cc submit/snapshot.cc
    submit/submit.cc
  LINKS muster_client muster_options muster_render)

muster_program(muster
  SOURCES
    backup/backup_folder.cc local/local_cluster.cc local/local_daemon.cc main.cc verbs/backup.cc
    verbs/cancel.cc
    verbs/change.cc verbs/down.cc verbs/get.cc verbs/hold.cc verbs/invocation.cc verbs/jobs.cc
    verbs/logs.cc verbs/metrics.cc verbs/nodes.cc verbs/queues.cc verbs/rerun.cc
    verbs/setting_options.cc verbs/show.cc verbs/simulate.cc verbs/submit.cc
    verbs/train.cc verbs/up.cc
    verbs/users.cc verbs/wait.cc verbs/why.cc
  LINKS muster_replay muster_submit muster_trainer_input absl::cleanup)
