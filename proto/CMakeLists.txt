set(api_services
  muster/v1/access_service.proto
  muster/v1/blob_service.proto muster/v1/cluster_service.proto muster/v1/data_service.proto
  muster/v1/experiment_service.proto muster/v1/job_service.proto muster/v1/node_service.proto
  muster/v1/pool_service.proto
  muster/v1/sharing_service.proto muster/v1/tunnel_service.proto muster/v1/web_service.proto)

muster_proto_messages(muster_api_messages
  PROTOS
    muster/v1/error.proto muster/v1/file.proto muster/v1/job.proto muster/v1/job_option.proto
    muster/v1/node.proto muster/v1/sweep.proto
    ${api_services})
muster_proto_services(muster_api_services
  PROTOS ${api_services}
  LINKS muster_api_messages)

muster_proto_messages(muster_agent_messages
  PROTOS muster/agent/v1/agent.proto muster/agent/v1/agent_service.proto
  LINKS muster_api_messages)
muster_proto_services(muster_agent_services
  PROTOS muster/agent/v1/agent_service.proto
  LINKS muster_agent_messages)

muster_proto_messages(muster_step_messages PROTOS muster/steps/v1/steps.proto)
muster_proto_services(muster_step_services
  PROTOS muster/steps/v1/steps.proto
  LINKS muster_step_messages)

muster_proto_messages(muster_store_messages
  PROTOS
    muster/store/v1/access.proto muster/store/v1/event_block.proto muster/store/v1/format1.proto
    muster/store/v1/records.proto
  LINKS muster_api_messages)
muster_proto_messages(muster_health_messages PROTOS grpc/health/v1/health.proto)
muster_proto_messages(muster_tensorboard_messages PROTOS muster/tensorboard/v1/event.proto)
