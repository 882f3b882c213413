#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cli/doctor/checks.h"
#include "common/base/clock.h"
#include "common/base/exit_codes.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

constexpr absl::Duration kQueuedTimeout = absl::Seconds(15);
constexpr absl::Duration kAllReduceLimit = absl::Minutes(1);

bool Offers(const v1::Node& node, const char* runtime) {
  return node.state() == v1::NODE_STATE_READY &&
         std::ranges::count(node.runtimes(), runtime) > 0;
}

// On GPUs, and so over NCCL, if two are free. It has no nodes if none fits.
v1::JobSpec AllReduceJob(std::span<const v1::Node> nodes) {
  v1::JobSpec spec;
  int free_gpus = 0;
  for (const v1::Node& node : nodes) {
    if (!Offers(node, kGpuTrainerRuntime) || node.free_gpus() < 1) continue;
    spec.add_only_nodes(node.name());
    free_gpus += static_cast<int>(node.free_gpus());
  }
  if (free_gpus >= 2) {
    spec.set_gpus(std::max(2, spec.only_nodes_size()));
    spec.set_ddp(true);
  } else {
    spec.clear_only_nodes();
    for (const v1::Node& node : nodes) {
      if (Offers(node, kTrainerRuntime) && node.free_cpus() >= 0.1)
        spec.add_only_nodes(node.name());
    }
    spec.set_procs_per_node(spec.only_nodes_size() == 1 ? 2 : 1);
  }
  spec.set_nodes(spec.only_nodes_size());
  spec.set_cpus(0.1);
  spec.set_name("doctor");
  spec.add_command(kTrainerProgram);
  spec.add_command("check");
  spec.set_no_requeue(true);
  *spec.mutable_time_limit() = ToMessage(kAllReduceLimit);
  return spec;
}

absl::StatusOr<std::string> LastLineOf(const Client& client, int64_t job) {
  v1::StreamLogsRequest request;
  request.set_id(job);
  request.set_rank(0);
  std::string log;
  RETURN_IF_ERROR(
      client.StreamLogs(request, [&](const v1::StreamLogsResponse& chunk) {
        log += chunk.data();
        return absl::OkStatus();
      }));
  absl::StripAsciiWhitespace(&log);
  return Printable(log.substr(log.rfind('\n') + 1));
}

}  // namespace

absl::StatusOr<Diagnosis> CheckAllReduce(const Client& client,
                                         std::span<const v1::Node> nodes) {
  using enum Diagnosis::Result;
  const auto diagnosis = [](Diagnosis::Result result, std::string finding,
                            std::string remedy) {
    return Diagnosis{"all-reduce", "cluster", result, std::move(finding),
                     std::move(remedy)};
  };
  const v1::JobSpec spec = AllReduceJob(nodes);
  if (spec.nodes() == 0)
    return diagnosis(kSkipped, "no node with a trainer has room", "");
  const absl::StatusOr<v1::Job> submitted = client.Submit(spec);
  if (!submitted.ok())
    return diagnosis(kSkipped, std::string(submitted.status().message()), "");
  const int64_t id = submitted->id();
  const auto has_begun = [](const v1::Job& job) {
    return job.state() != v1::JOB_STATE_QUEUED;
  };
  if (!client.Watch(id, SteadyNow() + kQueuedTimeout, has_begun).ok()) {
    ASSIGN_OR_RETURN(const v1::Job waiting, client.GetJob(id));
    RETURN_IF_ERROR(client.Cancel(id, "the doctor does not wait").status());
    return diagnosis(kSkipped, "its job did not start: " + waiting.reason(),
                     "");
  }
  ASSIGN_OR_RETURN(const v1::Job ended,
                   client.AwaitEnd(id, SteadyNow() + 3 * kAllReduceLimit));
  ASSIGN_OR_RETURN(const std::string last_line, LastLineOf(client, id));
  if (ended.state() == v1::JOB_STATE_SUCCEEDED)
    return diagnosis(
        kOk, absl::StrCat(Count(spec.nodes(), "node"), ", ", last_line), "");
  const bool never_ran = ended.exit_code() == kExitNoSuchCommand ||
                         ended.exit_code() == kExitCannotExecute;
  return diagnosis(
      kFailed,
      absl::StrCat("job ", id, ": ", ended.reason(),
                   last_line.empty() ? "" : ": ", last_line.substr(0, 300)),
      absl::StrCat(
          "see `muster logs ", id, "`; ",
          never_ran
              ? "every account must be able to read the trainer and its "
                "libraries"
              : "the nodes must reach each other on every port, at the "
                "addresses that their agents' `address` or `interface` give"));
}

}  // namespace muster::cli
