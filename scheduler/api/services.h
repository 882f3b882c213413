#ifndef MUSTER_SCHEDULER_API_SERVICES_H_
#define MUSTER_SCHEDULER_API_SERVICES_H_

#include <atomic>
#include <memory>

#include "grpcpp/impl/service_type.h"
#include "muster/v1/web_service.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/connected_agents.h"
#include "scheduler/api/counters.h"
#include "scheduler/api/followers.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/api/submit_rules.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/auth/audit_log.h"
#include "scheduler/auth/invitations.h"
#include "scheduler/auth/sessions.h"
#include "scheduler/auth/throttle.h"
#include "scheduler/auth/tokens.h"
#include "scheduler/engine/engine.h"
#include "scheduler/retention/collector.h"

namespace muster::scheduler {

// The services of muster.v1, a file each. The server has held a call to its
// rule before it reaches them.
std::unique_ptr<grpc::Service> MakeAccessService(
    const Authenticator& auth, AccessStore& access_store, Engine& engine,
    const AuditLog& audit, const PublicAddress& public_address,
    ConnectedAgents& agents, UserBuckets& buckets);
std::unique_ptr<grpc::Service> MakeJobService(
    const Authenticator& auth, const JobStorage& storage, Engine& engine,
    const SubmitRules& rules, JobFollowers& followers, ConnectedAgents& agents);
std::unique_ptr<grpc::Service> MakeClusterService(
    const Authenticator& auth, const JobStorage& storage, Engine& engine,
    const PublicAddress& public_address, ConnectedAgents& agents,
    const Counters& counters, Collector& collector, const StateLayout& layout);
std::unique_ptr<grpc::Service> MakeNodeService(const Authenticator& auth,
                                               AccessStore& access_store,
                                               Engine& engine,
                                               ConnectedAgents& agents);
std::unique_ptr<grpc::Service> MakePoolService(const Authenticator& auth,
                                               AccessStore& access_store,
                                               Engine& engine,
                                               ConnectedAgents& agents);
std::unique_ptr<grpc::Service> MakeSharingService(AccessStore& access_store,
                                                  Engine& engine,
                                                  ConnectedAgents& agents);
std::unique_ptr<grpc::Service> MakeBlobService(const Authenticator& auth,
                                               const JobStorage& storage);
std::unique_ptr<grpc::Service> MakeDataService(const Authenticator& auth,
                                               const JobStorage& storage,
                                               Engine& engine);
std::unique_ptr<grpc::Service> MakeExperimentService(const Authenticator& auth,
                                                     const JobStorage& storage);

// `address` is where the page is.
std::unique_ptr<grpc::Service> MakeWebService(
    const Authenticator& auth, Sessions& sessions,
    const std::atomic<int64_t>& revision,
    const v1::GetWebAddressResponse& address);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_SERVICES_H_
