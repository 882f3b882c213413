#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/doctor/checks.h"
#include "cli/render/console.h"
#include "cli/render/table.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "nlohmann/json.hpp"

namespace muster::cli {
namespace {

constexpr std::array<std::pair<const char*, Colour>, 4> kResults = {
    {{"ok", Colour::kGreen},
     {"skipped", Colour::kNone},
     {"warning", Colour::kYellow},
     {"failed", Colour::kRed}}};

std::string RenderDiagnoses(std::span<const Diagnosis> diagnoses, bool json) {
  Table table = {{"WHERE", "CHECK", "RESULT", "FINDING"}};
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Diagnosis& one : diagnoses) {
    const auto& [result, colour] = kResults[static_cast<size_t>(one.result)];
    table.push_back(
        {one.subject, one.check, Cell(result, colour),
         one.remedy.empty()
             ? one.finding
             : absl::StrCat(one.finding, ". To mend it: ", one.remedy)});
    list.push_back({{"check", one.check},
                    {"subject", one.subject},
                    {"result", result},
                    {"finding", one.finding},
                    {"remedy", one.remedy}});
  }
  return json ? list.dump(2, ' ', false,
                          nlohmann::json::error_handler_t::replace) +
                    "\n"
              : RenderTable(table);
}

absl::StatusOr<std::vector<Diagnosis>> InspectMachines(
    const Client& client, std::span<const v1::Node> nodes) {
  ASSIGN_OR_RETURN(const v1::GetCallerResponse caller, client.GetCaller());
  if (!caller.user().admin())
    return std::vector<Diagnosis>{
        {"machines", "cluster", Diagnosis::Result::kSkipped,
         "only an admin sees drivers, clocks, disks and versions"}};
  const absl::Time asked = absl::Now();
  ASSIGN_OR_RETURN(const v1::InspectResponse inspected, client.Inspect());
  return CheckMachines(inspected, nodes, caller.team(), asked, absl::Now());
}

}  // namespace

absl::StatusOr<int> DoctorVerb(Invocation& invocation) {
  bool without_job = false;
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]"},
           .summary =
               "Checks the nodes, their drivers, trainers, clocks, disks, "
               "versions and accounts, and the certificate. "
               "Then it runs an all-reduce between the nodes that have room, "
               "over NCCL where two GPUs are free. "
               "It says what to mend, and exits with 1 if a check failed.",
           .options = {{"no-all-reduce", "", "Run no job.", Into(without_job)},
                       JsonOption(json)},
           .examples = {"muster doctor"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes, client.ListNodes());
  ASSIGN_OR_RETURN(std::vector<Diagnosis> diagnoses,
                   InspectMachines(client, nodes));
  ASSIGN_OR_RETURN(const std::vector<v1::Pool> pools, client.ListPools());
  std::ranges::move(CheckPools(pools), std::back_inserter(diagnoses));
  if (!nodes.empty() || pools.empty())
    std::ranges::move(CheckNodes(nodes), std::back_inserter(diagnoses));
  std::ranges::stable_sort(diagnoses, {}, &Diagnosis::subject);
  if (!without_job) {
    ASSIGN_OR_RETURN(diagnoses.emplace_back(), CheckAllReduce(client, nodes));
  }
  RETURN_IF_ERROR(Print(RenderDiagnoses(diagnoses, json)));
  return std::ranges::count(diagnoses, Diagnosis::Result::kFailed,
                            &Diagnosis::result) > 0
             ? kExitFailure
             : EXIT_SUCCESS;
}

}  // namespace muster::cli
