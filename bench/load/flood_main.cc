// bench-flood: the client of `./dev bench scheduler` that is too quick to be
// written in Python.

#include <iostream>

#include "absl/strings/str_format.h"
#include "bench/load/flood.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/options/command_line.h"

namespace muster::bench {
namespace {

absl::Status FloodOnce(const std::vector<std::string>& words) {
  Endpoint endpoint;
  FloodPlan plan;
  double gpus = 0;
  double cpus = 0;
  const CommandLine command_line = {
      .program = "bench-flood",
      .usages = {"OPTIONS"},
      .summary = "Submits `true` many times, and says how long that took.",
      .options = {
          {"address", "HOST:PORT", "The scheduler's.",
           ParsedInto(endpoint.addresses, ParseAddresses)},
          {"token", "TOKEN", "A user's.", Into(endpoint.token)},
          {"jobs", "N", "How many.", Into(plan.jobs, 1, 1'000'000)},
          {"in-flight", "N", "Calls that await their answers at once.",
           Into(plan.in_flight, 1, 1000)},
          {"per-call", "N", "Jobs in each call.", Into(plan.per_call, 1, 100)},
          {"gpus", "N", "Of each job.", ParsedInto(gpus, ParseAmount)},
          {"cpus", "N", "Likewise.", ParsedInto(cpus, ParseAmount)}}};
  ASSIGN_OR_RETURN(const Arguments arguments, Parse(command_line, words));
  if (arguments.wants_help || endpoint.addresses.empty())
    return absl::InvalidArgumentError(Help(command_line));

  v1::JobSpec spec;
  spec.add_command("true");
  spec.set_gpus(gpus);
  spec.set_cpus(cpus);
  ASSIGN_OR_RETURN(const Connection connection, Connection::Create(endpoint));
  const absl::Time start = SteadyNow();
  RETURN_IF_ERROR(Flood(connection, plan, [&] { return spec; }).status());
  std::cout << absl::StrFormat("{\"jobs\": %d, \"seconds\": %.6f}\n", plan.jobs,
                               absl::ToDoubleSeconds(SteadyNow() - start));
  return absl::OkStatus();
}

}  // namespace
}  // namespace muster::bench

int main(int argc, char** argv) {
  const absl::Status status = muster::bench::FloodOnce({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
