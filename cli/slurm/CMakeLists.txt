# Turns a Slurm script into a job. `muster submit` uses it too.
muster_library(muster_sbatch
  SOURCES
    batch_job.cc binding.cc constraint.cc containers.cc flags.cc job_flags.cc job_ids.cc inheritance.cc listing.cc
    placement_flags.cc shape.cc values.cc variables.cc
  LINKS muster_node_variables muster_submit muster_tls absl::cleanup)

muster_library(muster_steps
  SOURCES
    allocation.cc mpi_programs.cc step.cc step_plan.cc task_process.cc
  LINKS muster_environments muster_sbatch muster_step_server)

muster_program(muster-slurm
  SOURCES
    job_rows.cc main.cc node_rows.cc runner.cc sacct.cc sbatch.cc scancel.cc scontrol.cc
    sinfo.cc squeue.cc srun.cc
  LINKS muster_interactive muster_steps)
set_target_properties(muster_sbatch muster-slurm PROPERTIES UNITY_BUILD_BATCH_SIZE 14)

# Each stand-in is a link to that program. A job has the second folder last on its PATH.
set(links ${PROJECT_BINARY_DIR}/libexec/muster)
foreach(link slurm/sacct slurm/salloc slurm/sbatch slurm/scancel slurm/scontrol slurm/sinfo slurm/squeue slurm/srun
             slurm-fallbacks/ml slurm-fallbacks/module)
  cmake_path(GET link PARENT_PATH folder)
  file(MAKE_DIRECTORY ${links}/${folder})
  file(CREATE_LINK ../../../bin/muster-slurm ${links}/${link} SYMBOLIC)
endforeach()
install(DIRECTORY ${links} DESTINATION libexec)
