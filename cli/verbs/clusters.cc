#include "absl/strings/str_cat.h"
#include "cli/client/settings.h"
#include "cli/render/console.h"
#include "cli/render/table.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"
#include "nlohmann/json.hpp"

namespace muster::cli {

absl::StatusOr<int> ClustersVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.ParseLocal(
          {.usages = {"[list] [OPTIONS]", "use NAME", "remove NAME"},
           .summary = "Lists the clusters that `muster up` and `muster login` "
                      "have saved. `use` makes one the current one, "
                      "and --cluster chooses one for a single command. "
                      "`remove` forgets one here; its token stays good until "
                      "`muster tokens revoke`.",
           .options = {JsonOption(json)},
           .examples = {"muster clusters use lab",
                        "muster jobs --cluster local"}}));
  ASSIGN_OR_RETURN(const auto order,
                   invocation.ActionAndName(arguments, {"use", "remove"}));
  const auto& [action, name] = order;
  if (action == "remove") {
    RETURN_IF_ERROR(ForgetCluster(name));
    return EXIT_SUCCESS;
  }
  if (action == "use") {
    ASSIGN_OR_RETURN(const Settings chosen, ReadCluster(name));
    RETURN_IF_ERROR(KeepCurrentCluster(Note));
    RETURN_IF_ERROR(WriteSettings(chosen));
    Note(absl::StrCat("Commands now go to ", chosen.address, "."));
    return EXIT_SUCCESS;
  }
  ASSIGN_OR_RETURN(const std::optional<Settings> current, ReadSettings());
  ASSIGN_OR_RETURN(const std::vector<Settings> clusters, ListClusters());
  Table table = {{"NAME", "ADDRESS", "CURRENT"}};
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Settings& cluster : clusters) {
    const bool is_current = current && current->name == cluster.name;
    table.push_back({cluster.name, cluster.address, is_current ? "yes" : ""});
    list.push_back({{"name", cluster.name},
                    {"address", cluster.address},
                    {"current", is_current}});
  }
  if (json) return Finish(list.dump(2) + "\n");
  if (clusters.empty())
    Note("No cluster is saved yet; `muster up` and `muster login` add one.");
  return Finish(clusters.empty() ? "" : RenderTable(table));
}

}  // namespace muster::cli
