#include "cli/render/json.h"
#include "cli/render/sharing_text.h"
#include "cli/verbs/setting_options.h"
#include "cli/verbs/verbs.h"
#include "common/base/job_bounds.h"

namespace muster::cli {

absl::StatusOr<int> UsersVerb(Invocation& invocation) {
  v1::SetUserRequest request;
  bool json = false;
  const SettingOptions settings(*request.mutable_user(),
                                *request.mutable_update_mask());
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]", "set NAME [OPTIONS]"},
           .summary = "Lists the users, with their use and their limits. `set` "
                      "changes the limits; the value `none` takes one away. No "
                      "running job is stopped for a lower limit.",
           .options =
               {settings.Number("max-gpus",
                                "The most GPUs that their jobs hold at once.",
                                kMaxGpus),
                settings.Number("max-jobs",
                                "The most jobs of theirs that run at once.",
                                INT32_MAX),
                settings.Number("max-priority",
                                "The highest --priority that they may give.",
                                kMaxPriority),
                JsonOption(json)},
           .examples = {
               "muster users",
               "muster users set \"$USER\" --max-gpus 8 --max-priority 10"}}));
  ASSIGN_OR_RETURN(const auto order,
                   invocation.ActionAndName(arguments, {"set"}));
  const auto& [action, name] = order;
  if (action.empty() != request.update_mask().paths().empty())
    return absl::InvalidArgumentError(
        "name a user and a limit, as in `muster users set NAME --max-gpus 8`");
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (action == "set") {
    request.mutable_user()->set_name(name);
    ASSIGN_OR_RETURN(const v1::User user, client.SetUser(request));
    return Finish(json ? RenderJson(user) : RenderUsers({&user, 1}));
  }
  ASSIGN_OR_RETURN(const std::vector<v1::User> users, client.ListUsers());
  return Finish(json ? RenderJson(users) : RenderUsers(users));
}

}  // namespace muster::cli
