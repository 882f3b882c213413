#include "tests/simulation/people.h"

#include <algorithm>
#include <array>

namespace muster::simulation {
namespace {

constexpr size_t kMostJobs = 16;
constexpr std::array kQueues = {kDefaultQueue, "speech", "vision"};
constexpr std::array kUsers = {"one", "other"};
constexpr char kFloodName[] = "flood";

}  // namespace

void People::Act() {
  const int choice = dice_.Below(20);
  if (choice < 4) {
    ChangeJob();
  } else if (choice < 9) {
    ChangeNode();
  } else if (choice < 12) {
    ChangeLimits();
  } else {
    SubmitJob();
  }
}

void People::LiftRestrictions() {
  core::Cluster& cluster = head_.cluster();
  for (const Node& node : nodes_)
    cluster.nodes().Resume(node.name()).IgnoreError();
  for (const char* queue : kQueues)
    cluster.accounts().SetQueue({.name = queue});
  for (const char* user : kUsers) cluster.accounts().SetLimits(user, {});
  for (const auto& [id, job] : cluster.state().jobs) cluster.jobs().Release(id);
}

std::optional<core::JobId> People::Flood() {
  core::Cluster& cluster = head_.cluster();
  const std::map<core::JobId, core::Job>& jobs = cluster.state().jobs;
  if (jobs.empty() || jobs.begin()->second.spec->message.name() == kFloodName)
    return std::nullopt;
  const core::Job& first = jobs.begin()->second;
  const core::Job& last = jobs.rbegin()->second;
  if (last.spec->message.name() != kFloodName || !last.attempts.empty()) {
    note_("jobs of a flood", "");
    muster::v1::JobSpec spec;
    spec.add_command("1000");
    spec.set_name(kFloodName);
    spec.set_gpus(1);
    spec.set_no_requeue(true);
    spec.set_queue(first.spec->queue);
    cluster.jobs().Submit({core::JobSpec::Of(spec), first.owner}).IgnoreError();
  }
  return first.id;
}

void People::ChangeJob() {
  const core::JobId job = AnyId();
  const auto live = head_.cluster().state().jobs.find(job);
  if (live != head_.cluster().state().jobs.end() && dice_.OneIn(3)) {
    muster::v1::JobSpec spec = live->second.spec->message;
    spec.set_priority(dice_.Below(2));
    spec.set_queue(*dice_.Among(kQueues));
    if (head_.cluster().jobs().Change(job, core::JobSpec::Of(spec)).ok())
      note_("changes of a job", Number(job));
  } else if (dice_.OneIn(2)) {
    head_.cluster().jobs().Release(job);
  } else if (dice_.OneIn(2)) {
    note_("cancellations", Number(job));
    head_.cluster().jobs().Cancel(job, "cancelled");
  } else {
    note_("holds", Number(job));
    head_.cluster().jobs().Hold(job, "held", /*stop=*/dice_.OneIn(2));
  }
}

void People::ChangeNode() {
  core::Cluster& cluster = head_.cluster();
  const std::string& node = dice_.Among(nodes_)->name();
  switch (dice_.Below(6)) {
    case 0:
      note_("drains", node);
      cluster.nodes()
          .Drain(node, "drained", /*evict=*/dice_.OneIn(2))
          .IgnoreError();
      break;
    case 1:
      if (cluster.nodes().Remove(node, /*force=*/true).ok())
        note_("removed nodes", node);
      break;
    case 2:
      cluster.nodes()
          .Label(node, {{"rack", dice_.OneIn(3) ? "" : "r1"}})
          .IgnoreError();
      break;
    default:
      cluster.nodes().Resume(node).IgnoreError();
  }
}

void People::ChangeLimits() {
  if (dice_.OneIn(4)) {
    const char* user = *dice_.Among(kUsers);
    note_("changes of a user's limits", user);
    head_.cluster().accounts().SetLimits(
        user, {.max_gpus = MaybeUpTo(6), .max_jobs = MaybeUpTo(4)});
    return;
  }
  core::QueueRecord queue = {.name = *dice_.Among(kQueues),
                             .gpus = MaybeUpTo(3)};
  if (const std::optional<int> more = MaybeUpTo(3))
    queue.max_gpus = queue.gpus.value_or(1) + *more;
  if (dice_.OneIn(6)) queue.node_labels = {{"rack", "r1"}};
  note_("changes of a queue",
        absl::StrCat(queue.name, " ", queue.gpus.value_or(-1), " ",
                     queue.max_gpus.value_or(-1), " ",
                     FormatLabels(queue.node_labels)));
  head_.cluster().accounts().SetQueue(std::move(queue));
}

void People::SubmitJob() {
  if (submissions_.size() == kMostJobs ||
      (!submissions_.empty() && dice_.OneIn(4))) {
    head_.Submit(*dice_.Among(submissions_));  // As if the reply had been lost.
  } else {
    head_.Submit(submissions_.emplace_back(InventJob()));
  }
}

core::Submission People::InventJob() {
  // A scheduler that knows no node yet would admit even what can never run.
  int gpus = 0;
  for (const Node& node : nodes_) gpus += node.gpus();
  muster::v1::JobSpec spec;
  spec.set_priority(dice_.Below(2));
  spec.set_gpus(dice_.Below(std::min(gpus, 4) + 1));
  spec.set_ddp(true);
  spec.mutable_time_limit()->set_seconds(int64_t{60} * dice_.Below(3));
  spec.set_retries(dice_.Below(3));
  spec.set_no_requeue(dice_.OneIn(8));
  spec.set_queue(dice_.Among(head_.cluster().state().queues)->first);
  spec.set_preemptible(dice_.OneIn(2));
  if (spec.gpus() == 1 && dice_.OneIn(3)) spec.set_gpus(0.4);
  if (spec.gpus() >= 1 && !spec.no_requeue() && dice_.OneIn(2))
    spec.set_max_gpus(8);
  // So that a node knows what is really used.
  spec.add_command(spec.gpus() == 0.4 ? "400" : "1000");
  if (dice_.OneIn(6)) spec.set_array(dice_.OneIn(2) ? "0-3" : "0-4%2");
  core::Submission submission = {core::JobSpec::Of(spec), *dice_.Among(kUsers),
                                 absl::StrCat("request-", submissions_.size())};
  if (const std::optional<core::Job> other =
          dice_.OneIn(3) ? head_.store().FindJob(AnyId()).value()
                         : std::nullopt) {
    muster::v1::Dependency& after = *submission.spec.message.add_after();
    after.set_job(Number(other->id));
    after.set_condition(
        static_cast<muster::v1::Dependency::Condition>(1 + dice_.Below(3)));
    if (other->end_time) submission.endings[other->id] = other->State();
  }
  return submission;
}

std::optional<int> People::MaybeUpTo(int most) {
  return dice_.OneIn(3) ? std::nullopt : std::optional(dice_.Below(most + 1));
}

core::JobId People::AnyId() {
  return core::JobId{1 + dice_.Below(2 + (2 * std::ssize(submissions_)))};
}

}  // namespace muster::simulation
