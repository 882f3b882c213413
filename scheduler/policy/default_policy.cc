#include "scheduler/policy/default_policy.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "scheduler/core/node.h"
#include "scheduler/policy/admission.h"
#include "scheduler/policy/scaling.h"

namespace muster::scheduler {
namespace {

// Each takes a search of the nodes in every pass, until its victims have left.
constexpr size_t kMostClaims = 128;

struct Entry {
  bool operator<(const Entry& other) const { return rank < other.rank; }

  Rank rank;
  const Line* line = nullptr;
};

}  // namespace

absl::Status DefaultPolicy::Admit(const ClusterState& state,
                                  const JobSpec& spec, const User& owner) {
  return CheckCouldRun(state, spec, owner);
}

void DefaultPolicy::Add(const ClusterState& state, const Job& job,
                        absl::Duration since) {
  lines_.Add(state, job, since);
  if (job.attempts.empty()) mix_.Observe(job.spec->demand);
  if (!job.attempts.empty() && job.attempts.back().IsResized())
    resized_.push_back(job.id);
}

absl::Duration DefaultPolicy::Schedule(const ClusterState& state,
                                       Actions& actions) {
  if (!catching_up_) {
    catching_up_.emplace();
    for (const auto& [id, running] : state.running) {
      catching_up_->insert(id);
      resizer_.Adopt(running);
    }
  }
  explainer_.reset();
  if (state.pools.empty()) growth_ = {};
  lines_.DropEmptyLines();
  do {
    overdue_ = FindOverdue(state, lines_, *catching_up_, debts_);
  } while (RunPass(state, actions) ||
           resizer_.EnlargeNewJobs(state, *pass_, actions));
  return std::min({overdue_.next_change, preemption_index_.next_change(),
                   resizer_.GrowRunningJobs(state, *pass_, actions)});
}

Scaling DefaultPolicy::Scale(const ClusterState& state) {
  growth_ = PlanGrowth(state, lines_, mix_, *pass_);
  return PlanScaling(state, growth_);
}

bool DefaultPolicy::RunPass(const ClusterState& state, Actions& actions) {
  using Urgency = Rank::Urgency;
  std::map<JobId, Urgency> urgent;
  for (const JobId id : overdue_.jobs) urgent[id] = Urgency::kOverdue;
  const std::map<JobId, Pass::Claim> claims =
      pass_ ? pass_->claims() : std::map<JobId, Pass::Claim>();
  for (const auto& [id, claim] : claims) urgent[id] = Urgency::kRoomIsCleared;
  for (const JobId id : std::exchange(resized_, {}))
    urgent[id] = Urgency::kResized;
  Pass& pass = pass_.emplace(state, mix_, preemption_index_, availability_);

  std::set<Entry> next;
  // Shares that are below their guarantees, but whose next job would go past
  // it.
  std::set<const Use*> about_to_borrow;
  const auto rank_of = [&](const Line& line, const Line::Turn& turn,
                           Urgency urgency) {
    Rank rank = RankOf(state, pass.what_if(), line, turn, urgency);
    rank.has_its_guarantee |=
        about_to_borrow.contains(&state.ShareOf(*line.queue));
    return rank;
  };
  // The line's first job that has not had its turn in this pass, nor has one of
  // its own.
  const auto offer = [&](const Line& line) {
    const auto turn =
        std::ranges::find_if(line.turns, [&](const Line::Turn& turn) {
          return !urgent.contains(turn.second) &&
                 !pass.claims().contains(turn.second);
        });
    if (turn != line.turns.end())
      next.insert({rank_of(line, *turn, Urgency::kUsual), &line});
    return turn != line.turns.end();
  };
  for (const auto& [id, urgency] : urgent) {
    if (const WaitingLines::Ticket* ticket = lines_.Find(id))
      next.insert(
          {rank_of(*ticket->line, ticket->turn, urgency), ticket->line});
  }
  std::set<const Line*> idle;  // An array may yet add to these.
  for (const Line& line : lines_.lines()) {
    if (!offer(line)) idle.insert(&line);
  }

  bool has_lent = false;
  bool is_anyone_owed = false;
  bool overdue_started = false;
  while (!next.empty()) {
    const auto [rank, line] = next.extract(next.begin()).value();
    const Line::Turn turn(rank.level, rank.job);
    // Those before it may have used up its share's guarantee, or raised its
    // owner's use.
    if (const Rank now = rank_of(*line, turn, rank.urgency); now > rank) {
      next.insert({now, line});
      continue;
    }

    WaitingJob waiting_job = line->WaitingJobFor(state, turn);
    waiting_job.overdue = overdue_.jobs.contains(waiting_job.id);
    if (rank.urgency == Urgency::kRoomIsCleared)
      waiting_job.yields_to = claims.at(waiting_job.id).yields_to;
    if (rank.urgency == Urgency::kResized)
      waiting_job.yields_to =
          waiting_job.job->attempts.back().scheduling.yields_to;
    const Pass::Decision decision = pass.Decide(waiting_job);
    const bool borrows = Borrows(state, pass.what_if(), waiting_job);
    if (decision.kind == Pass::Decision::Kind::kStart && borrows &&
        !rank.has_its_guarantee) {
      about_to_borrow.insert(&state.ShareOf(*line->queue));
      next.insert({rank, line});
      continue;
    }
    if (decision.kind == Pass::Decision::Kind::kStart) {
      pass.Start(waiting_job, decision, actions);
      resizer_.NoteStart(state.running.at(waiting_job.id));
      if (waiting_job.overdue) catching_up_->insert(waiting_job.id);
      overdue_started |= waiting_job.overdue;
      has_lent |= borrows;
    } else if (decision.kind == Pass::Decision::Kind::kClear &&
               pass.claims().size() < kMostClaims) {
      pass.Clear(waiting_job, decision, actions);
    } else {
      pass.Wait(waiting_job);
      is_anyone_owed |= IsWithinGuarantee(state, pass.what_if(), waiting_job);
      continue;
    }
    if ((rank.urgency == Urgency::kUsual || idle.erase(line) > 0) &&
        !offer(*line))
      idle.insert(line);
  }
  return overdue_started || (has_lent && is_anyone_owed);
}

Policy::Places DefaultPolicy::NextInLine() {
  Places places;
  if (!pass_ || std::ranges::none_of(lines_.lines(), [](const Line& line) {
        return !line.turns.empty() && !line.spec->demand.inputs.empty();
      }))
    return places;
  for (const auto& [id, claim] : pass_->claims()) {
    for (const Node* node : claim.nodes) places.emplace_back(id, node);
  }
  pass_->MakeReservations();
  for (const Reservation& reservation : pass_->reservations()) {
    for (const Node* node : reservation.nodes)
      places.emplace_back(reservation.holder.id, node);
  }
  return places;
}

Explainer& DefaultPolicy::ExplainerFor(const ClusterState& state) {
  pass_->MakeReservations();
  if (!explainer_)
    explainer_.emplace(state, lines_, overdue_.jobs, growth_, *pass_);
  return *explainer_;
}

}  // namespace muster::scheduler
