#include "scheduler/metrics/job_metrics.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "scheduler/metrics/event_blocks.h"
#include "scheduler/metrics/job_events.h"

namespace muster::scheduler {
namespace {

// Numbers the points that have no step, and drops those from the cutoff on. The
// result lasts until the next call.
class StepCounter {
 public:
  Points Settle(const EventBlock::Series& series, int64_t cutoff,
                int64_t& next_step) {
    steps_.resize(series.steps_size());
    values_.resize(steps_.size());
    const int64_t* steps = series.steps().data();
    const double* values = series.values().data();
    size_t kept = 0;
    int64_t next = next_step;
    for (size_t i = 0; i < steps_.size(); ++i) {
      const int64_t step = steps[i] == kNoStep ? next : steps[i];
      if (step >= cutoff) continue;
      next = step + 1;
      steps_[kept] = step;
      values_[kept++] = values[i];
    }
    next_step = next;
    return {series.name(), {steps_.data(), kept}, {values_.data(), kept}};
  }

 private:
  std::vector<int64_t> steps_;
  std::vector<double> values_;
};

// One source's points of a curve that has several.
struct Share {
  int64_t next_step = 0;
  std::vector<std::pair<int64_t, double>> points;
};

struct Curve {
  // By attempt.
  std::map<size_t, std::vector<EventSource>> sources;
  std::map<size_t, int64_t> lowest_steps;

  int64_t next_step = 0;
  // Of the attempt that is being read.
  int64_t cutoff = INT64_MAX;
  bool is_mean = false;
  std::map<EventSource, Share> shares;
};

// Makes curves of what the sources have reported.
class CurveReader {
 public:
  CurveReader(const JobEvents& events, const WantedCurves& wanted,
              PointsVisitor visit)
      : events_(events),
        wanted_(wanted),
        visit_(visit),
        routes_(events.attempts()) {}

  absl::Status Run() {
    for (size_t attempt = 0; attempt < events_.attempts(); ++attempt) {
      for (const auto& [name, reporters] : events_.MetricsOf(attempt))
        Plan(attempt, name, reporters);
    }
    for (size_t attempt = 0; attempt < events_.attempts(); ++attempt) {
      if (!routes_[attempt].empty()) RETURN_IF_ERROR(Read(attempt));
    }
    return absl::OkStatus();
  }

 private:
  using Curves = std::map<std::pair<std::string, std::string>, Curve>;
  using Of = WantedCurves::Of;

  void Plan(size_t attempt, const std::string& name,
            const JobEvents::Reporters& reporters) {
    const auto add = [&](const EventSource& source, const std::string& run,
                         const std::string& shown) {
      if (!wanted_.names.empty() && !wanted_.names.contains(shown)) return;
      const auto curve = curves_.try_emplace({run, shown}).first;
      curve->second.sources[attempt].push_back(source);
      int64_t& lowest =
          curve->second.lowest_steps.try_emplace(attempt, INT64_MAX)
              .first->second;
      lowest = std::min(lowest, reporters.at(source));
      routes_[attempt][name][source].push_back(curve);
    };
    const auto all = std::views::keys(reporters);
    if (wanted_.of == Of::kOneRun || wanted_.of == Of::kEveryRun) {
      for (const EventSource& source : all) {
        if (wanted_.of == Of::kOneRun ? source.run == wanted_.run
                                      : !source.run.empty())
          add(source, source.run, name);
      }
      return;
    }
    const std::vector<EventSource> primary_sources =
        events_.PrimarySourcesAmong({all.begin(), all.end()});
    for (const EventSource& source : primary_sources) {
      add(source, "", name);
      if (wanted_.of == Of::kJobAndRanks &&
          primary_sources.front().rank != primary_sources.back().rank)
        add(source, "", absl::StrCat(name, "/rank-", source.rank));
    }
  }

  absl::Status Read(size_t attempt) {
    for (auto& [key, curve] : curves_) {
      if (!curve.sources.contains(attempt)) continue;
      curve.is_mean = curve.sources[attempt].size() > 1;
      curve.cutoff = INT64_MAX;
      for (auto later = curve.lowest_steps.upper_bound(attempt);
           later != curve.lowest_steps.end(); ++later)
        curve.cutoff = std::min(curve.cutoff, later->second);
    }
    RETURN_IF_ERROR(events_.ForEachSeries(
        attempt,
        [&](const EventSource& source, const EventBlock::Series& series) {
          // A job that runs may have reported more since it was indexed.
          const auto by_source = routes_[attempt].find(series.name());
          if (by_source == routes_[attempt].end()) return absl::OkStatus();
          for (const auto curve : by_source->second[source])
            RETURN_IF_ERROR(Add(*curve, source, series));
          return absl::OkStatus();
        }));
    for (Curves::value_type& curve : curves_) RETURN_IF_ERROR(SendMean(curve));
    return absl::OkStatus();
  }

