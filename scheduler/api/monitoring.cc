#include "scheduler/api/monitoring.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/api/messages.h"
#include "scheduler/blobs/disk_room.h"
#include "scheduler/core/cluster.h"
#include "scheduler/messages/request_messages.h"

namespace muster::scheduler {
namespace {

// Samples in Prometheus's text format. Labels' values are plain names, which
// need no escaping.
class Exposition {
 public:
  using Labels = std::map<std::string_view, std::string_view>;

  // A name that ends in _total is a counter's. Samples of one series add up.
  void Add(std::string_view name, const Labels& labels, double value) {
    std::string series;
    for (const auto& [label, text] : labels)
      absl::StrAppend(&series, series.empty() ? "{" : ",", label, "=\"", text,
                      "\"");
    families_[name][labels.empty() ? series : series + "}"] += value;
  }

  std::string Text() const {
    std::string text;
    for (const auto& [name, samples] : families_) {
      absl::StrAppend(&text, "# TYPE muster_", name,
                      name.ends_with("_total") ? " counter\n" : " gauge\n");
      for (const auto& [series, value] : samples)
        absl::StrAppend(&text, "muster_", name, series, " ", ExactNumber(value),
                        "\n");
    }
    return text;
  }

 private:
  std::map<std::string_view, std::map<std::string, double>> families_;
};

std::string WordFor(v1::NodeState state) {
  return absl::AsciiStrToLower(
      absl::StripPrefix(v1::NodeState_Name(state), "NODE_STATE_"));
}

void AddNodes(const Cluster& cluster, Exposition& out) {
  for (int state = v1::NODE_STATE_READY; state <= v1::NodeState_MAX; ++state)
    out.Add("nodes", {{"state", WordFor(static_cast<v1::NodeState>(state))}},
            0);
  for (const char* name : {"gpus", "free_gpus", "blocked_gpus"})
    out.Add(name, {}, 0);
  for (const auto& [name, node] : cluster.state().nodes) {
    const v1::Node shown = ToApi(cluster, node);
    out.Add("nodes", {{"state", WordFor(shown.state())}}, 1);
    out.Add("gpus", {}, shown.gpus_size());
    out.Add("free_gpus", {}, node.TakesWork() ? shown.free_gpus() : 0);
    out.Add("blocked_gpus", {}, shown.blocked_gpus_size());
  }
}

void AddPools(const ClusterState& state, Exposition& out) {
  for (const auto& [name, pool] : state.pools) {
    const Exposition::Labels labels = {{"pool", name}};
    double price = 0;
    for (const auto& [node, machine] : pool.machines) price += machine.price;
    out.Add("pool_machines", labels, static_cast<double>(pool.machines.size()));
    out.Add("pool_hourly_cost", labels, price);
    out.Add("pool_failing", labels,
            pool.is_pausing || !pool.upkeep_error.empty() ? 1 : 0);
  }
}

void AddQueues(const ClusterState& state, Exposition& out) {
  struct Line {
    int64_t jobs = 0;
    int64_t milligpus = 0;
    absl::Duration longest_wait;
  };
  std::map<std::string_view, Line> lines;
  for (const JobId id : state.waiting) {
    const Job& job = state.jobs.at(id);
    const int jobs = 1 + state.FollowersOf(id);
    Line& line = lines[job.spec->queue];
    line.jobs += jobs;
    line.milligpus += jobs * job.spec->demand.Milligpus();
    const absl::Time since =
        job.attempts.empty()
            ? job.submit_time
            : job.attempts.back().end_time.value_or(job.submit_time);
    line.longest_wait = std::max(line.longest_wait, state.now.wall - since);
  }
  for (const auto& [name, queue] : state.queues) {
    const Exposition::Labels labels = {{"queue", name}};
    const Line& line = lines[name];
    out.Add("queue_guaranteed_gpus", labels,
            FromThousandths(state.GuaranteeOf(queue)));
    out.Add("queue_used_gpus", labels, FromThousandths(queue.use.milligpus));
    out.Add("queue_waiting_gpus", labels, FromThousandths(line.milligpus));
    out.Add("queue_running_jobs", labels, static_cast<double>(queue.use.jobs));
    out.Add("queue_waiting_jobs", labels, static_cast<double>(line.jobs));
    out.Add("queue_longest_wait_seconds", labels,
            absl::ToDoubleSeconds(line.longest_wait));
  }
}

void AddCounts(Counters::Counts counts, Exposition& out) {
  for (const auto& [state, word] :
       {std::pair(JobState::kSucceeded, "succeeded"),
        {JobState::kFailed, "failed"},
        {JobState::kCancelled, "cancelled"}})
    out.Add("ended_jobs_total", {{"state", word}},
            static_cast<double>(counts.endings[state]));
  for (const auto& [key, calls] : counts.calls) {
    out.Add(
        "calls_total",
        {{"method", key.first}, {"code", absl::StatusCodeToString(key.second)}},
        static_cast<double>(calls.count));
    out.Add("call_seconds_total", {{"method", key.first}},
            absl::ToDoubleSeconds(calls.time));
  }
  for (const absl::StatusCode code :
       {absl::StatusCode::kUnauthenticated, absl::StatusCode::kPermissionDenied,
        absl::StatusCode::kResourceExhausted})
    out.Add("refused_calls_total", {{"code", absl::StatusCodeToString(code)}},
            static_cast<double>(counts.refusals[code]));
}

}  // namespace

absl::StatusOr<v1::ReadMonitoringResponse> ReadMonitoring(
    Engine& engine, const PublicAddress& public_address,
    const Counters& counters, const StateLayout& layout, const DiskRoom& room) {
  Exposition out;
  out.Add("build_info", {{"version", MUSTER_VERSION}}, 1);
  RETURN_IF_ERROR(engine.Call([&](Cluster& cluster) {
    AddNodes(cluster, out);
    AddPools(cluster.state(), out);
    AddQueues(cluster.state(), out);
    return absl::OkStatus();
  }));
  AddCounts(counters.Read(), out);
  const DiskSpace disk = MeasureDisk(layout.root);
  out.Add("disk_bytes", {}, static_cast<double>(disk.bytes));
  out.Add("disk_free_bytes", {}, static_cast<double>(disk.free_bytes));
  out.Add("jobs_without_room", {},
          static_cast<double>(room.WaitingJobs().size()));
  if (const std::optional<absl::Time> end = public_address.ExpireTime())
    out.Add("certificate_expiry_timestamp_seconds", {},
            static_cast<double>(absl::ToUnixSeconds(*end)));
  v1::ReadMonitoringResponse response;
  response.set_text(out.Text());
  return response;
}

}  // namespace muster::scheduler
