// The steps of an Azure ML pipeline become jobs that take each other's outputs.

#include <deque>
#include <utility>
#include <vector>

#include "cli/import/azure_step.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/status.h"

namespace muster::cli {
namespace {

constexpr int kDeepestPipeline = 8;

struct FlatPipeline {
  std::deque<AzurePipeline> pipelines;
  std::vector<std::pair<AzureStep, const AzurePipeline*>> steps;
};

absl::Status AddSteps(AzurePipeline& pipeline, int depth, Import& context,
                      FlatPipeline& flat) {
  const Field& root = *pipeline.root;
  if (depth > kDeepestPipeline)
    return root.Error("pipelines are nested more than ", kDeepestPipeline,
                      " deep; check that none has itself as a component");
  for (const char* hook : {"on_init", "on_finalize"}) {
    if (const Field& field = root["settings"][hook]; field.present())
      return field.Error(
          "is not supported; remove it, and give the jobs that --dry-run "
          "prints an `after` or `after_any`");
  }
  const absl::Status wrong_count =
      root.Error("a pipeline needs from 1 to ", kMaxPipelineJobs,
                 " steps under `jobs`, with those of the ones within it");
  if (root["jobs"].items.empty()) return wrong_count;
  for (const Field& node : root["jobs"].items) {
    if (std::ssize(flat.steps) == kMaxPipelineJobs) return wrong_count;
    RETURN_IF_ERROR(At(node.Place(), CheckPlainName(node.key)));
    ASSIGN_OR_RETURN(const AzureStep step, FindAzureStep(node, context));
    if (!(*step.component)["jobs"].present()) {
      flat.steps.emplace_back(step, &pipeline);
      pipeline.members.push_back({step, -std::ssize(flat.steps)});
      continue;
    }
    flat.pipelines.push_back({.root = step.component,
                              .node = &node,
                              .outer = &pipeline,
                              .prefix = pipeline.prefix + node.key + "."});
    pipeline.members.push_back({.step = step, .inner = &flat.pipelines.back()});
    RETURN_IF_ERROR(AddSteps(flat.pipelines.back(), depth + 1, context, flat));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<JobRequest>> ReadAzurePipeline(const Field& root,
                                                          Import& context) {
  if (context.command || !context.given.spec.name().empty())
    return root.Error(
        "is a pipeline, whose jobs have their own names and commands; leave "
        "out --name and what follows --");
  FlatPipeline flat = {.pipelines = {{.root = &root}}};
  RETURN_IF_ERROR(AddSteps(flat.pipelines.front(), 0, context, flat));
  std::vector<JobRequest> jobs;
  for (const auto& [step, pipeline] : flat.steps) {
    ASSIGN_OR_RETURN(jobs.emplace_back(),
                     ReadAzureJob(step, *pipeline, context));
  }
  return jobs;
}

}  // namespace muster::cli
