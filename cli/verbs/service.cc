#include "cli/team/service.h"

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/render/table.h"
#include "cli/verbs/verbs.h"
#include "common/base/status.h"
#include "nlohmann/json.hpp"

namespace muster::cli {
namespace {

std::string DescribeServices(const std::vector<Service>& services, bool json) {
  Table table = {{"NAME", "STATE", "SETTINGS"}};
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Service& service : services) {
    const bool running = service.IsRunning();
    table.push_back({service.name(), running ? "running" : "stopped",
                     service.ConfigFile().native()});
    list.push_back({{"name", service.name()},
                    {"running", running},
                    {"settings", service.ConfigFile()}});
  }
  return json ? list.dump(2, ' ', false,
                          nlohmann::json::error_handler_t::replace) +
                    "\n"
              : RenderTable(table);
}

}  // namespace

absl::StatusOr<int> ServiceVerb(Invocation& invocation) {
  bool json = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.ParseLocal(
          {.usages = {"[OPTIONS]", "start|stop|restart [scheduler|agent]"},
           .summary = "Shows, starts or stops the daemons that `muster init` "
                      "and `muster join` set up on this machine. "
                      "Jobs run on meanwhile. After an upgrade, or a change of "
                      "their settings, restart them.",
           .options = {JsonOption(json)},
           .examples = {"sudo muster service restart",
                        "sudo muster service stop agent"}}));
  RETURN_IF_ERROR(invocation.AtMost(2, arguments));
  std::vector<std::string> words = arguments.operands;
  words.resize(2);
  const std::string& action = words[0];
  const std::string& name = words[1];
  if ((!action.empty() && action != "start" && action != "stop" &&
       action != "restart") ||
      (!name.empty() && name != "scheduler" && name != "agent"))
    return absl::InvalidArgumentError(
        "say start, stop or restart, and perhaps scheduler or agent");

  std::vector<Service> services = {Service::Scheduler(), Service::Agent()};
  const Path folder = services.front().settings_directory();
  std::erase_if(services, [&](const Service& service) {
    return !service.IsSetUp() || (!name.empty() && service.name() != name);
  });
  if (services.empty())
    return absl::FailedPreconditionError(absl::StrCat(
        folder.native(), " has the settings of no ",
        name.empty() ? "daemon" : name,
        "; run this as whoever ran `muster init` or `muster join` here. "
        "A cluster from `muster up` is restarted with `muster down` and "
        "`muster up`"));
  if (action.empty()) return Finish(DescribeServices(services, json));
  for (Service& service : services) {
    if (action == "restart") RETURN_IF_ERROR(service.CheckConfig());
    if (action != "start") RETURN_IF_ERROR(service.Stop());
    if (action != "stop") RETURN_IF_ERROR(service.Start());
    Note(absl::StrCat("The ", service.name(),
                      action == "stop" ? " is stopped." : " runs."));
  }
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
