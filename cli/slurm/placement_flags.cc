#include "cli/slurm/placement_flags.h"

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "cli/render/console.h"
#include "cli/slurm/constraint.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/values.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/jobs/conditions.h"
#include "common/rpc/time_messages.h"

namespace muster::slurm {
namespace {

void ChooseQueue(const Flags& flags, const ClusterContext& around,
                 v1::JobSpec& spec) {
  for (const char* option : {"partition", "qos", "account"}) {
    if (!flags.Has(option)) continue;
    for (const std::string& name : flags.List(option)) {
      const bool known =
          std::ranges::count(around.queues, name, &v1::Queue::name) > 0;
      if (spec.queue().empty() &&
          (known ||
           (around.queues.empty() && option == std::string_view("partition"))))
        spec.set_queue(name);
    }
    if (std::ranges::count(flags.List(option), spec.queue()) == 0)
      cli::Note(absl::StrCat(
          "warning: --", option, "=", flags.Get(option), " is ignored, since ",
          spec.queue().empty() ? "`muster queues` has no such queue"
                               : "the job has the queue " + spec.queue()));
  }
}

absl::Status AddDependency(const std::string& item,
                           const ClusterContext& around, v1::JobSpec& spec) {
  const auto add = [&](int64_t id, v1::Dependency::Condition condition) {
    v1::Dependency& after = *spec.add_after();
    after.set_job(id);
    after.set_condition(condition);
  };
  if (item == "singleton") {
    spec.set_singleton(true);
    return absl::OkStatus();
  }
  std::vector<std::string> parts = absl::StrSplit(item, ':');
  if (!item.empty() && absl::ascii_isdigit(item[0]))
    parts.insert(parts.begin(), "afterany");
  if (absl::StrContains(item, '?'))
    return Refusal(
        "a job cannot wait for either of two; join them with commas to wait "
        "for both");
  if (absl::StrContains(item, '+'))
    return Refusal("'", Printable(item),
                   "' has a delay, which is not supported; leave it out, and "
                   "`sleep` at the start of the script");
  const auto* kind =
      std::ranges::find(kConditions, parts.front(), &ConditionNames::in_slurm);
  if (kind == kConditions.end() || parts.size() < 2)
    return Refusal(
        "'", Printable(item),
        "' is not supported; use after:ID, afterok:ID, afternotok:ID, "
        "afterany:ID, aftercorr:ID or singleton, joined by commas");
  for (const std::string& text : std::span(parts).subspan(1)) {
    if (around.client == nullptr) {
      ASSIGN_OR_RETURN(const int64_t id, ParseInteger(text, 1, INT64_MAX));
      add(id, kind->condition);
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<int64_t> ids,
                     ResolveJobIds(*around.client, text));
    for (const int64_t id : ids) add(id, kind->condition);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyPlacementFlags(const Flags& flags,
                                 const ClusterContext& around,
                                 v1::JobSpec& spec) {
  ChooseQueue(flags, around, spec);
  ASSIGN_OR_RETURN(const std::vector<std::string> only,
                   ExpandHosts(flags.Get("nodelist")));
  ASSIGN_OR_RETURN(const std::vector<std::string> avoid,
                   ExpandHosts(flags.Get("exclude")));
  if (!only.empty() && std::ssize(only) < spec.nodes())
    return Refusal(
        "--nodelist names fewer nodes than --nodes asks for; name them all");
  for (const std::string& name : avoid) {
    if (around.nodes.empty() ||
        std::ranges::count(around.nodes, name, &v1::Node::name) > 0)
      continue;
    cli::Note(absl::StrCat("warning: --exclude names ", name,
                           ", which is no node; `sinfo -N` lists them"));
    break;
  }
  spec.mutable_only_nodes()->Assign(only.begin(), only.end());
  spec.mutable_avoid_nodes()->Assign(avoid.begin(), avoid.end());
  RETURN_IF_ERROR(At("--constraint", ApplyConstraint(flags.Get("constraint"),
                                                     around.nodes, spec)));
  spec.set_exclusive(flags.Has("exclusive"));
  spec.set_hold(flags.Has("hold"));
  spec.set_no_requeue(flags.Has("no-requeue"));
  for (const auto& [option, sign] : {std::pair("nice", -1), {"priority", 1}}) {
    if (!flags.Has(option)) continue;
    const absl::StatusOr<int64_t> amount =
        ParseInteger(flags.Get(option).empty() ? "100" : flags.Get(option),
                     INT32_MIN, INT32_MAX);
    RETURN_IF_ERROR(At(absl::StrCat("--", option), amount.status()));
    spec.set_priority(static_cast<int>(
        std::clamp<int64_t>(sign * *amount, -kMaxPriority, kMaxPriority)));
  }
  if (flags.Has("begin")) {
    const absl::StatusOr<absl::Time> begin =
        ParseMoment(flags.Get("begin"), absl::Now(), absl::LocalTimeZone());
    RETURN_IF_ERROR(At("--begin", begin.status()));
    *spec.mutable_begin_time() = ToMessage(*begin);
  }
  for (const std::string& item : flags.List("dependency"))
    RETURN_IF_ERROR(At("--dependency", AddDependency(item, around, spec)));
  return absl::OkStatus();
}

}  // namespace muster::slurm
