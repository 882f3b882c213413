#include "scheduler/core/accounts.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/core/job.h"

namespace muster::scheduler {

void Accounts::Load(const SavedState& saved) {
  own_.queues[kDefaultQueue].name = kDefaultQueue;
  for (const QueueRecord& record : saved.queues)
    own_.queues[record.name] = {record};
  for (const UserRecord& record : saved.users) {
    User& user = own_.users[record.name] = {record};
    user.use_since = state_.now.steady - state_.now.Since(record.use_time);
  }
  AddUpQueues();
}

void Accounts::TakeChanges(Changes& changes) {
  for (const std::string& name : std::exchange(changed_queues_, {})) {
    if (const auto queue = own_.queues.find(name); queue != own_.queues.end()) {
      changes.queues.push_back(static_cast<const QueueRecord&>(queue->second));
    } else {
      changes.removed_queues.push_back(name);
    }
  }
  for (const std::string& name : std::exchange(changed_users_, {}))
    changes.users.push_back(
        static_cast<const UserRecord&>(own_.users.at(name)));
}

void Accounts::AddUpQueues() {
  own_.common_use = {};
  own_.guaranteed_milligpus = 0;
  for (const auto& [name, queue] : own_.queues) {
    own_.guaranteed_milligpus += int64_t{queue.gpus.value_or(0)} * kWholeGpu;
    if (!queue.gpus) own_.common_use += queue.use;
  }
  index_.RebuildGroups();
}

void Accounts::SetQueue(QueueRecord record) {
  changed_queues_.insert(record.name);
  QueueRecord& queue = own_.queues[record.name];
  queue = std::move(record);
  AddUpQueues();
}

absl::Status Accounts::RemoveQueue(std::string_view name) {
  const auto queue = own_.queues.find(name);
  if (queue == own_.queues.end())
    return absl::NotFoundError(absl::StrCat("there is no queue '",
                                            Printable(name),
                                            "'; `muster queues` lists them"));
  if (name == kDefaultQueue)
    return absl::FailedPreconditionError(
        "the default queue stays; to keep GPU jobs out of it: muster queues "
        "set default --max-gpus 0");
  for (const auto& [id, job] : state_.jobs) {
    if (job.spec->queue == name && !job.end_time)
      return absl::FailedPreconditionError(
          absl::StrCat("job ", Number(id), " is in the queue ", name,
                       "; wait for its jobs, or cancel them"));
  }
  changed_queues_.insert(queue->first);
  own_.queues.erase(queue);
  AddUpQueues();
  return absl::OkStatus();
}

void Accounts::SetLimits(const std::string& user, UserLimits limits) {
  UserNamed(user).limits = limits;
  changed_users_.insert(user);
  passes_.Request();
}

absl::Status Accounts::ApplyQueueAndLimits(JobSpec& spec,
                                           const User& owner) const {
  const auto found = own_.queues.find(spec.queue);
  if (found == own_.queues.end()) {
    std::vector<std::string> names;
    names.reserve(own_.queues.size());
    for (const auto& [name, queue] : own_.queues) names.push_back(name);
    return InvalidField("queue", "there is no queue '", Printable(spec.queue),
                        "'; the cluster has ", ListSome(names, 10));
  }
  const Queue& queue = found->second;
  spec.time_limit_is_default = spec.time_limit == absl::ZeroDuration();
  const absl::Duration longest = queue.max_time_limit > absl::ZeroDuration()
                                     ? queue.max_time_limit
                                     : kLongestTimeLimit;
  for (const absl::Duration limit :
       {queue.default_time_limit, spec.message.interactive()
                                      ? std::min(kInteractiveTimeLimit, longest)
                                      : queue.max_time_limit}) {
    if (spec.time_limit == absl::ZeroDuration()) spec.SetTimeLimit(limit);
  }
  if (queue.max_time_limit > absl::ZeroDuration() &&
      spec.time_limit > queue.max_time_limit)
    return AtField(
        "time_limit",
        absl::OutOfRangeError(absl::StrCat(
            TypedDuration(spec.time_limit), " is more than the ",
            TypedDuration(queue.max_time_limit), " that the queue ", queue.name,
            " allows; ask for less, or choose another queue")),
        kQueueLimit);
  if (const std::optional<int> cap = owner.limits.max_priority;
      cap && spec.priority > *cap)
    return AtField("priority",
                   absl::OutOfRangeError(absl::StrCat(
                       spec.priority, " is above the cap of ", *cap,
                       " that an admin has set for ", owner.name, "; ask for ",
                       *cap, " or less")),
                   kUserLimit);
  return absl::OkStatus();
}

User& Accounts::UserNamed(const std::string& name) {
  const auto [user, is_new] = own_.users.try_emplace(name);
  if (is_new)
    user->second = {
        {.name = name, .use_time = state_.now.wall}, {}, state_.now.steady};
  return user->second;
}

void Accounts::Charge(Running& running, const Use& more) {
  const Job& job = *running.job;
  User& user = *running.user;
  if (more.milligpus != 0) {
    user.recent_use = user.RecentUse(state_.now.steady);
    user.use_since = state_.now.steady;
    user.use_time = state_.now.wall;
    changed_users_.insert(user.name);
  }
  running.milligpus += more.milligpus;
  running.extra_milligpus += more.milligpus - more.base_milligpus;
  user.use += more;
  running.queue->use += more;
  if (!running.queue->gpus) own_.common_use += more;
  if (job.element) own_.array_use[job.element->array] += more;
  passes_.Request();
}

}  // namespace muster::scheduler
