// Jobs and nodes as people read them.

#ifndef MUSTER_CLI_RENDER_JOB_TEXT_H_
#define MUSTER_CLI_RENDER_JOB_TEXT_H_

#include <optional>
#include <span>
#include <string>

#include "absl/time/time.h"
#include "cli/render/table.h"
#include "muster/v1/job_service.pb.h"

namespace muster::cli {

// "RUNNING"
std::string StateName(v1::JobState state);
std::string StateName(v1::NodeState state);
Cell StateCell(v1::JobState state);

// "train[3]"
std::string NameWithIndex(const v1::Job& job);
// "4 running, 96 waiting"
std::string CountElements(const v1::ArrayProgress& elements);

// Of its last attempt. Unset, or empty, if that never started.
std::optional<absl::Duration> RunTimeOf(const v1::Job& job, absl::Time now);
std::string RunTime(const v1::Job& job, absl::Time now);

// "node-1: 1 fake GPU, 2 CPUs, 12 GiB"
std::string DescribeTask(const v1::Task& task);

// "Job 7 FAILED after 3s: exited with status 1."
std::string DescribeEnding(const v1::Job& job);

// Keeps a row of each job, which is far less than the job.
class JobTable {
 public:
  void Add(const v1::Job& job, absl::Time now);
  std::string Render() &&;

 private:
  Table rows_ = {{"ID", "NAME", "QUEUE", "STATE", "GPUS", "NODES", "TIME",
                  "SUBMITTED", "TAGS", "REASON"}};
  bool names_queues_ = false;
  bool has_tags_ = false;
};

int GpusOf(const v1::Attempt& attempt);

std::string RenderExplanation(const v1::ExplainJobResponse& explanation);
std::string RenderNodes(std::span<const v1::Node> nodes);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_JOB_TEXT_H_
