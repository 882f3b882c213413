#ifndef MUSTER_SCHEDULER_AGENTS_AGENT_SERVICE_H_
#define MUSTER_SCHEDULER_AGENTS_AGENT_SERVICE_H_

#include <memory>

#include "grpcpp/impl/service_type.h"
#include "scheduler/agents/agent_hub.h"
#include "scheduler/agents/log_intake.h"
#include "scheduler/agents/running_jobs.h"
#include "scheduler/agents/tunnels.h"
#include "scheduler/api/call.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/engine/engine.h"
#include "scheduler/sweeps/trial_watcher.h"

namespace muster::scheduler {

// muster.agent.v1.AgentService.
std::unique_ptr<grpc::Service> MakeAgentService(
    const Authenticator& auth, const JobStorage& storage, Engine& engine,
    AgentHub& hub, LogIntake& intake, Tunnels& tunnels, RunningJobs& running);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_AGENT_SERVICE_H_
