#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "cli/import/azure_compute.h"
#include "cli/render/cost_text.h"
#include "cli/render/json.h"
#include "cli/verbs/setting_options.h"
#include "cli/verbs/verbs.h"
#include "common/base/job_bounds.h"
#include "common/base/units.h"
#include "google/protobuf/util/field_mask_util.h"

namespace muster::cli {
namespace {

using TextMap = google::protobuf::Map<std::string, std::string>;

OptionSetter IntoEntryOf(TextMap& entries, bool is_setting) {
  return [&entries, is_setting](std::string_view text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string_view::npos || !IsUtf8(text))
      return absl::InvalidArgumentError(
          "write KEY=VALUE, or KEY= to take one away");
    std::string key(text.substr(0, equals));
    if (is_setting)
      key = absl::StrReplaceAll(absl::AsciiStrToLower(key), {{"-", "_"}});
    entries[key] = text.substr(equals + 1);
    return absl::OkStatus();
  };
}

// A bare name is of scripts that come with Muster, unless it is a folder here.
absl::StatusOr<std::string> ParseScripts(std::string_view text) {
  return Printable(absl::StrContains(text, '/') || Exists(Path(text) / "create")
                       ? Absolute(text).native()
                       : text);
}

std::vector<Option> PoolOptions(const SettingOptions& settings,
                                v1::Pool& pool) {
  const auto text = [&](const char* name, const char* value, std::string help,
                        const char* field, std::string* into) {
    return settings.Other({name, value, std::move(help),
                           [into](std::string_view given) {
                             *into = Printable(given);
                             return absl::OkStatus();
                           }},
                          field);
  };
  return {
      text("provider", "KIND",
           "`local` starts agents on the scheduler's machine, for trying "
           "things out. `command` runs --scripts.",
           "provider", pool.mutable_provider()),
      settings.Other(
          {"scripts", "DIR",
           "A folder on the scheduler's machine with the programs create, list "
           "and delete; or `azure`.",
           Then(ParseScripts,
                [&](const std::string& path) { pool.set_scripts(path); })},
          "scripts"),
      settings.Other({"setting", "KEY=VALUE",
                      "For the scripts, as $MUSTER_SETTING_KEY; repeat it for "
                      "more.",
                      IntoEntryOf(*pool.mutable_settings(), true)},
                     "settings"),
      settings.Number("max-nodes", "The most machines at a time.", kMaxNodes),
      settings.Number("min-nodes", "Kept even when idle. Default: 0.",
                      kMaxNodes),
      settings.Duration(
          "idle", "Delete a node that has had no job this long. Default: 2m."),
      settings.Duration("boot-timeout",
                        "Delete a machine that has not joined after this long, "
                        "and try again. Default: 15m."),
      settings.Other(
          {"price", "P", "Of a node for an hour, in any one currency.",
           Then(ParseAmount, [&](double price) { pool.set_price(price); })},
          "price"),
      settings.Number("gpus", "Of each node.", kMaxGpus),
      settings.Number("fake-gpus", "Made-up ones instead.", kMaxGpus),
      text("gpu-model", "NAME", "Their model, for jobs that ask for one.",
           "gpu_model", pool.mutable_gpu_model()),
      settings.Other(
          {"gpu-memory", "SIZE", "The memory of each.",
           Then(ParseSize,
                [&](int64_t bytes) { pool.set_gpu_memory_bytes(bytes); })},
          "gpu_memory_bytes"),
      settings.Other(
          {"cpus", "C", "Of each node. Default: as the first one reports.",
           Then(ParseAmount, [&](double cpus) { pool.set_cpus(cpus); })},
          "cpus"),
      settings.Other(
          {"memory", "SIZE", "Likewise.",
           Then(ParseSize,
                [&](int64_t bytes) { pool.set_memory_bytes(bytes); })},
          "memory_bytes"),
      settings.Other({"label", "KEY=VALUE",
                      "Tag its nodes, beside pool=NAME; repeat it for more.",
                      IntoEntryOf(*pool.mutable_labels(), false)},
                     "labels")};
}

// The flags override the file.
absl::StatusOr<v1::Pool> PoolOfFile(const Path& file,
                                    const v1::UpdatePoolRequest& flags) {
  ASSIGN_OR_RETURN(const std::string text, ReadDocumentText(file));
  ASSIGN_OR_RETURN(const Field root, ParseDocument(file, text));
  ASSIGN_OR_RETURN(AzureCompute compute, ReadAzureCompute(root));
  v1::Pool& pool = compute.pool;
  if (flags.pool().provider() != "local") pool.set_scripts("azure");
  // This machine has none of the size's resources.
  if (flags.pool().provider() == "local" || flags.pool().fake_gpus() > 0) {
    pool.set_fake_gpus(pool.gpus());
    for (const char* name :
         {"gpus", "gpu_model", "gpu_memory_bytes", "cpus", "memory_bytes"})
      pool.GetReflection()->ClearField(
          &pool, v1::Pool::descriptor()->FindFieldByName(name));
  }
  google::protobuf::util::FieldMaskUtil::MergeOptions options;
  options.set_replace_message_fields(true);
  if (!flags.update_mask().paths().empty())
    google::protobuf::util::FieldMaskUtil::MergeMessageTo(
        flags.pool(), flags.update_mask(), options, &pool);
  if (compute.lacks_gpus && pool.gpus() + pool.fake_gpus() == 0)
    return root["size"].Error(
        "Muster does not know how many GPUs that size has; give --gpus");
  if (!compute.unread_keys.empty())
    Note(absl::StrCat("Left out of ", file.native(), ": ",
                      ListSome(compute.unread_keys, 20), "."));
  return pool;
}

absl::StatusOr<v1::Pool> PoolToCreate(const std::string& word,
                                      const v1::UpdatePoolRequest& flags) {
  const std::string ending =
      absl::AsciiStrToLower(Path(word).extension().native());
  if (ending == ".yml" || ending == ".yaml" || absl::StrContains(word, '/'))
    return PoolOfFile(word, flags);
  if (std::ranges::count(flags.update_mask().paths(), "max_nodes") == 0)
    return absl::InvalidArgumentError(
        "--max-nodes is missing; say how far the pool may grow");
  return flags.pool();
}

// Waits, unless jobs or a failure are in the way.
absl::Status RemovePool(const Client& client, const std::string& name,
                        bool force) {
  RETURN_IF_ERROR(client.DeletePool(name, force));
  for (;; absl::SleepFor(absl::Milliseconds(100))) {
    const absl::StatusOr<v1::Pool> pool = client.GetPool(name);
    if (absl::IsNotFound(pool.status())) break;
    RETURN_IF_ERROR(pool.status());
    if (!pool->error().empty())
      return absl::UnavailableError(absl::StrCat(
          "the pool ", name,
          " is not gone, since its provider says: ", pool->error(),
          "; the scheduler keeps trying, and --force forgets the machines"));
    if (std::ranges::count(pool->machines(), v1::PoolMachine::STATE_DRAINING,
                           &v1::PoolMachine::state) > 0) {
      Note(absl::StrCat("The pool ", name,
                        " goes once the jobs on its nodes have ended."));
      return absl::OkStatus();
    }
  }
  Note(absl::StrCat("Removed the pool ", name,
                    force ? ". Any machines of it are yours to delete." : "."));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int> PoolsVerb(Invocation& invocation) {
  v1::UpdatePoolRequest request;
  bool force = false;
  bool json = false;
  const SettingOptions settings(*request.mutable_pool(),
                                *request.mutable_update_mask());
  std::vector<Option> options = PoolOptions(settings, *request.mutable_pool());
  options.push_back({"force", "",
                     "With `remove`: forget its machines without deleting "
                     "them, and requeue their jobs.",
                     Into(force)});
  options.push_back(JsonOption(json));
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[OPTIONS]", "create NAME|FILE [OPTIONS]",
                      "set NAME [OPTIONS]", "remove NAME [--force]"},
           .summary = "Lists the pools, which start nodes for jobs that wait "
                      "and delete those that are idle. FILE is an Azure ML "
                      "compute cluster. `set` also ends a pause after a "
                      "failure.",
           .options = std::move(options),
           .examples = {"muster pools create gpu --provider local --max-nodes "
                        "4 --fake-gpus 2 --price 3",
                        "muster pools create rack --scripts /etc/muster/rack "
                        "--max-nodes 8 --gpus 4",
                        "muster pools set gpu --max-nodes 8"}}));
  ASSIGN_OR_RETURN(
      const auto order,
      invocation.ActionAndName(arguments, {"create", "set", "remove"}));
  const auto& [action, name] = order;
  const bool takes_settings = action == "create" || action == "set";
  if (!takes_settings && !request.update_mask().paths().empty())
    return absl::InvalidArgumentError(
        "settings go with `muster pools create NAME` or `set NAME`");
  if (force && action != "remove")
    return absl::InvalidArgumentError(
        "--force goes with `muster pools remove NAME`");
  request.mutable_pool()->set_name(name);
  v1::Pool pool;
  if (action == "create") {
    ASSIGN_OR_RETURN(pool, PoolToCreate(name, request));
  }

  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (action == "remove") {
    RETURN_IF_ERROR(RemovePool(client, name, force));
    return EXIT_SUCCESS;
  }
  if (takes_settings) {
    ASSIGN_OR_RETURN(pool, action == "create" ? client.CreatePool(pool)
                                              : client.UpdatePool(request));
    return Finish(json ? RenderJson(pool) : RenderPools({&pool, 1}));
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Pool> pools, client.ListPools());
  if (json) return Finish(RenderJson(pools));
  if (pools.empty())
    Note("The cluster has no pools; `muster pools create` makes one.");
  return Finish(pools.empty() ? "" : RenderPools(pools));
}

}  // namespace muster::cli
