muster_library(muster_client
  SOURCES
    client/client.cc client/client_access.cc client/client_data.cc client/client_pools.cc
    client/client_tunnel.cc client/client_web.cc client/download.cc client/settings.cc
  LINKS muster_rpc nlohmann_json::nlohmann_json)

muster_library(muster_render
  SOURCES
    render/access_text.cc render/comparison.cc render/console.cc render/cost_text.cc render/curve.cc
    render/data_text.cc render/job_sheet.cc render/job_text.cc render/json.cc render/log_printer.cc render/metric_text.cc
    render/progress_bar.cc render/replay_text.cc render/run_text.cc render/sharing_text.cc render/stack_text.cc
    render/diff_text.cc render/table.cc
  LINKS muster_jobs muster_param_json)

set(path ${PROJECT_SOURCE_DIR}/python/muster/_files/credential_files.txt)
file(READ ${path} credential_files)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
configure_file(submit/credential_list.cc.in credential_list.cc @ONLY)

muster_library(muster_snapshot
  SOURCES
    submit/credentials.cc submit/file_chooser.cc submit/git.cc submit/snapshot.cc
    ${CMAKE_CURRENT_BINARY_DIR}/credential_list.cc
  LINKS muster_files)

muster_library(muster_submit
  SOURCES
    submit/conda_file.cc submit/follow.cc submit/job_file.cc submit/job_options.cc
    submit/job_request.cc submit/pipeline_file.cc submit/provenance.cc submit/submit.cc
    submit/submit_pipeline.cc submit/sweep_keys.cc
  LINKS muster_client muster_jobs muster_render muster_snapshot)

muster_library(muster_interactive
  SOURCES interactive/forwarder.cc interactive/terminal.cc
  LINKS muster_client muster_render)

add_subdirectory(import)
add_subdirectory(slurm)

foreach(unit scheduler.service agent.service jobs.service mounts.conf)
  set(path ${PROJECT_SOURCE_DIR}/deploy/muster-${unit})
  cmake_path(GET unit STEM name)
  file(READ ${path} ${name}_unit)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(team/units.cc.in units.cc)

muster_program(muster
  SOURCES
    backup/backup_folder.cc doctor/all_reduce.cc doctor/checks.cc doctor/protections.cc local/local_cluster.cc
    main.cc quick_start.cc team/daemon_variables.cc team/invitation.cc team/service.cc ${CMAKE_CURRENT_BINARY_DIR}/units.cc
    train/auto_search.cc train/training_files.cc
    verbs/audit.cc verbs/backup.cc verbs/cancel.cc verbs/change.cc verbs/clusters.cc verbs/compare.cc
    verbs/completion.cc verbs/data.cc verbs/doctor.cc verbs/down.cc verbs/exec.cc verbs/experiments.cc
    verbs/forward.cc verbs/gc.cc verbs/get.cc verbs/hold.cc verbs/init.cc verbs/invocation.cc verbs/jobs.cc
    verbs/join.cc verbs/login.cc verbs/logs.cc verbs/metrics.cc verbs/nodes.cc verbs/pipeline.cc
    verbs/pools.cc verbs/queues.cc verbs/rerun.cc verbs/runs.cc verbs/secrets.cc verbs/service.cc verbs/setting_options.cc verbs/shell.cc
    verbs/show.cc verbs/simulate.cc verbs/slurm_path.cc verbs/storage.cc verbs/submit.cc verbs/sweep.cc
    verbs/tokens.cc verbs/train.cc verbs/up.cc verbs/usage.cc verbs/users.cc verbs/wait.cc verbs/web.cc verbs/why.cc
    verbs/diff.cc verbs/jupyter.cc verbs/ssh.cc verbs/stacks.cc
  LINKS muster_import muster_interactive muster_replay muster_sbatch muster_tls muster_trainer_input
    absl::cleanup)

muster_program(muster-translate
  SOURCES translate/main.cc
  LINKS muster_import muster_sbatch)

set_target_properties(muster_render muster_submit muster PROPERTIES UNITY_BUILD_BATCH_SIZE 15)
