// An Azure ML job, alone or in a pipeline, and the readers of its parts.

#ifndef MUSTER_CLI_IMPORT_AZURE_STEP_H_
#define MUSTER_CLI_IMPORT_AZURE_STEP_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/import/azure_command.h"
#include "cli/import/import.h"

namespace muster::cli {

struct AzureStep {
  // The job's own value, or else its component's.
  const Field& operator[](std::string_view key) const {
    if (!(*node)[key].present()) return (*component)[key];
    (*component)[key].MarkRead();
    return (*node)[key];
  }

  const Field* node = nullptr;
  // Where the command is: its `component`, its `trial`, or `node` again.
  const Field* component = nullptr;
};

// Empty for a job that is alone.
struct AzurePipeline {
  struct Member {
    AzureStep step;
    int64_t id = 0;                        // -N for the N-th of all the jobs.
    const AzurePipeline* inner = nullptr;  // If it is a pipeline too.
  };

  const AzurePipeline& Top() const {
    return outer == nullptr ? *this : outer->Top();
  }

  const Field* root = nullptr;  // With its `jobs`.
  std::vector<Member> members;
  // For a nested one: the step that it is, in which pipeline, and what its
  // jobs' names begin with.
  const Field* node = nullptr;
  const AzurePipeline* outer = nullptr;
  std::string prefix;
};

// A value, and the pipeline that is `parent` to it.
struct AzureValue {
  const Field* field = nullptr;
  const AzurePipeline* pipeline = nullptr;
};

// A job in the making.
struct AzureDraft {
  JobRequest job;
  Bindings bindings;
  std::string prelude;  // Lines of bash to run before the command.
};

// azure_job.cc
void RemarkOnCompute(const Field& compute, Import& context);
absl::StatusOr<AzureStep> FindAzureStep(const Field& node, Import& context);
absl::StatusOr<JobRequest> ReadAzureJob(const AzureStep& step,
                                        const AzurePipeline& pipeline,
                                        Import& context);

// azure_data.cc: `inputs` and `outputs`.
// Follows ${{parent.inputs.NAME}} out of nested pipelines.
AzureValue OutOfNested(AzureValue value);
absl::Status ReadAzureData(const AzureStep& step, const AzurePipeline& pipeline,
                           Import& context, AzureDraft& draft);

// azure_sweep.cc
absl::Status ReadAzureSweep(const Field& node, Import& context,
                            AzureDraft& draft);

// azure_pipeline.cc: in the order of the file, with nested ones flattened.
absl::StatusOr<std::vector<JobRequest>> ReadAzurePipeline(const Field& root,
                                                          Import& context);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_AZURE_STEP_H_