  absl::Status Add(Curves::value_type& entry, const EventSource& source,
                   const EventBlock::Series& series) {
    auto& [key, curve] = entry;
    if (!curve.is_mean) {
      const Points points =
          counter_.Settle(series, curve.cutoff, curve.next_step);
      return points.steps.empty()
                 ? absl::OkStatus()
                 : visit_({key.second, points.steps, points.values, key.first});
    }
    Share& share =
        curve.shares.try_emplace(source, Share{curve.next_step}).first->second;
    const Points points =
        counter_.Settle(series, curve.cutoff, share.next_step);
    for (size_t i = 0; i < points.steps.size(); ++i)
      share.points.emplace_back(points.steps[i], points.values[i]);
    return absl::OkStatus();
  }

  absl::Status SendMean(Curves::value_type& entry) {
    auto& [key, curve] = entry;
    std::vector<std::pair<int64_t, double>> all;
    std::vector<std::pair<int64_t, double>> lasts;  // Of each source.
    std::set<int> ranks;
    const auto by_step = &std::pair<int64_t, double>::first;
    const size_t count = curve.shares.size();
    for (auto& [source, share] : std::exchange(curve.shares, {})) {
      ranks.insert(source.rank);
      // Of a step that one source repeats, its last value counts.
      std::ranges::reverse(share.points);
      std::ranges::stable_sort(share.points, {}, by_step);
      std::ranges::unique_copy(share.points, std::back_inserter(all), {},
                               by_step);
      if (!share.points.empty()) lasts.push_back(all.back());
    }
    if (all.empty()) return absl::OkStatus();
    std::ranges::stable_sort(all, {}, by_step);
    std::ranges::stable_sort(lasts, {}, by_step);
    std::vector<int64_t> steps;
    std::vector<double> means;
    // A source that has ended, as a fold that stops early does, keeps its say.
    auto ended = lasts.begin();
    double sum_of_ended = 0;
    for (auto first = all.begin(), last = first; first != all.end();
         first = last) {
      for (; ended->first < first->first; ++ended)
        sum_of_ended += ended->second;
      double sum = sum_of_ended;
      for (; last != all.end() && last->first == first->first; ++last)
        sum += last->second;
      steps.push_back(first->first);
      means.push_back(
          sum / static_cast<double>((last - first) + (ended - lasts.begin())));
    }
    curve.next_step = steps.back() + 1;
    return visit_({key.second, steps, means, key.first,
                   Count(static_cast<int64_t>(count),
                         ranks.size() == count ? "rank" : "run")});
  }

  const JobEvents& events_;
  const WantedCurves& wanted_;
  const PointsVisitor visit_;
  Curves curves_;  // By their run and their name.
  // By attempt, metric and source: the curves that its points go to.
  std::vector<absl::flat_hash_map<
      std::string, std::map<EventSource, std::vector<Curves::iterator>>>>
      routes_;
  StepCounter counter_;
};

}  // namespace

absl::Status ForEachPoint(const JobEvents& events, const WantedCurves& wanted,
                          PointsVisitor visit) {
  return CurveReader(events, wanted, visit).Run();
}

absl::Status ForEachReading(const LogStore& logs, TaskId task,
                            PointsVisitor visit) {
  RETURN_IF_ERROR(logs.Restore(task.job, LogKind::kMetrics));
  StepCounter counter;
  return ForEachBlock(
      logs.UsageLog(task), /*complete=*/false, [&](const EventBlock& block) {
        for (const EventBlock::Source& source : block.sources()) {
          for (const EventBlock::Series& series : source.series()) {
            int64_t next_step = 0;
            RETURN_IF_ERROR(
                visit(counter.Settle(series, INT64_MAX, next_step)));
          }
        }
        return absl::OkStatus();
      });
}

void Summary::Add(const Points& more) {
  for (const double value : more.values) {
    min = std::fmin(min, value);
    max = std::fmax(max, value);
    if (!std::isfinite(value)) continue;
    finite_min = std::fmin(finite_min, value);
    finite_max = std::fmax(finite_max, value);
  }
  last = more.values.back();
  last_step = more.steps.back();
  points += std::ssize(more.values);
}

absl::StatusOr<std::map<std::string, Summary>> SummarizeJob(
    const JobEvents& events, MetricNames names) {
  std::map<std::string, Summary> summaries;
  RETURN_IF_ERROR(
      ForEachPoint(events, {std::move(names)}, [&](const Points& points) {
        summaries[std::string(points.name)].Add(points);
        return absl::OkStatus();
      }));
  return summaries;
}

}  // namespace muster::scheduler
