#include "cli/render/cost_text.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/render/table.h"
#include "common/base/csv.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

using JobUsage = v1::ReportUsageResponse::JobUsage;
using PoolUsage = v1::ReportUsageResponse::PoolUsage;

std::string CountMachines(const v1::Pool& pool) {
  using Machine = v1::PoolMachine;
  std::string text = absl::StrCat(pool.nodes());
  for (const auto& [state, word] :
       {std::pair(Machine::STATE_STARTING, "starting"),
        {Machine::STATE_DRAINING, "draining"},
        {Machine::STATE_DELETING, "being deleted"}}) {
    if (const auto count =
            std::ranges::count(pool.machines(), state, &Machine::state))
      absl::StrAppend(&text, ", ", count, " ", word);
  }
  return text;
}

std::string DescribeTypicalNode(const v1::Pool& pool) {
  const v1::Node& node = pool.typical_node();
  std::vector<std::string> parts = {
      Count(node.gpus_size(), pool.fake_gpus() > 0 ? "fake GPU" : "GPU")};
  if (pool.fake_gpus() == 0 && !node.gpus().empty() &&
      !node.gpus(0).model().empty())
    absl::StrAppend(parts.data(), " (", node.gpus(0).model(), ")");
  if (node.cpus() > 0)
    parts.push_back(FormatCpus(static_cast<int64_t>(node.cpus() * 1000)));
  if (node.memory_bytes() > 0) parts.push_back(FormatSize(node.memory_bytes()));
  return absl::StrJoin(parts, ", ");
}

const std::string& KeyOf(const JobUsage& row, std::string_view word) {
  if (word == "user") return row.user();
  if (word == "queue") return row.queue();
  return word == "experiment" ? row.experiment() : row.period();
}

// With two decimals, or as many as show that it is not nothing.
std::string FormatMoney(double amount) {
  return absl::StrFormat("%.*f", amount > 0 && amount < 0.01 ? 4 : 2, amount);
}

std::string RenderJobUsage(const v1::ReportUsageRequest& request,
                           const v1::ReportUsageResponse& usage) {
  JobUsage total;
  for (const JobUsage& row : usage.jobs()) {
    total.set_gpu_hours(total.gpu_hours() + row.gpu_hours());
    total.set_cpu_hours(total.cpu_hours() + row.cpu_hours());
    total.set_cost(total.cost() + row.cost());
  }
  Table table(1);
  for (const std::string& word : request.by())
    table[0].emplace_back(absl::AsciiStrToUpper(word));
  table[0].insert(table[0].end(), {"JOBS", "GPU HOURS", "CPU HOURS", "COST"});
  const auto add_sums = [&](const JobUsage& row, const std::string& jobs) {
    table.back().insert(table.back().end(), {jobs, FormatMoney(row.gpu_hours()),
                                             FormatMoney(row.cpu_hours()),
                                             FormatMoney(row.cost())});
  };
  for (const JobUsage& row : usage.jobs()) {
    table.emplace_back();
    for (const std::string& word : request.by())
      table.back().emplace_back(KeyOf(row, word).empty() ? "-"
                                                         : KeyOf(row, word));
    add_sums(row, absl::StrCat(row.jobs()));
  }
  if (usage.jobs_size() > 1) {
    table.emplace_back(request.by_size(), "").front() = "total";
    add_sums(total, "");  // A job may be in several periods.
  }
  if (total.cost() == 0 && usage.pools().empty()) {
    for (std::vector<Cell>& row : table) row.pop_back();
  }
  return RenderTable(table);
}

std::string RenderPoolUsage(const v1::ReportUsageResponse& usage) {
  Table table = {
      {"PERIOD", "POOL", "NODE HOURS", "PAID", "IDLE GPU HOURS", "PAID IDLE"}};
  for (const PoolUsage& row : usage.pools())
    table.push_back({row.period(), row.pool(), FormatMoney(row.node_hours()),
                     FormatMoney(row.cost()), FormatMoney(row.idle_gpu_hours()),
                     FormatMoney(row.idle_cost())});
  if (usage.pools(0).period().empty()) {
    for (std::vector<Cell>& row : table) row.erase(row.begin());
  }
  return RenderTable(table);
}

}  // namespace

