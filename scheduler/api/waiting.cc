#include "scheduler/api/waiting.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/units.h"
#include "common/jobs/conditions.h"
#include "common/rpc/time_messages.h"
#include "scheduler/api/cost.h"
#include "scheduler/core/attempt_result.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {
namespace {

constexpr size_t kClosuresNamed = 10;

static_assert(static_cast<int>(WaitReason::Kind::kNoSuitableNodes) ==
                  v1::REASON_NO_SUITABLE_NODES &&
              static_cast<int>(WaitReason::Kind::kPreempting) ==
                  v1::REASON_WAITING_FOR_PREEMPTION &&
              static_cast<int>(WaitReason::Kind::kProviderFailed) ==
                  v1::REASON_PROVIDER_FAILED);

std::string DescribeAwaited(const Job& job) {
  const auto first =
      std::ranges::find(job.spec->message.after(), Number(*job.awaited.begin()),
                        &v1::Dependency::job);
  return absl::StrCat(
      "waiting for ",
      first->condition() == v1::Dependency::CONDITION_EACH && job.spec->array
          ? "the matching elements of "
          : "",
      "job ", first->job(), " to ", NamesOf(first->condition()).verb,
      job.awaited.size() > 1
          ? absl::StrCat(", and for ", job.awaited.size() - 1, " more")
          : "");
}

Waiting DescribeSchedule(const Job& job) {
  const Schedule& schedule = *job.schedule;
  absl::TimeZone zone;
  if (const std::string& name = job.spec->message.time_zone(); !name.empty())
    absl::LoadTimeZone(name, &zone);
  Waiting waiting = {
      .reason = v1::REASON_WAITING_FOR_SCHEDULE,
      .summary = absl::FormatTime(
          "a schedule, which submits its next job at %Y-%m-%d %H:%M:%S %Z",
          schedule.next_time, zone)};
  if (!schedule.skipped.empty())
    waiting.details.push_back(absl::StrCat(
        "At its last time it submitted none: ", schedule.skipped, "."));
  if (schedule.last_job != JobId{})
    waiting.details.push_back(
        absl::StrCat("Its latest is job ", Number(schedule.last_job), "."));
  waiting.details.push_back(
      absl::StrCat("`muster rerun ", Number(job.id),
                   "` submits one now, and `muster cancel ", Number(job.id),
                   "` ends the schedule."));
  return waiting;
}

}  // namespace

std::optional<Job> FindLiveJob(const Cluster& cluster, JobId id) {
  if (const Job* array = cluster.state().ArrayToMake(id))
    return array->ElementWithId(id);
  const auto job = cluster.state().jobs.find(id);
  return job == cluster.state().jobs.end() || job->second.end_time
             ? std::nullopt
             : std::optional(job->second);
}

const Job* NextElement(const Cluster& cluster, const Job& array) {
  const std::map<JobId, Job>& jobs = cluster.state().jobs;
  const auto front = jobs.find(array.array->front);
  if (front != jobs.end() && front->second.State() == JobState::kQueued)
    return &front->second;
  for (auto job = jobs.upper_bound(array.id);
       job != jobs.end() && job->first <= array.LastId(); ++job) {
    if (job->second.State() == JobState::kQueued) return &job->second;
  }
  return nullptr;
}

