#include "scheduler/policy/timeline.h"

#include <algorithm>
#include <tuple>

namespace muster::scheduler {
namespace {

struct Opening {
  auto Order() const { return std::tie(wait, place); }

  Timeline::Wait wait;
  size_t place = 0;  // In the list of nodes.
  Resources resources;
};

template <typename Track, typename Amount>
void BookOn(Track& track, const Amount& amount, absl::Duration start,
            absl::Duration end) {
  const auto is_after = [](absl::Duration time) {
    return [time](const auto& ending) { return ending.first > time; };
  };
  const auto later = std::ranges::find_if(track.endings, is_after(start));
  for (auto ending = track.endings.begin(); ending != later; ++ending)
    track.free += ending->second;
  track.endings.erase(track.endings.begin(), later);
  track.from = start;
  track.free -= amount;
  track.endings.insert(std::ranges::find_if(track.endings, is_after(end)),
                       {end, amount});
}

}  // namespace

absl::Duration LatestEnd(const ClusterState& state, const Portion& portion) {
  const Running& running = *portion.running;
  const JobSpec& spec = *running.job->spec;
  const Attempt& attempt = running.attempt();
  const absl::Duration now = state.now.steady;
  // The limit runs from the start of its processes.
  const absl::Duration start =
      attempt.start_time
          ? running.since + std::max(*attempt.start_time - attempt.place_time,
                                     absl::ZeroDuration())
          : now;
  const absl::Duration end =
      std::max(now, std::min(start, now) + MaxRunTime(spec));
  return IsGivenUp(portion) ? std::min(end, now + spec.grace) : end;
}

std::optional<Timeline::Booking> Timeline::Earliest(
    const Demand& demand, std::span<const Node* const> nodes) {
  std::vector<int> most_gpus;
  if (HasFlexibleNodeCount(demand)) {
    for (const Node* node : nodes)
      most_gpus.push_back(MostGpus(demand, *node, node->usable));
  }
  std::optional<Booking> earliest;
  for (const std::vector<int>& counts : Splits(demand, std::move(most_gpus))) {
    std::optional<Booking> booking = EarliestFor(demand, counts, nodes);
    if (booking && (!earliest || booking->start < earliest->start))
      earliest = std::move(booking);
  }
  return earliest;
}

std::optional<Timeline::Wait> Timeline::WaitOn(const Node& node,
                                               const Demand& demand, int gpus) {
  Resources resources;
  return WaitOn(node, demand, gpus, resources);
}

std::optional<Timeline::Wait> Timeline::WaitOn(const Node& node,
                                               const Demand& demand, int gpus,
                                               Resources& resources) {
  const Track<Resources>& track = TrackOf(node);
  Wait wait = {.until = track.from};
  resources = track.free;
  for (auto next = track.endings.begin(); !Fits(demand, gpus, node, resources);
       ++next) {
    if (next == track.endings.end()) return std::nullopt;
    if (next->first == absl::InfiniteDuration() &&
        ++wait.jobs_without_limit == 1)
      wait.missing_milligpus =
          (gpus * demand.gpu_share) - resources.Milligpus();
    wait.until = std::max(wait.until, next->first);
    resources += next->second;
  }
  return wait;
}

std::optional<Timeline::Booking> Timeline::EarliestFor(
    const Demand& demand, const std::vector<int>& counts,
    std::span<const Node* const> nodes) {
  std::vector<Opening> chosen;
  std::vector<bool> taken(nodes.size());
  for (size_t rank = 0; rank < counts.size(); rank = chosen.size()) {
    const auto wanted = std::ranges::count(counts, counts[rank]);
    std::vector<Opening> availability;
    for (size_t place = 0; place < nodes.size(); ++place) {
      if (taken[place]) continue;
      Resources resources;
      if (const std::optional<Wait> wait =
              WaitOn(*nodes[place], demand, counts[rank], resources))
        availability.push_back({*wait, place, std::move(resources)});
    }
    if (std::ssize(availability) < wanted) return std::nullopt;
    std::ranges::partial_sort(availability, availability.begin() + wanted, {},
                              &Opening::Order);
    for (Opening& opening : std::span(availability).first(wanted)) {
      taken[opening.place] = true;
      chosen.push_back(std::move(opening));
    }
  }

  Booking booking = {
      .start = std::ranges::max(chosen, {}, &Opening::wait).wait.until};
  for (size_t rank = 0; rank < chosen.size(); ++rank) {
    const Node& node = *nodes[chosen[rank].place];
    const Track<Resources>& track = TrackOf(node);
    Resources resources = chosen[rank].resources;
    Resources spared = track.free;
    if (booking.start == absl::InfiniteDuration()) {
      // Nobody knows which job ends first, so it keeps the GPUs that are free.
      (spared = resources) -= track.free;
    } else {
      resources = track.free;
      for (const auto& [time, freed] : track.endings) {
        if (time <= booking.start) resources += freed;
      }
    }
    const Resources part =
        LeastPartSparing(demand, counts[rank], node, resources, spared);
    booking.placements.push_back({&node, part});
    booking.spare.push_back(resources -= part);
  }
  return booking;
}

absl::Duration Timeline::Earliest(const Limit& limit) {
  const Track<int64_t>& track = TrackOf(limit);
  absl::Duration time = track.from;
  int64_t free = track.free;
  for (auto next = track.endings.begin(); free < limit.need; ++next) {
    if (next == track.endings.end()) return absl::InfiniteDuration();
    time = std::max(time, next->first);
    free += next->second;
  }
  return time;
}

void Timeline::Book(const Booking& booking, const Limits& limits,
                    absl::Duration start, absl::Duration end) {
  for (const auto& [node, part] : booking.placements)
    BookOn(TrackOf(*node), part, start, end);
  for (const Limit& limit : limits)
    BookOn(TrackOf(limit), limit.need, start, end);
}

Timeline::Track<Resources>& Timeline::TrackOf(const Node& node) {
  const auto [entry, is_new] = nodes_.try_emplace(&node);
  Track<Resources>& track = entry->second;
  if (!is_new) return track;
  track = {state_.now.steady, what_if_.FreeOn(node)};
  track.endings.reserve(node.running_tasks.size());
  for (const auto& [portion, resources] : node.running_tasks) {
    if (!what_if_.IsReleased(portion))
      track.endings.emplace_back(end_of_(portion), resources);
  }
  std::ranges::stable_sort(track.endings, {}, [](const auto& ending) {
    return std::pair(ending.first, -ending.second.Milligpus());
  });
  return track;
}

Timeline::Track<int64_t>& Timeline::TrackOf(const Limit& limit) {
  const auto [entry, is_new] = limits_.try_emplace({limit.kind, limit.account});
  Track<int64_t>& track = entry->second;
  if (!is_new) return track;
  track = {state_.now.steady, limit.cap - limit.WillBeUsed(what_if_)};
  for (const auto& [id, running] : state_.running) {
    for (const Portion portion : {Portion{&running}, {&running, true}}) {
      const int64_t held = limit.HeldBy(state_, portion);
      if (held > 0 && (limit.CountsJobs() || !what_if_.IsReleased(portion)))
        track.endings.emplace_back(end_of_(portion), held);
    }
  }
  std::ranges::sort(track.endings);
  return track;
}

}  // namespace muster::scheduler
