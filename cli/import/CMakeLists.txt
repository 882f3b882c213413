muster_library(muster_import
  SOURCES
    azure_automl.cc azure_command.cc azure_compute.cc azure_data.cc azure_job.cc azure_pipeline.cc azure_sweep.cc
    batch_ai.cc batch_ai_toolkits.cc cloud_file.cc field.cc import.cc mltable.cc parameter_servers.cc
  LINKS muster_submit)
