#include "cli/render/sharing_text.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/render/table.h"
#include "common/base/labels.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

std::string LimitOrDash(bool is_set, int limit) {
  return is_set ? absl::StrCat(limit) : "-";
}

std::string DescribeTimeLimits(const v1::Queue& queue) {
  std::vector<std::string> parts;
  if (queue.has_default_time_limit())
    parts.push_back(TypedDuration(FromMessage(queue.default_time_limit())));
  if (queue.has_max_time_limit())
    parts.push_back("at most " +
                    TypedDuration(FromMessage(queue.max_time_limit())));
  return parts.empty() ? "-" : absl::StrJoin(parts, ", ");
}

std::string GpusAndJobs(double gpus, int64_t jobs) {
  return jobs == 0 ? "0"
                   : absl::StrFormat("%.10g (%s)", gpus, Count(jobs, "job"));
}

}  // namespace

std::string RenderQueues(std::span<const v1::Queue> queues) {
  Table table = {{"NAME", "GUARANTEE", "CEILING", "GPUS IN USE", "BORROWED",
                  "GPUS WAITING", "TIME LIMIT", "NODES"}};
  double common_use = 0;
  for (const v1::Queue& queue : queues)
    common_use += queue.has_gpus() ? 0 : queue.used_gpus();
  for (const v1::Queue& queue : queues) {
    // Those that share a guarantee each borrow their part.
    const double share_use = queue.has_gpus() ? queue.used_gpus() : common_use;
    const double borrowed =
        share_use > queue.guaranteed_gpus()
            ? queue.used_gpus() * (1 - (queue.guaranteed_gpus() / share_use))
            : 0;
    table.push_back(
        {queue.name(),
         absl::StrCat(queue.guaranteed_gpus(),
                      queue.has_gpus() ? "" : " (the rest)"),
         LimitOrDash(queue.has_max_gpus(), queue.max_gpus()),
         GpusAndJobs(queue.used_gpus(), queue.running_jobs()),
         absl::StrCat(borrowed),
         GpusAndJobs(queue.waiting_gpus(), queue.waiting_jobs()),
         DescribeTimeLimits(queue),
         queue.node_labels().empty()
             ? "all"
             : absl::StrCat(queue.nodes(), " with ",
                            FormatLabels({queue.node_labels().begin(),
                                          queue.node_labels().end()}))});
  }
  return RenderTable(table);
}

std::string RenderUsers(std::span<const v1::User> users) {
  Table table = {{"NAME", "GPUS IN USE", "RECENT GPU HOURS", "MAX GPUS",
                  "MAX JOBS", "MAX PRIORITY"}};
  for (const v1::User& user : users)
    table.push_back(
        {user.name(), GpusAndJobs(user.used_gpus(), user.running_jobs()),
         absl::StrFormat("%.2f", user.recent_gpu_hours()),
         LimitOrDash(user.has_max_gpus(), user.max_gpus()),
         LimitOrDash(user.has_max_jobs(), user.max_jobs()),
         LimitOrDash(user.has_max_priority(), user.max_priority())});
  if (std::ranges::any_of(users, [](const v1::User& user) {
        return !user.account().empty();
      })) {
    table[0].insert(table[0].begin() + 1, {"ROLE", "ACCOUNT", "QUEUES"});
    for (size_t i = 0; i < users.size(); ++i) {
      const v1::User& user = users[i];
      const char* role = user.admin() ? "admin" : "user";
      table[i + 1].insert(table[i + 1].begin() + 1,
                          {user.account().empty() ? "removed" : role,
                           user.account(), absl::StrJoin(user.queues(), ",")});
    }
  }
  return RenderTable(table);
}

}  // namespace muster::cli
