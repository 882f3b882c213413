#include "scheduler/policy/explainer.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "scheduler/policy/forecast.h"
#include "scheduler/policy/pool_text.h"
#include "scheduler/policy/refusal_text.h"

namespace muster::scheduler {
namespace {

constexpr size_t kNamed = 5;
// No start is estimated behind more jobs than this.
constexpr int64_t kMostForecast = 200;

// "job 4", "jobs 4, 5, 6 and 2 more"
std::string NameJobs(std::span<const JobId> ids, int64_t count) {
  const std::span<const JobId> named = ids.first(std::min(ids.size(), kNamed));
  return absl::StrCat(
      count == 1 ? "job " : "jobs ",
      absl::StrJoin(
          named, ", ",
          [](std::string* out, JobId id) { absl::StrAppend(out, Number(id)); }),
      count > std::ssize(named)
          ? absl::StrCat(" and ", count - std::ssize(named), " more")
          : "");
}

WaitReason::Kind KindOf(const Limit& limit) {
  if (limit.kind == Limit::Kind::kArrayJobs)
    return WaitReason::Kind::kArrayLimit;
  return limit.IsJobsOwn() ? WaitReason::Kind::kUserLimit
                           : WaitReason::Kind::kQueueLimit;
}

std::string DescribeWantOfNodes(const WaitingJob& waiting_job) {
  const Queue& queue = *waiting_job.queue;
  if (queue.group->nodes.empty() && !queue.node_labels.empty())
    return absl::StrCat("No node has the labels of its queue, ",
                        FormatLabels(queue.node_labels),
                        "; `muster nodes label` sets them.");
  if (queue.group->nodes.empty() ||
      FitsWhenEmpty(*queue.group, waiting_job.demand(), NodeSet::kKnown))
    return "It starts once enough nodes take work; `muster nodes` shows which "
           "do.";
  return absl::StrCat("It cannot start on today's nodes: ",
                      DescribeExcess(queue, waiting_job.demand()), ".");
}

}  // namespace

WaitReason Explainer::Explain(const Job& job) {
  if (const auto claim = pass_.claims().find(job.id);
      claim != pass_.claims().end()) {
    const std::vector<JobId>& leaving = claim->second.leaving;
    return {WaitReason::Kind::kPreempting,
            leaving.empty()
                ? "waiting for room that a job which is stopping will leave"
                : absl::StrCat("waiting for ",
                               NameJobs(leaving, std::ssize(leaving)),
                               " to stop and make room")};
  }
  if (const auto nodes = growth_.awaited.find(job.id);
      nodes != growth_.awaited.end())
    return {WaitReason::Kind::kNodesStarting,
            DescribeAwaitedNodes(state_, nodes->second)};
  const Obstacle& obstacle = ObstacleOf(job);
  if (obstacle.reason.kind != WaitReason::Kind::kResources)
    return obstacle.reason;
  JobId first = obstacle.reservation == nullptr
                    ? JobId{}
                    : obstacle.reservation->holder.id;
  if (first == JobId{}) {
    const bool has_reserved = std::ranges::any_of(
        pass_.reservations(),
        [&](const Reservation& own) { return own.holder.id == job.id; });
    first = has_reserved ? job.id
                         : lines_.Find(job.id)->line->turns.begin()->second;
  }
  return first == job.id
             ? WaitReason{WaitReason::Kind::kResources,
                          "waiting for " + ShortageOf(job)}
             : WaitReason{WaitReason::Kind::kItsTurn, Behind(first)};
}

WaitForecast Explainer::Forecast(const Job& job) {
  WaitForecast forecast;
  std::vector<std::string>& details = forecast.details;
  const WaitingJob waiting_job = WaitingJobOf(job.id);
  const WaitReason::Kind kind = Explain(job).kind;
  if (kind == WaitReason::Kind::kPreempting) {
    absl::Duration grace;
    for (const JobId id : pass_.claims().at(job.id).leaving)
      grace = std::max(grace, state_.jobs.at(id).spec->grace);
    forecast.starts_in = grace;
    return forecast;
  }

  if (kind == WaitReason::Kind::kNodesStarting) return forecast;
  details = DescribePoolsFor(state_, waiting_job);
  if (kind == WaitReason::Kind::kNoSuitableNodes) {
    if (waiting_job.group().slots.empty())
      details.push_back(DescribeWantOfNodes(waiting_job));
  } else if (kind != WaitReason::Kind::kProviderFailed) {
    if (kind == WaitReason::Kind::kItsTurn)
      details.push_back(absl::StrCat("It asks for ", ShortageOf(job), "."));
    const std::vector<Rank> ahead = FindJobsAhead(job, forecast);
    if (forecast.jobs_ahead > 0)
      details.push_back(absl::StrCat(
          "Ahead of it: ", NameJobs(forecast.first_ahead, forecast.jobs_ahead),
          ". Queues below their guarantee go first; then priority counts, the "
          "GPU time that a job has had, its owner's recent use, and arrival."));
    for (const Reservation& own : pass_.reservations()) {
      if (own.holder.id != job.id || own.nodes.empty()) continue;
      std::vector<std::string> names;
      names.reserve(own.nodes.size());
      for (const Node* node : own.nodes) names.push_back(node->info.name);
      details.push_back(absl::StrCat("Room is reserved for it on ",
                                     ListSome(names, kNamed), "."));
    }
    if (forecast.jobs_ahead <= kMostForecast) {
      std::vector<WaitingJob> queue;
      for (const Rank& rank : ahead)
        queue.insert(queue.end(), 1 + state_.FollowersOf(rank.job),
                     WaitingJobOf(rank.job));
      absl::Duration wait =
          ForecastWait(state_, pass_.what_if(), queue, waiting_job);
      // Then it is the reservation that it waits for, and no room.
      if (const Reservation* before = ObstacleOf(job).reservation;
          before != nullptr && wait == absl::ZeroDuration())
        wait = before->start - state_.now.steady;
      if (wait < absl::InfiniteDuration()) forecast.starts_in = wait;
    }
  }

  forecast.starts_now_with = ChangesThatFit(state_, pass_, waiting_job);
  return forecast;
}

WaitingJob Explainer::WaitingJobOf(JobId id) const {
  const WaitingLines::Ticket& ticket = *lines_.Find(id);
  return ticket.line->WaitingJobFor(state_, ticket.turn);
}

WaitingJob Explainer::FirstInLineOf(const Job& job) const {
  return WaitingJobOf(lines_.Find(job.id)->line->turns.begin()->second);
}

Explainer::Obstacle& Explainer::ObstacleOf(const Job& job) {
  const auto [entry, is_new] =
      obstacles_.try_emplace(lines_.Find(job.id)->line);
  if (is_new) entry->second = FindObstacle(job);
  return entry->second;
}

Explainer::Obstacle Explainer::FindObstacle(const Job& job) const {
  const WaitingJob waiting_job = FirstInLineOf(job);
  const Pool* failing = FailingPoolFor(state_, waiting_job);
  if (failing == nullptr &&
      !FitsWhenEmpty(waiting_job.group(), waiting_job.demand(), NodeSet::kOpen))
    return {
        {WaitReason::Kind::kNoSuitableNodes,
         "no nodes that take work can give " + DescribeShortage(waiting_job)}};
  Limits passed = LimitsOn(state_, waiting_job);
  const auto is_no_obstacle = [&](const Limit& limit) {
    // A share that is the whole of a full cluster says less than its nodes do.
    return limit.WillBeUsed(pass_.what_if()) + limit.need <= limit.cap ||
           (limit.kind == Limit::Kind::kFirmShare &&
            limit.cap >= state_.possible_milligpus);
  };
  passed.erase(std::remove_if(passed.begin(), passed.end(), is_no_obstacle),
               passed.end());
  if (!passed.empty()) {
    // The one that lasts longest.
    const Limit& limit = std::ranges::max(passed, {}, [](const Limit& limit) {
      return std::pair(limit.need > limit.cap,
                       limit.kind == Limit::Kind::kFirmShare);
    });
    return {{KindOf(limit),
             DescribeLimit(limit, waiting_job,
                           job.element ? job.element->array : JobId{})}};
  }
  if (failing != nullptr)
    return {{WaitReason::Kind::kProviderFailed, DescribeFailure(*failing)}};
  return {{WaitReason::Kind::kResources}, pass_.ReservationBefore(waiting_job)};
}

const std::string& Explainer::ShortageOf(const Job& job) {
  Obstacle& obstacle = ObstacleOf(job);
  if (!obstacle.shortage.empty()) return obstacle.shortage;
  const WaitingJob waiting_job = FirstInLineOf(job);
  return obstacle.shortage =
             obstacle.reservation != nullptr &&
                     pass_.IsKeptFromLimit(waiting_job)
                 ? DescribeDemand(waiting_job.demand()) +
                       ", and what its queue or its owner may still hold is "
                       "kept for that job"
                 : DescribeShortage(waiting_job);
}

std::string Explainer::DescribeShortage(const WaitingJob& waiting_job) const {
  const Refusal refusal = CountRefusals(
      state_, waiting_job.group(), waiting_job.demand(),
      [&](const Node& node) { return pass_.AvailableFor(waiting_job, node); });
  return absl::StrCat(DescribeDemand(waiting_job.demand()), ": ",
                      DescribeRefusal(refusal));
}

std::string Explainer::Behind(JobId id) const {
  return absl::StrCat("waiting behind job ", Number(id), ", which needs ",
                      DescribeDemand(state_.jobs.at(id).spec->demand));
}

bool Explainer::IsHeldByOtherLimit(const Line& line,
                                   const WaitingJob& waiting_job) const {
  const Limits own = LimitsOn(state_, waiting_job);
  const auto holds_only_them = [&](const Limit& limit) {
    return limit.need > limit.cap ||
           (limit.Used() + limit.need > limit.cap &&
            std::ranges::none_of(own, [&](const Limit& shared) {
              return shared.IsSameAs(limit);
            }));
  };
  return std::ranges::any_of(
             LimitsOn(state_, line.WaitingJobFor(state_, *line.turns.begin())),
             holds_only_them) ||
         !FitsWhenEmpty(*line.queue->group, line.spec->demand, NodeSet::kOpen);
}

Rank Explainer::RankOfJob(const Line& line, const Line::Turn& turn) const {
  return RankOf(state_, pass_.what_if(), line, turn,
                overdue_.contains(turn.second) ? Rank::Urgency::kOverdue
                                               : Rank::Urgency::kUsual);
}

std::vector<Rank> Explainer::FindJobsAhead(const Job& job,
                                           WaitForecast& forecast) const {
  const WaitingLines::Ticket& ticket = *lines_.Find(job.id);
  const Rank own = RankOfJob(*ticket.line, ticket.turn);
  const NodeGroup* group = ticket.line->queue->group;
  std::vector<Rank> ahead;
  for (const Line& line : lines_.lines()) {
    if (line.turns.empty()) continue;
    const NodeGroup* other = line.queue->group;
    const bool competes =
        (other == group || other == &state_.AllNodes() ||
         group == &state_.AllNodes()) &&
        (line.spec->demand.gpus > 0) == (job.spec->demand.gpus > 0);
    if (!competes || (&line != ticket.line &&
                      IsHeldByOtherLimit(line, WaitingJobOf(job.id))))
      continue;
    for (const Line::Turn& turn : line.turns) {
      const Rank rank = RankOfJob(line, turn);
      if (rank >= own || pass_.claims().contains(turn.second)) continue;
      ahead.push_back(rank);
      forecast.jobs_ahead += 1 + state_.FollowersOf(turn.second);
    }
  }
  const auto kept = std::min<int64_t>(std::ssize(ahead), kMostForecast);
  std::ranges::partial_sort(ahead, ahead.begin() + kept);
  ahead.resize(kept);
  for (const Rank& rank :
       std::span(ahead).first(std::min(ahead.size(), kNamed)))
    forecast.first_ahead.push_back(rank.job);
  return ahead;
}

}  // namespace muster::scheduler
