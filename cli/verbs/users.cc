#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/render/console.h"
#include "cli/render/json.h"
#include "cli/render/sharing_text.h"
#include "cli/verbs/setting_options.h"
#include "cli/verbs/verbs.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

std::vector<Option> UserOptions(const SettingOptions& settings,
                                v1::User& user) {
  const auto set_admin = [&user](bool admin) {
    return [&user, admin](std::string_view /*value*/) {
      user.set_admin(admin);
      return absl::OkStatus();
    };
  };
  return {
      settings.Other(
          {"account", "NAME",
           "The Unix account that their jobs run as. Default: their name.",
           Into(*user.mutable_account())},
          "account"),
      settings.Other({"queues", "NAME,...",
                      "The queues that they submit to, and whose jobs' logs "
                      "and files they read. Default: default.",
                      [&user](std::string_view names) {
                        for (const std::string_view name :
                             absl::StrSplit(names, ',', absl::SkipEmpty()))
                          user.add_queues(Printable(name));
                        return absl::OkStatus();
                      }},
                     "queues"),
      settings.Other(
          {"admin", "", "They run the cluster, and read and change every job.",
           set_admin(true)},
          "admin"),
      settings.Other({"no-admin", "", "They no longer do.", set_admin(false)},
                     "admin"),
      settings.Number("max-gpus", "The most GPUs that their jobs hold at once.",
                      kMaxGpus),
      settings.Number("max-jobs", "The most jobs of theirs that run at once.",
                      INT32_MAX),
      settings.Number("max-priority",
                      "The highest --priority that they may give.",
                      kMaxPriority)};
}

absl::Status AddWithLimits(const Client& client,
                           const v1::SetUserRequest& request) {
  const v1::User& user = request.user();
  ASSIGN_OR_RETURN(const v1::User added, client.AddUser(user));
  if (user.has_max_gpus() || user.has_max_jobs() || user.has_max_priority())
    RETURN_IF_ERROR(client.SetUser(request).status());
  Note(absl::StrCat("Added ", added.name(),
                    ", whose jobs run as the Unix account ", added.account(),
                    "."));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int> UsersVerb(Invocation& invocation) {
  v1::SetUserRequest request;
  std::optional<absl::Duration> life;
  bool force = false;
  bool json = false;
  const SettingOptions settings(*request.mutable_user(),
                                *request.mutable_update_mask());
  std::vector<Option> options = UserOptions(settings, *request.mutable_user());
  options.insert(
      options.end(),
      {ExpiresOption(life, "How long the invitation is good. Default: 7d."),
       {"force", "",
        "Remove the user even if they have jobs, which are cancelled.",
        Into(force)},
       JsonOption(json)});
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[list] [OPTIONS]", "add NAME [OPTIONS]",
                      "invite NAME [--expires DURATION]", "set NAME [OPTIONS]",
                      "remove NAME [--force]"},
           .summary = "Lists the users, with their use and their limits. `add` "
                      "and `invite` print the line that signs one in, once. "
                      "`set` changes a user; the value `none` takes a limit "
                      "away, and no running job is stopped for a lower one. "
                      "`remove` revokes their tokens.",
           .options = std::move(options),
           .examples = {
               "muster users add alice --queues vision,default",
               "muster users set \"$USER\" --max-gpus 8 --max-priority 10"}}));
  ASSIGN_OR_RETURN(
      const auto order,
      invocation.ActionAndName(arguments, {"add", "invite", "set", "remove"}));
  const auto& [action, name] = order;
  const bool invites = action == "add" || action == "invite";
  if (action != "add" &&
      (action == "set") == request.update_mask().paths().empty())
    return absl::InvalidArgumentError(
        "name a user and a limit or another setting, as in `muster users set "
        "NAME --max-gpus 8`");
  if ((life && !invites) || (force && action != "remove"))
    return absl::InvalidArgumentError(
        "--expires goes with `add` and `invite`, and --force with `remove`");
  if (!action.empty() && name.empty())
    return absl::InvalidArgumentError("the user's name is empty");
  request.mutable_user()->set_name(name);

  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (action == "add") RETURN_IF_ERROR(AddWithLimits(client, request));
  if (invites) {
    ASSIGN_OR_RETURN(const std::string line, client.Invite(name, life));
    Note(absl::StrCat("This line signs ", name,
                      " in, once. Hand it over as you would a password:"));
    return Finish(line);
  }
  if (action == "remove") {
    RETURN_IF_ERROR(client.RemoveUser(name, force));
    Note(absl::StrCat("Removed ", name, ", and revoked their tokens."));
    return EXIT_SUCCESS;
  }
  if (action == "set") {
    ASSIGN_OR_RETURN(const v1::User user, client.SetUser(request));
    return Finish(json ? RenderJson(user) : RenderUsers({&user, 1}));
  }
  ASSIGN_OR_RETURN(const std::vector<v1::User> users, client.ListUsers());
  return Finish(json ? RenderJson(users) : RenderUsers(users));
}

}  // namespace muster::cli
