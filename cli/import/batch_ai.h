// Batch AI's JSON: a job as its API took it, or the editor's saved dialog.

#ifndef MUSTER_CLI_IMPORT_BATCH_AI_H_
#define MUSTER_CLI_IMPORT_BATCH_AI_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "cli/import/import.h"

namespace muster::cli {

bool IsBatchAiFile(const Field& root);
absl::StatusOr<JobRequest> ReadBatchAiJob(const Field& root, Import& context);

// In an MPI job: a line of bash that sets Batch AI's variables, and makes its
// folders, on the node that runs it.
inline constexpr char kSetUpNode[] = R"(eval "$AZ_BATCHAI_SETUP")";

// batch_ai_toolkits.cc: the lines of bash that start the job's toolkit. It sets
// the processes and ports that they need in `spec`, which has its `nodes`.
absl::StatusOr<std::string> StartToolkit(const Field& job, Import& context,
                                         v1::JobSpec& spec);

// One word for bash, in which only $NAME and ${NAME} are expanded.
std::string WordWithVariables(std::string_view text);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_BATCH_AI_H_
