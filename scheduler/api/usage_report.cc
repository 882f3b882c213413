#include "scheduler/api/usage_report.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "scheduler/messages/request_messages.h"

namespace muster::scheduler {
namespace {

constexpr size_t kMostUsageRows = 20'000;

using JobUsage = v1::ReportUsageResponse::JobUsage;
using PoolUsage = v1::ReportUsageResponse::PoolUsage;

// Its name, and its end.
std::pair<std::string, absl::Time> PeriodAt(std::string_view length,
                                            absl::Time time) {
  const absl::TimeZone utc = absl::UTCTimeZone();
  if (length.empty()) return {"", absl::InfiniteFuture()};
  absl::CivilDay day = absl::ToCivilDay(time, utc);
  if (length == "month") {
    const absl::CivilMonth month(day);
    return {absl::FormatCivilTime(month), absl::FromCivil(month + 1, utc)};
  }
  if (length == "week") day = absl::PrevWeekday(day + 1, absl::Weekday::monday);
  return {absl::FormatCivilTime(day),
          absl::FromCivil(day + (length == "week" ? 7 : 1), utc)};
}

class UsageSums {
 public:
  UsageSums(std::set<std::string> by, std::string period, absl::Time start,
            absl::Time end)
      : by_(std::move(by)),
        period_(std::move(period)),
        start_(start),
        end_(end) {}

  absl::Status Add(const Job& job) {
    for (const Attempt& attempt : job.attempts) {
      for (const Task& task : attempt.tasks) {
        Spread(attempt.place_time, task.release_time,
               [&](const std::string& period, double hours) {
                 AddTask(job, task, period, hours);
               });
      }
    }
    return CheckSize();
  }

  void Add(const PoolMachine& machine) {
    Spread(machine.start_time, machine.end_time,
           [&](const std::string& period, double hours) {
             PoolUsage& row = pools_[{period, machine.pool}];
             row.set_node_hours(row.node_hours() + hours);
             row.set_cost(row.cost() + (hours * machine.price));
             AddIdle(row, hours * machine.gpus, hours * machine.price);
           });
  }

  absl::Status CheckSize() const {
    if (jobs_.size() + pools_.size() <= kMostUsageRows) return absl::OkStatus();
    return absl::OutOfRangeError(
        absl::StrCat("the report would have more than ", kMostUsageRows,
                     " rows; ask for a shorter time, or by fewer things"));
  }

  v1::ReportUsageResponse Finish() && {
    v1::ReportUsageResponse response;
    for (auto& [key, row] : jobs_) {
      JobUsage& out = *response.add_jobs() = std::move(row.sums);
      out.set_period(key[0]);
      out.set_user(key[1]);
      out.set_queue(key[2]);
      out.set_experiment(key[3]);
    }
    for (auto& [key, row] : pools_) {
      if (row.node_hours() == 0) continue;  // Machines were not asked for.
      row.set_period(key.first);
      row.set_pool(key.second);
      // A job without GPUs pays beside those that have them all.
      row.set_idle_cost(std::max(row.idle_cost(), 0.0));
      row.set_idle_gpu_hours(std::max(row.idle_gpu_hours(), 0.0));
      *response.add_pools() = std::move(row);
    }
    return response;
  }

 private:
  struct JobRow {
    JobUsage sums;
    JobId last = {};
  };

  static void AddIdle(PoolUsage& row, double gpu_hours, double cost) {
    row.set_idle_gpu_hours(row.idle_gpu_hours() + gpu_hours);
    row.set_idle_cost(row.idle_cost() + cost);
  }

  void AddTask(const Job& job, const Task& task, const std::string& period,
               double hours) {
    JobRow& row = jobs_[{
        period, by_.contains("user") ? job.owner : "",
        by_.contains("queue") ? job.spec->queue : "",
        by_.contains("experiment") ? job.spec->message.experiment() : ""}];
    JobUsage& sums = row.sums;
    if (std::exchange(row.last, job.id) != job.id)
      sums.set_jobs(sums.jobs() + 1);
    const double gpu_hours =
        hours * FromThousandths(task.allocation.Milligpus());
    sums.set_gpu_hours(sums.gpu_hours() + gpu_hours);
    sums.set_cpu_hours(sums.cpu_hours() +
                       (hours * FromThousandths(task.allocation.millicpus)));
    sums.set_cost(sums.cost() + (hours * task.price));
    if (!task.pool.empty())
      AddIdle(pools_[{period, task.pool}], -gpu_hours, -hours * task.price);
  }

  // Over the periods, as far as it is within the report's time.
  void Spread(
      absl::Time from, std::optional<absl::Time> until,
      absl::FunctionRef<void(const std::string&, double hours)> add) const {
    const absl::Time to = std::min(until.value_or(end_), end_);
    for (from = std::max(from, start_); from < to;) {
      const auto [name, period_end] = PeriodAt(period_, from);
      add(name, absl::ToDoubleHours(std::min(to, period_end) - from));
      from = period_end;
    }
  }

  const std::set<std::string> by_;
  const std::string period_;
  const absl::Time start_;
  const absl::Time end_;
  std::map<std::array<std::string, 4>, JobRow> jobs_;
  std::map<std::pair<std::string, std::string>, PoolUsage> pools_;
};

}  // namespace

absl::StatusOr<v1::ReportUsageResponse> ReportUsage(
    Store& store, Catalog& catalog, const v1::ReportUsageRequest& request,
    absl::Time now) {
  std::string period;
  for (const std::string& word : request.by()) {
    if (word == "user" || word == "queue" || word == "experiment") continue;
    if ((word != "day" && word != "week" && word != "month") || !period.empty())
      return absl::InvalidArgumentError(absl::StrCat(
          "by: cannot add '", Printable(word.substr(0, 80)),
          "'; take any of user, queue and experiment, and one of day, week "
          "and month"));
    period = word;
  }
  const absl::Time start = FromMessage(request.start_time());
  const absl::Time end =
      request.has_end_time() ? FromMessage(request.end_time()) : now;
  if (request.has_end_time() && end < start)
    return absl::InvalidArgumentError(
        "the report's end is before its start; swap them");

  UsageSums sums({request.by().begin(), request.by().end()}, period, start,
                 std::min(end, now));
  RETURN_IF_ERROR(ForEachJob(store,
                             {.experiment = request.experiment(),
                              .limit = 1000,
                              .queue = request.queue(),
                              .owner = request.user(),
                              .ended_after = start},
                             JobId{},
                             [&](const Job& job) { return sums.Add(job); }));
  if (request.user().empty() && request.queue().empty() &&
      request.experiment().empty())
    RETURN_IF_ERROR(catalog.ForEachPoolMachine(
        start, [&](const PoolMachine& machine) { sums.Add(machine); }));
  RETURN_IF_ERROR(sums.CheckSize());
  return std::move(sums).Finish();
}

}  // namespace muster::scheduler