std::string QuoteCost(const v1::Job& job) {
  const v1::Cost& cost = job.cost();
  if (cost.hourly() == 0) return "";
  const char* element = job.spec().has_sweep() ? "trial" : "element";
  const std::string hourly = absl::StrCat(
      job.has_elements() ? absl::StrCat("Each ", element, " of job ") : "Job ",
      job.id(), " costs ", FormatMoney(cost.hourly()), " an hour");
  if (!cost.has_at_most()) return hourly + "; --time-limit would bound that.";
  return absl::StrCat(hourly, ", and ",
                      job.has_elements() ? "all of them " : "", "at most ",
                      FormatMoney(cost.at_most()), " within the time limit",
                      job.spec().retries() > 0 ? ", with every retry." : ".");
}

std::string DescribeCost(const v1::Job& job) {
  if (!job.has_cost()) return "";
  const v1::Cost& cost = job.cost();
  if (job.has_end_time()) return FormatMoney(cost.spent());
  return absl::StrCat(
      FormatMoney(cost.hourly()), " an hour", job.has_elements() ? " each" : "",
      cost.spent() > 0 ? ", " + FormatMoney(cost.spent()) + " so far" : "",
      cost.has_at_most() ? ", at most " + FormatMoney(cost.at_most()) : "");
}

std::string RenderPools(std::span<const v1::Pool> pools) {
  Table table = {
      {"NAME", "PROVIDER", "NODES", "MIN", "MAX", "EACH", "IDLE", "PRICE"}};
  std::string errors;
  for (const v1::Pool& pool : pools) {
    table.push_back({pool.name() + (pool.removing() ? " (being removed)" : ""),
                     pool.scripts().empty() ? pool.provider() : pool.scripts(),
                     CountMachines(pool), absl::StrCat(pool.min_nodes()),
                     absl::StrCat(pool.max_nodes()), DescribeTypicalNode(pool),
                     TypedDuration(FromMessage(pool.idle())),
                     pool.price() > 0 ? FormatMoney(pool.price()) : "-"});
    if (!pool.error().empty())
      absl::StrAppend(&errors, "\nThe last failure of ", pool.name(), ": ",
                      Printable(pool.error()), "\n");
  }
  return RenderTable(table) + errors;
}

std::string RenderUsage(const v1::ReportUsageRequest& request,
                        const v1::ReportUsageResponse& usage) {
  return absl::StrCat(
      usage.jobs().empty() ? "" : RenderJobUsage(request, usage),
      usage.jobs().empty() || usage.pools().empty() ? "" : "\n",
      usage.pools().empty() ? "" : RenderPoolUsage(usage));
}

std::string RenderUsageAsCsv(const v1::ReportUsageResponse& usage) {
  std::string text =
      "kind,period,user,queue,experiment,pool,jobs,gpu_hours,cpu_hours,cost\n";
  for (const JobUsage& row : usage.jobs())
    absl::StrAppendFormat(
        &text, "jobs,%s,%s,%s,%s,,%d,%.6f,%.6f,%.6f\n", row.period(),
        CsvCell(row.user()), CsvCell(row.queue()), CsvCell(row.experiment()),
        row.jobs(), row.gpu_hours(), row.cpu_hours(), row.cost());
  for (const PoolUsage& row : usage.pools())
    absl::StrAppendFormat(&text, "idle,%s,,,,%s,,%.6f,,%.6f\n", row.period(),
                          CsvCell(row.pool()), row.idle_gpu_hours(),
                          row.idle_cost());
  return text;
}

}  // namespace muster::cli
