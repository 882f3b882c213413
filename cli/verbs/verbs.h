// The verbs, a file each. One returns the process's exit status, or an error:
// INVALID_ARGUMENT for wrong usage or an invalid job.

#ifndef MUSTER_CLI_VERBS_VERBS_H_
#define MUSTER_CLI_VERBS_VERBS_H_

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "cli/import/azure_automl.h"
#include "cli/render/console.h"
#include "cli/verbs/invocation.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {

absl::StatusOr<int> UpVerb(Invocation& invocation);
absl::StatusOr<int> DownVerb(Invocation& invocation);
absl::StatusOr<int> SubmitVerb(Invocation& invocation);
absl::StatusOr<int> RunVerb(Invocation& invocation);
absl::StatusOr<int> TrainVerb(Invocation& invocation);
absl::StatusOr<int> SlurmPathVerb(Invocation& invocation);
absl::StatusOr<int> JobsVerb(Invocation& invocation);
absl::StatusOr<int> ShowVerb(Invocation& invocation);
absl::StatusOr<int> LogsVerb(Invocation& invocation);
absl::StatusOr<int> WaitVerb(Invocation& invocation);
absl::StatusOr<int> CancelVerb(Invocation& invocation);
absl::StatusOr<int> ChangeVerb(Invocation& invocation);
absl::StatusOr<int> HoldVerb(Invocation& invocation);
absl::StatusOr<int> ReleaseVerb(Invocation& invocation);
absl::StatusOr<int> RerunVerb(Invocation& invocation);
absl::StatusOr<int> RunsVerb(Invocation& invocation);
absl::StatusOr<int> WebVerb(Invocation& invocation);
absl::StatusOr<int> WhyVerb(Invocation& invocation);
absl::StatusOr<int> StacksVerb(Invocation& invocation);
absl::StatusOr<int> NodesVerb(Invocation& invocation);
absl::StatusOr<int> QueuesVerb(Invocation& invocation);
absl::StatusOr<int> PoolsVerb(Invocation& invocation);
absl::StatusOr<int> UsageVerb(Invocation& invocation);
absl::StatusOr<int> UsersVerb(Invocation& invocation);
absl::StatusOr<int> SimulateVerb(Invocation& invocation);
absl::StatusOr<int> MetricsVerb(Invocation& invocation);
absl::StatusOr<int> LsVerb(Invocation& invocation);
absl::StatusOr<int> GetVerb(Invocation& invocation);
absl::StatusOr<int> BackupVerb(Invocation& invocation);
absl::StatusOr<int> RestoreVerb(Invocation& invocation);
absl::StatusOr<int> DataVerb(Invocation& invocation);
absl::StatusOr<int> StorageVerb(Invocation& invocation);
absl::StatusOr<int> RemoveVerb(Invocation& invocation);
absl::StatusOr<int> GcVerb(Invocation& invocation);
absl::StatusOr<int> ExperimentsVerb(Invocation& invocation);
absl::StatusOr<int> CompareVerb(Invocation& invocation);
absl::StatusOr<int> SweepVerb(Invocation& invocation);
absl::StatusOr<int> PipelineVerb(Invocation& invocation);
absl::StatusOr<int> ShellVerb(Invocation& invocation);
absl::StatusOr<int> AttachVerb(Invocation& invocation);
absl::StatusOr<int> SshVerb(Invocation& invocation);
absl::StatusOr<int> SshConfigVerb(Invocation& invocation);
absl::StatusOr<int> JupyterVerb(Invocation& invocation);
absl::StatusOr<int> DiffVerb(Invocation& invocation);
absl::StatusOr<int> ExecVerb(Invocation& invocation);
absl::StatusOr<int> ForwardVerb(Invocation& invocation);
absl::StatusOr<int> InitVerb(Invocation& invocation);
absl::StatusOr<int> JoinVerb(Invocation& invocation);
absl::StatusOr<int> LoginVerb(Invocation& invocation);
absl::StatusOr<int> ClustersVerb(Invocation& invocation);
absl::StatusOr<int> ServiceVerb(Invocation& invocation);
absl::StatusOr<int> TokensVerb(Invocation& invocation);
absl::StatusOr<int> SecretsVerb(Invocation& invocation);
absl::StatusOr<int> AuditVerb(Invocation& invocation);
absl::StatusOr<int> DoctorVerb(Invocation& invocation);
absl::StatusOr<int> CompletionVerb(Invocation& invocation);

// train.cc, for `submit` and `run`. With `render`, it only prints the job.
absl::StatusOr<int> SubmitAutoMl(const Invocation& invocation, AutoMlJob job,
                                 const JobFlags& flags, bool follow,
                                 std::string (*render)(const JobRequest&));

}  // namespace muster::cli

#endif  // MUSTER_CLI_VERBS_VERBS_H_