Waiting WhyWaiting(const Cluster& cluster, const Job& job) {
  const std::string release = absl::StrCat("muster release ", Number(job.id));
  if (job.hold)
    return {.reason = v1::REASON_HELD, .summary = *job.hold, .remedy = release};
  if (!job.awaited.empty())
    return {
        .reason = v1::REASON_WAITING_FOR_DEPENDENCY,
        .summary = DescribeAwaited(job),
        .details = {absl::StrCat("`muster why ", Number(*job.awaited.begin()),
                                 "` says how that one stands.")}};
  if (job.schedule) return DescribeSchedule(job);
  if (job.array) {
    const Job* next = NextElement(cluster, job);
    return next == nullptr ? Waiting() : WhyWaiting(cluster, *next);
  }
  if (!cluster.state().jobs.contains(job.id))
    return {
        .reason = v1::REASON_WAITING_ITS_TURN,
        .summary = absl::StrCat("waiting behind earlier elements of the array ",
                                Number(job.element->array)),
        .details = {absl::StrCat("`muster why ", Number(job.element->array),
                                 "` says what the first of them waits for.")}};
  if (cluster.PauseLeft(job.id) && job.spec->message.has_begin_time() &&
      job.attempts.empty())
    return {
        .reason = v1::REASON_WAITING_TO_BEGIN,
        .summary = absl::FormatTime(
            "waiting until %Y-%m-%d %H:%M:%S UTC, as it asked",
            FromMessage(job.spec->message.begin_time()), absl::UTCTimeZone())};
  if (const std::optional<absl::Duration> left = cluster.PauseLeft(job.id)) {
    return {
        .reason = v1::REASON_WAITING_TO_RETRY,
        .summary = absl::StrCat("pausing for ", RoundedDuration(BackoffOf(job)),
                                " before attempt ", job.attempts.size() + 1,
                                ", after several quick failures"),
        .details = {absl::StrCat("The pause ends in ", RoundedDuration(*left),
                                 ", or at a release.")},
        .remedy = release};
  }
  WaitReason reason = cluster.ExplainWait(job);
  return {.reason = static_cast<v1::Reason>(reason.kind),
          .summary = std::move(reason.summary)};
}

void AddLiveStatus(const Cluster& cluster, v1::Job& shown) {
  const std::optional<Job> job = FindLiveJob(cluster, JobId{shown.id()});
  if (!job) return;
  if (job->array) {
    v1::ArrayProgress& elements = *shown.mutable_elements();
    elements.set_running(
        std::min(elements.waiting(),
                 static_cast<int>(cluster.state().array_use.at(job->id).jobs)));
    elements.set_waiting(elements.waiting() - elements.running());
  }
  const bool is_queued = job->State() == JobState::kQueued;
  if (job->array || is_queued) AddQuote(cluster.state(), *job, shown);
  if (!is_queued) return;
  Waiting waiting = WhyWaiting(cluster, *job);
  shown.set_reason(std::move(waiting.summary));
  shown.set_reason_code(waiting.reason);
}

std::vector<std::string> DescribeClosures(const Cluster& cluster,
                                          const JobSpec& spec) {
  const Demand& demand = spec.demand;
  const Labels& queues_labels =
      cluster.state().queues.at(spec.queue).node_labels;
  std::vector<std::string> sentences;
  for (const auto& [name, node] : cluster.state().nodes) {
    if ((demand.gpus > 0 && node.info.gpus.empty()) ||
        !HasAll(node.labels, queues_labels) ||
        !HasAll(node.labels, demand.node_labels))
      continue;
    if (!node.TakesWork()) {
      sentences.push_back(absl::StrCat(
          name, " takes no work: ", WhyClosed(cluster, node), "."));
    } else if (demand.gpus > 0) {
      for (const Gpu& gpu : node.info.gpus) {
        if (const std::string* block = node.BlockOn(gpu))
          sentences.push_back(
              absl::StrCat("GPU ", gpu.index, " of ", name, " ", *block, "."));
      }
    }
  }
  if (const size_t count = sentences.size(); count > kClosuresNamed) {
    sentences.resize(kClosuresNamed);
    sentences.push_back(absl::StrCat("`muster nodes` shows ",
                                     count - kClosuresNamed, " more."));
  }
  return sentences;
}

std::string WhyClosed(const Cluster& cluster, const Node& node) {
  std::vector<std::string> causes;
  if (node.conditions.lost) {
    causes.emplace_back(
        "its agent has been out of reach for longer than the node timeout");
  } else if (const std::optional<absl::Duration> left =
                 cluster.nodes().TimeoutLeft(node.info.name)) {
    causes.push_back(
        absl::StrCat("its agent is not connected, and it counts as lost in ",
                     RoundedDuration(*left)));
  }
  if (node.is_arriving) causes.emplace_back("it is still starting");
  if (node.conditions.set_aside) causes.push_back(*node.conditions.set_aside);
  if (node.IsOnline() && !node.health.unfit.empty())
    causes.push_back(node.health.unfit);
  if (node.conditions.drained) causes.push_back(*node.conditions.drained);
  return absl::StrJoin(causes, "; ");
}

}  // namespace muster::scheduler
