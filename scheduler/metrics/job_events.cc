#include "scheduler/metrics/job_events.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/events/param_json.h"

namespace muster::scheduler {
namespace {

// The most that a reader keeps of blocks, so that it need not load them twice.
constexpr int64_t kMostKeptPoints = 2'000'000;

EventSource SourceOf(const EventBlock::Source& source, int first_rank) {
  return {source.has_rank() ? source.rank() : first_rank, source.run(),
          static_cast<EventOrigin>(source.origin())};
}

absl::Status VisitBlock(const EventBlock& block, int first_rank,
                        JobEvents::SeriesVisitor visit) {
  for (const EventBlock::Source& said : block.sources()) {
    const EventSource source = SourceOf(said, first_rank);
    for (const EventBlock::Series& series : said.series())
      RETURN_IF_ERROR(visit(source, series));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobEvents> JobEvents::Read(const LogStore& logs,
                                          const Job& job) {
  JobEvents events(logs, job);
  if (!job.attempts.empty())
    RETURN_IF_ERROR(logs.Restore(job.id, LogKind::kMetrics));
  int64_t points = 0;
  for (const Attempt& attempt : job.attempts) {
    auto& kept = events.attempts_.emplace_back().blocks;
    kept.emplace();
    RETURN_IF_ERROR(events.ForEachBlockOf(
        attempt, [&](const Task& task, EventBlock& block) {
          events.Index(attempt, task, block);
          for (const EventBlock::Source& source : block.sources()) {
            for (const EventBlock::Series& series : source.series())
              points += series.steps_size();
          }
          if (points > kMostKeptPoints) kept.reset();
          // The rest of the block is for the reader of the next.
          if (kept)
            kept->emplace_back(task.first_rank, EventBlock())
                .second.mutable_sources()
                ->Swap(block.mutable_sources());
          return absl::OkStatus();
        }));
    if (!attempt.end_time) continue;
    for (Run& run : events.runs_) {
      if (run.status == "RUNNING") run.status = "KILLED";
    }
  }
  if (events.warning_count_ > kMaxWarnings)
    events.warnings_.push_back(absl::StrCat(
        events.warning_count_ - kMaxWarnings, " more lines were skipped"));
  return events;
}

absl::Status JobEvents::ForEachBlockOf(
    const Attempt& attempt,
    absl::FunctionRef<absl::Status(const Task&, EventBlock&)> visit) const {
  for (int rank = 0; rank < std::ssize(attempt.tasks); ++rank) {
    const Task& task = attempt.tasks[rank];
    RETURN_IF_ERROR(ForEachBlock(
        logs_->EventsLog({job_->id, attempt.number, rank}), task.IsFinished(),
        [&](EventBlock& block) { return visit(task, block); }));
  }
  return absl::OkStatus();
}

void JobEvents::Index(const Attempt& attempt, const Task& task,
                      const EventBlock& block) {
  warning_count_ += block.warning_count();
  for (const std::string& warning : block.warnings()) {
    if (warnings_.size() < kMaxWarnings)
      warnings_.push_back(absl::StrCat("the events file on ",
                                       task.allocation.node, ": ", warning));
  }
  AttemptEvents& index = attempts_.back();
  for (const EventBlock::Source& said : block.sources()) {
    const EventSource source = SourceOf(said, task.first_rank);
    if (!source.run.empty()) Describe(attempt, source, said);
    for (const auto& [name, value] : said.params())
      index.params[name][source] = value;
    for (const EventBlock::Series& series : said.series()) {
      int64_t& lowest = index.metrics[series.name()]
                            .try_emplace(source, INT64_MAX)
                            .first->second;
      if (attempts_.size() == 1) continue;  // It replaces nothing.
      for (const int64_t step : series.steps()) {
        if (step != kNoStep) lowest = std::min(lowest, step);
      }
    }
  }
}

void JobEvents::Describe(const Attempt& attempt, const EventSource& source,
                         const EventBlock::Source& said) {
  const auto [place, is_new] =
      places_of_runs_.try_emplace(source.run, runs_.size());
  if (is_new)
    runs_.push_back({.id = source.run,
                     .status = "RUNNING",
                     .attempt = attempt.number,
                     .rank = source.rank});
  Run& run = runs_[place->second];
  for (const auto& [key, field] : {std::pair("name", &run.name),
                                   {"parent", &run.parent},
                                   {"status", &run.status},
                                   {"folder", &run.folder}}) {
    if (said.about().contains(key)) *field = said.about().at(key);
  }
}

absl::Status JobEvents::ForEachSeries(size_t attempt,
                                      SeriesVisitor visit) const {
  const auto& kept = attempts_[attempt].blocks;
  if (!kept)
    return ForEachBlockOf(job_->attempts[attempt],
                          [&](const Task& task, const EventBlock& block) {
                            return VisitBlock(block, task.first_rank, visit);
                          });
  for (const auto& [first_rank, block] : *kept)
    RETURN_IF_ERROR(VisitBlock(block, first_rank, visit));
  return absl::OkStatus();
}

std::vector<EventSource> JobEvents::PrimarySourcesAmong(
    std::vector<EventSource> sources) const {
  std::erase_if(sources, [&](const EventSource& source) {
    return !source.run.empty() &&
           !runs_[places_of_runs_.at(source.run)].parent.empty();
  });
  if (sources.empty()) return sources;
  const auto precedence = [](const EventSource& source) {
    return std::pair(source.origin, !source.run.empty());
  };
  const auto first = precedence(std::ranges::min(sources, {}, precedence));
  std::erase_if(sources, [&](const EventSource& source) {
    return precedence(source) != first;
  });
  const auto has_failed = [&](const EventSource& source) {
    return !source.run.empty() &&
           runs_[places_of_runs_.at(source.run)].status == "FAILED";
  };
  if (!std::ranges::all_of(sources, has_failed))
    std::erase_if(sources, has_failed);
  return sources;
}

Params JobEvents::ParamsOfJob() const {
  Params params;
  for (const auto& [name, value] : job_->spec->message.params())
    params[name] = ParamAsJson(value);
  for (const AttemptEvents& attempt : attempts_) {
    for (const auto& [name, values] : attempt.params) {
      const auto all = std::views::keys(values);
      const std::vector<EventSource> primary_sources =
          PrimarySourcesAmong({all.begin(), all.end()});
      if (primary_sources.empty()) continue;
      const std::string& first = values.at(primary_sources.front());
      if (std::ranges::all_of(primary_sources, [&](const EventSource& other) {
            return other.rank != primary_sources.front().rank ||
                   values.at(other) == first;
          }))
        params[name] = first;
    }
  }
  return params;
}

std::map<std::string, Params> JobEvents::ParamsOfRuns() const {
  std::map<std::string, Params> params;
  for (const AttemptEvents& attempt : attempts_) {
    for (const auto& [name, values] : attempt.params) {
      for (const auto& [source, value] : std::views::reverse(values))
        params[source.run][name] = value;
    }
  }
  return params;
}

}  // namespace muster::scheduler
