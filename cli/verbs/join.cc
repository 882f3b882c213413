#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "cli/render/console.h"
#include "cli/team/invitation.h"
#include "cli/team/service.h"
#include "cli/verbs/verbs.h"
#include "common/base/account.h"
#include "common/base/labels.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::cli {
namespace {

// Each goes into the agent's settings under its own name.
std::vector<Option> AgentOptions(Service::Config& config) {
  const auto keep = [&](const char* flag, auto check) {
    return [&config, flag, check](std::string_view value) {
      RETURN_IF_ERROR(check(value));
      config[flag] = value;
      return absl::OkStatus();
    };
  };
  const auto any = [](std::string_view /*value*/) { return absl::OkStatus(); };
  return {
      {"name", "NAME", "The node's name. Default: the host name.",
       keep("name", CheckPlainName)},
      {"address", "HOST",
       "Where ranks on other nodes reach this one. Default: its address on the "
       "way to the scheduler.",
       keep("address", any)},
      {"interface", "NAME",
       "The network interface for ranks' traffic, NCCL's too.",
       keep("interface", any)},
      {"label", "KEY=VALUE", "Tag the node; repeat it for more.",
       [&config](std::string_view label) {
         std::string& labels = config["label"];
         absl::StrAppend(&labels, labels.empty() ? "" : ",", label);
         Labels parsed;
         return AddLabel(label, parsed);
       }},
      {"cpus", "C", "CPUs to offer. Default: all.",
       keep("cpus",
            [](std::string_view text) { return ParseAmount(text).status(); })},
      {"gpu-tolerance", "SIZE",
       "Give a GPU out although programs outside Muster use up to this much of "
       "its memory. Default: 0, beside a desktop's.",
       keep("gpu-tolerance",
            [](std::string_view text) { return ParseSize(text).status(); })},
      {"fake-gpus", "K",
       "Offer K made-up GPUs instead of the real ones, for trying things out.",
       keep("fake-gpus", [](std::string_view text) {
         return ParseInteger(text, 0, 1024).status();
       })}};
}

absl::Status StoreCredentials(const Service& agent,
                              const Invitation& invitation,
                              Service::Config& config) {
  const Path token = agent.settings_directory() / "agent.token";
  v1::AcceptInvitationRequest request;
  request.set_node(config["name"]);
  const absl::StatusOr<v1::AcceptInvitationResponse> accepted =
      invitation.Accept(request);
  ASSIGN_OR_RETURN(Service::Config before, agent.ReadConfig());
  // A machine that joins again, with other flags perhaps, has its token.
  if (!absl::IsAlreadyExists(accepted.status()) ||
      before["name"] != config["name"]) {
    RETURN_IF_ERROR(accepted.status());
    RETURN_IF_ERROR(ReplaceFile(token, accepted->secret() + "\n",
                                Durability::kSurvivesPowerCut));
  }
  config["token-file"] = token;
  config.erase("ca-file");
  if (invitation.authority.empty()) return absl::OkStatus();
  const Path authority = agent.settings_directory() / "ca.pem";
  config["ca-file"] = authority;
  RETURN_IF_ERROR(ReplaceFile(authority, invitation.authority,
                              Durability::kSurvivesPowerCut));
  chmod(authority.c_str(), 0644);  // Jobs get it too.
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int> JoinVerb(Invocation& invocation) {
  Service::Config config;
  Path ca_file;
  std::vector<Option> options = AgentOptions(config);
  options.push_back(AuthorityOption(ca_file));
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.ParseLocal(
          {.usages = {"ADDRESS INVITATION [OPTIONS]"},
           .summary = "Makes this machine a node of a team's cluster: it gets "
                      "a token of its own, and starts the agent. "
                      "Run it as root, so that each job runs as its owner. "
                      "`muster nodes invite` prints the line to use.",
           .options = std::move(options),
           .examples = {"sudo muster join head.example.org:7411 INVITATION "
                        "--interface ib0"}}));
  ASSIGN_OR_RETURN(const Invitation invitation,
                   Invitation::Open(arguments, ca_file));

  Service agent = Service::Agent();
  ASSIGN_OR_RETURN(Service::Config before, agent.ReadConfig());
  config.merge(before);
  config.emplace("name", HostName());
  config["scheduler"] = FormatAddresses(invitation.addresses);
  config["state-dir"] = agent.directory();
  RETURN_IF_ERROR(agent.Prepare());
  RETURN_IF_ERROR(StoreCredentials(agent, invitation, config));
  RETURN_IF_ERROR(agent.WriteConfig(config));
  RETURN_IF_ERROR(agent.Stop());
  RETURN_IF_ERROR(At(agent.ConfigFile().native(), agent.Start()));

  Note(absl::StrCat("Joined ", config["scheduler"], " as ", config["name"],
                    ". The agent's settings are in ",
                    agent.ConfigFile().native(), "."));
  Note(agent.DescribeKeeping());
  Note(geteuid() == 0
           ? "Each job runs as its owner's Unix account, which must exist on "
             "this machine."
           : absl::StrCat(
                 "The agent is not root, so all jobs here share the account ",
                 CurrentAccount().name,
                 ": each can read and change that account's files, other jobs' "
                 "files and secrets, and the node's token. "
                 "To keep users apart, join as root."));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
