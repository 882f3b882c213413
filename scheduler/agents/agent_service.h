#ifndef MUSTER_SCHEDULER_AGENTS_AGENT_SERVICE_H_
#define MUSTER_SCHEDULER_AGENTS_AGENT_SERVICE_H_

#include <memory>

#include "grpcpp/impl/service_type.h"
#include "scheduler/agents/agent_hub.h"
#include "scheduler/agents/tunnels.h"
#include "scheduler/api/backend.h"
#include "scheduler/store/running_jobs.h"
#include "scheduler/sweeps/trial_watcher.h"

namespace muster::scheduler {

// muster.agent.v1.AgentService.
std::unique_ptr<grpc::Service> MakeAgentService(const Backend& backend,
                                                AgentHub& hub, Tunnels& tunnels,
                                                TrialWatcher& trials,
                                                RunningJobs& jobs);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_AGENT_SERVICE_H_
