#include "scheduler/auth/rules.h"

#include <string>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace muster::scheduler {
namespace {

using enum Rule::Who;
using enum Rule::Audit;
constexpr bool kNoBrowser = true;

constexpr Rule kRules[] = {
    {"/muster.v1.AccessService/GetCaller", kUsers},
    {"/muster.v1.AccessService/AddUser", kAdmins, kRequest},
    {"/muster.v1.AccessService/RemoveUser", kAdmins, kRequest},
    {"/muster.v1.AccessService/CreateInvitation", kUsers, kRequest, kNoBrowser},
    {"/muster.v1.AccessService/AcceptInvitation", kInvited, kRequest},
    {"/muster.v1.AccessService/CreateToken", kUsers, kRequest, kNoBrowser},
    {"/muster.v1.AccessService/ListTokens", kUsers},
    {"/muster.v1.AccessService/RevokeToken", kUsers, kRequest},
    {"/muster.v1.AccessService/SetSecret", kUsers, kRequest},
    {"/muster.v1.AccessService/ListSecrets", kUsers},
    {"/muster.v1.AccessService/DeleteSecret", kUsers, kRequest},
    {"/muster.v1.AccessService/ListAuditEntries", kAdmins},
    {"/muster.v1.BlobService/FindMissingBlobs", kUsersAndNodes},
    {"/muster.v1.BlobService/UploadBlobs", kUsersAndNodes},
    {"/muster.v1.BlobService/SignPack", kUsersAndNodes},
    {"/muster.v1.BlobService/CommitPack", kUsersAndNodes},
    {"/muster.v1.ClusterService/ReadBackup", kAdminsAndBackups, kRequest,
     kNoBrowser},
    {"/muster.v1.ClusterService/CollectGarbage", kAdmins, kRequest},
    {"/muster.v1.ClusterService/RemoveJobs", kUsers, kRequest},
    {"/muster.v1.ClusterService/ReportStorage", kUsers},
    {"/muster.v1.ClusterService/ListHoldings", kUsers},
    {"/muster.v1.ClusterService/GetUseHistory", kUsers},
    {"/muster.v1.ClusterService/ReportUsage", kUsers},
    {"/muster.v1.ClusterService/Inspect", kAdmins},
    {"/muster.v1.ClusterService/ReadMonitoring", kAdminsAndMonitors},
    {"/muster.v1.DataService/AddDataset", kUsers, kRequest},
    {"/muster.v1.DataService/ListDatasets", kUsers},
    {"/muster.v1.DataService/GetDataset", kUsers},
    {"/muster.v1.DataService/ListDatasetFiles", kUsers},
    {"/muster.v1.DataService/ReadDataset", kUsers},
    {"/muster.v1.DataService/ShareDataset", kUsers, kRequest},
    {"/muster.v1.DataService/DeleteDataset", kUsers, kRequest},
    {"/muster.v1.ExperimentService/ListExperiments", kUsers},
    {"/muster.v1.ExperimentService/CompareJobs", kUsers},
    {"/muster.v1.ExperimentService/DiffJobs", kUsers},
    {"/muster.v1.ExperimentService/ListRuns", kUsers},
    {"/muster.v1.JobService/SubmitJob", kUsers, kJobIds},
    {"/muster.v1.JobService/DraftJob", kUsers},
    {"/muster.v1.JobService/SubmitPipeline", kUsers, kJobIds},
    {"/muster.v1.JobService/GetJob", kUsers},
    {"/muster.v1.JobService/ListJobs", kUsers},
    {"/muster.v1.JobService/UpdateJob", kUsers, kRequest},
    {"/muster.v1.JobService/CancelJob", kUsers, kRequest},
    {"/muster.v1.JobService/HoldJob", kUsers, kRequest},
    {"/muster.v1.JobService/ReleaseJob", kUsers, kRequest},
    {"/muster.v1.JobService/WatchJob", kUsers},
    {"/muster.v1.JobService/ExplainJob", kUsers},
    {"/muster.v1.JobService/GetStacks", kUsers},
    {"/muster.v1.JobService/StreamLogs", kUsers},
    {"/muster.v1.JobService/ReadMetrics", kUsers},
    {"/muster.v1.JobService/ListOutputs", kUsers},
    {"/muster.v1.JobService/ReadOutputs", kUsers},
    {"/muster.v1.NodeService/ListNodes", kUsers},
    {"/muster.v1.NodeService/DrainNode", kAdmins, kRequest},
    {"/muster.v1.NodeService/ResumeNode", kAdmins, kRequest},
    {"/muster.v1.NodeService/WithholdGpus", kAdmins, kRequest},
    {"/muster.v1.NodeService/OfferGpus", kAdmins, kRequest},
    {"/muster.v1.NodeService/LabelNode", kAdmins, kRequest},
    {"/muster.v1.NodeService/DeleteNode", kAdmins, kRequest},
    {"/muster.v1.PoolService/ListPools", kUsers},
    {"/muster.v1.PoolService/GetPool", kUsers},
    {"/muster.v1.PoolService/CreatePool", kAdmins, kRequest, kNoBrowser},
    {"/muster.v1.PoolService/UpdatePool", kAdmins, kRequest, kNoBrowser},
    {"/muster.v1.PoolService/DeletePool", kAdmins, kRequest},
    {"/muster.v1.PoolService/EmptyPools", kAdmins, kRequest},
    {"/muster.v1.SharingService/ListQueues", kUsers},
    {"/muster.v1.SharingService/SetQueue", kAdmins, kRequest},
    {"/muster.v1.SharingService/DeleteQueue", kAdmins, kRequest},
    {"/muster.v1.SharingService/ListUsers", kUsers},
    {"/muster.v1.SharingService/SetUser", kAdmins, kRequest},
    {"/muster.v1.TunnelService/OpenTunnel", kUsers, kRequest},
    {"/muster.v1.WebService/GetWebAddress", kUsers},
    {"/muster.v1.WebService/CreateSignInCode", kUsers, kNothing, kNoBrowser},
    {"/muster.v1.WebService/GetRevision", kUsers},
    {"/muster.v1.WebService/TranslateJobFile", kUsers},
    {"/muster.agent.v1.AgentService/Attach", kNodes},
    {"/muster.agent.v1.AgentService/FetchBlobs", kNodes},
    {"/muster.agent.v1.AgentService/DescribeBlobs", kNodes},
    {"/muster.agent.v1.AgentService/FindPeers", kNodes},
    {"/muster.agent.v1.AgentService/SignObjects", kNodes},
    {"/muster.agent.v1.AgentService/ShareEnvironment", kNodes},
    {"/muster.agent.v1.AgentService/ShipLogs", kNodes},
    {"/muster.agent.v1.AgentService/AppendLogs", kNodes},
    {"/muster.agent.v1.AgentService/OfferPart", kNodes},
    {"/muster.agent.v1.AgentService/StoreOutputs", kNodes},
    {"/muster.agent.v1.AgentService/FindOutputs", kNodes},
    {"/muster.agent.v1.AgentService/ReadSecrets", kNodes},
    {"/muster.agent.v1.AgentService/PinEnvironment", kNodes},
    {"/muster.agent.v1.AgentService/RegisterModel", kNodes},
    {"/muster.agent.v1.AgentService/FindModel", kNodes},
    {"/muster.agent.v1.AgentService/ServeTunnel", kNodes},
    {"/grpc.health.v1.Health/Check", kUsersAndNodes},
    {"/grpc.health.v1.Health/Watch", kUsersAndNodes},
    {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
     kUsersAndNodes},
    {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
     kUsersAndNodes},
};

bool Admits(Rule::Who who, const Caller& caller) {
  using Role = Caller::Role;
  switch (who) {
    case kUsers:
      return caller.role == Role::kUser;
    case kAdmins:
      return caller.is_admin;
    case kNodes:
      return caller.role == Role::kNode;
    case kUsersAndNodes:
      return caller.role == Role::kUser || caller.role == Role::kNode;
    case kAdminsAndMonitors:
      return caller.is_admin || caller.role == Role::kMonitor;
    case kAdminsAndBackups:
      return caller.is_admin || caller.role == Role::kBackup;
    case kInvited:
      return caller.role == Role::kInvited;
  }
  return false;
}

std::string WhyNot(Rule::Who who, const Caller& caller) {
  if (caller.role == Caller::Role::kInvited)
    return "this is an invitation, not yet a token; give it to `muster login` "
           "or `muster join`";
  if (who == kInvited) return "this is a token already, and no invitation";
  if (caller.role == Caller::Role::kMonitor)
    return "this is a monitor's token, which reads only /metrics";
  if (caller.role == Caller::Role::kBackup)
    return "this is the head's token for `muster backup`, and good for nothing "
           "else";
  if (caller.role == Caller::Role::kNode)
    return caller.is_of_team
               ? "this is a node's token; a user signs in with `muster login`"
               : "this is the agents' token, and a user needs admin.token";
  if (who == kNodes)
    return caller.is_of_team
               ? "this is a user's token; a node gets its own by `muster join`"
               : "this is a user's token, and an agent needs agent.token";
  return absl::StrCat("only an admin may do this, and ", caller.name,
                      " is none; `muster users` says who is");
}

}  // namespace

const Rule* FindRule(std::string_view method) {
  static const absl::NoDestructor kByMethod([] {
    absl::flat_hash_map<std::string_view, const Rule*> rules;
    for (const Rule& rule : kRules) rules[rule.method] = &rule;
    return rules;
  }());
  const auto found = kByMethod->find(method);
  return found == kByMethod->end() ? nullptr : found->second;
}

absl::Status CheckRule(const Caller& caller, std::string_view method) {
  const Rule* rule = FindRule(method);
  if (rule == nullptr)
    return absl::UnimplementedError("the scheduler has no such call");
  if (!Admits(rule->who, caller))
    return absl::PermissionDeniedError(WhyNot(rule->who, caller));
  if (caller.is_browser && rule->closed_to_browsers)
    return absl::PermissionDeniedError(
        "a browser may not make this call; use the CLI");
  return absl::OkStatus();
}

}  // namespace muster::scheduler
