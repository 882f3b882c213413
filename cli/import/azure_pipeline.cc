// The steps of an Azure ML pipeline become jobs that take each other's outputs.

#include <utility>
#include <vector>

#include "cli/import/azure_step.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/status.h"

namespace muster::cli {

absl::StatusOr<std::vector<JobRequest>> ReadAzurePipeline(const Field& root,
                                                          Import& context) {
  const std::vector<Field>& nodes = root["jobs"].items;
  if (nodes.empty() || std::ssize(nodes) > kMaxPipelineJobs)
    return root.Error("a pipeline needs from 1 to ", kMaxPipelineJobs,
                      " steps under `jobs`");
  if (context.command || !context.given.spec.name().empty())
    return root.Error(
        "is a pipeline, whose jobs have their own names and commands; leave "
        "out --name and what follows --");
  for (const char* hook : {"on_init", "on_finalize"}) {
    if (const Field& field = root["settings"][hook]; field.present())
      return field.Error(
          "is not supported; remove it, and give the jobs that --dry-run "
          "prints an `after` or `after_any`");
  }
  AzurePipeline pipeline = {.root = &root};
  for (const Field& node : nodes) {
    RETURN_IF_ERROR(At(node.Place(), CheckPlainName(node.key)));
    ASSIGN_OR_RETURN(const AzureStep step, FindAzureStep(node, context));
    pipeline.steps.push_back(step);
  }
  std::vector<JobRequest> jobs;
  for (const AzureStep& step : pipeline.steps) {
    ASSIGN_OR_RETURN(JobRequest job, ReadAzureJob(step, pipeline, context));
    jobs.push_back(std::move(job));
  }
  return jobs;
}

}  // namespace muster::cli
