#include "agent/mlflow/registry.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "agent/mlflow/places.h"
#include "agent/mlflow/search.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/task_secrets.h"
#include "common/base/account.h"
#include "common/base/file.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/digest.h"
#include "common/files/local_tree.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

using Json = nlohmann::json;

std::string KeyOfVersion(std::string_view name, std::string_view number) {
  return absl::StrCat("version ", number, " ", name);
}

// As LocateArtifact takes it.
absl::StatusOr<std::string> AddressOfSource(const Json& arguments) {
  const std::string given = TextOf(arguments, "source");
  std::string_view source = given;
  if (const std::string model = TextOf(arguments, "model_id"); !model.empty())
    return "models/" + model;
  if (absl::ConsumePrefix(&source, "mlflow-artifacts:/"))
    return std::string(source);
  if (absl::ConsumePrefix(&source, "runs:/"))
    return absl::StrCat("runs/", source);
  if (absl::ConsumePrefix(&source, "models:/"))
    return absl::StrCat("models/", source);
  return absl::InvalidArgumentError(
      absl::StrCat("'", Printable(given.substr(0, 200)),
                   "' is not a model of this job; log it first, and register "
                   "its model_uri"));
}

absl::StatusOr<LocalTree> ReadModel(const Path& folder) {
  std::vector<LocalFile> files;
  const std::vector<absl::Status> errors =
      WalkTree(folder, [&](const LocalFile& file) {
        if (!file.IsSpecial()) files.push_back(file);
        return Walk::kContinue;
      });
  if (!errors.empty() || files.empty())
    return absl::InvalidArgumentError(
        "the model has no files there; log it first, and register its "
        "model_uri");
  return HashTree(std::move(files));
}

}  // namespace

wire::TaskId ModelRegistry::Task() const {
  std::vector<int64_t> numbers;
  const std::string name = records_.task().directory.root().filename();
  for (const std::string_view part : absl::StrSplit(name, '.'))
    std::ignore = absl::SimpleAtoi(part, &numbers.emplace_back());
  numbers.resize(3);
  wire::TaskId id;
  id.set_job(numbers[0]);
  id.set_attempt(static_cast<int>(numbers[1]));
  id.set_node_rank(static_cast<int>(numbers[2]));
  return id;
}

absl::StatusOr<Json> ModelRegistry::Remember(std::string_view key,
                                             const Json& facts) {
  const std::string id = "registry-" + DigestOf(key);
  const absl::MutexLock lock(lock_);
  ASSIGN_OR_RETURN(Json known, records_.Load(id));
  if (facts.empty()) return known;
  known.update(facts, /*merge_objects=*/true);
  RETURN_IF_ERROR(records_.Save(id, known));
  return known;
}

absl::StatusOr<std::string> ModelRegistry::FindManifest(
    const MlflowRecords& records, std::string_view digest) {
  ASSIGN_OR_RETURN(const Json known,
                   records.Load("registry-" + DigestOf(digest)));
  if (!IsDigest(digest) || known.empty())
    return absl::NotFoundError("there is no such version of a model");
  return std::string(digest);
}

absl::StatusOr<Json> ModelRegistry::Show(const std::string& name,
                                         const api::Dataset& version) {
  const std::string number = absl::StrCat(version.version());
  RETURN_IF_ERROR(Remember(version.digest(), {{"readable", true}}).status());
  ASSIGN_OR_RETURN(Json shown, Remember(KeyOfVersion(name, number), {}));
  const int64_t time = version.add_time().seconds() * 1000;
  shown["tags"]["muster.dataset"] = absl::StrCat(version.name(), "@", number);
  shown["tags"]["muster.job"] = absl::StrCat(version.job());
  shown.update({{"name", name},
                {"version", number},
                {"creation_timestamp", time},
                {"last_updated_timestamp", time},
                {"current_stage", shown.value("current_stage", "None")},
                {"source", "mlflow-artifacts:/registry/" + version.digest()},
                {"status", "READY"},
                {"tags", AsKeysAndValues(shown["tags"])}});
  return shown;
}

absl::StatusOr<Json> ModelRegistry::Versions(const std::string& name) {
  wire::FindModelRequest request;
  *request.mutable_task() = Task();
  request.set_name(name);
  ASSIGN_OR_RETURN(const wire::FindModelResponse found,
                   transfer_client_.FindModel(request));
  Json versions = Json::array();
  for (const api::Dataset& version : found.versions()) {
    ASSIGN_OR_RETURN(versions.emplace_back(), Show(name, version));
  }
  return versions;
}

absl::StatusOr<Json> ModelRegistry::FindVersion(const std::string& name,
                                                const std::string& number) {
  ASSIGN_OR_RETURN(const Json versions, Versions(name));
  for (const Json& version : versions) {
    if (version["version"] == number)
      return Json(
          {{"model_version", version}, {"artifact_uri", version["source"]}});
  }
  return absl::NotFoundError(absl::StrCat(
      "the model '", Printable(name), "' has no version '", Printable(number),
      "' that you can read; `muster data list` lists the registered models"));
}

absl::StatusOr<Json> ModelRegistry::Register(const Json& arguments) {
  ASSIGN_OR_RETURN(const std::string address, AddressOfSource(arguments));
  ASSIGN_OR_RETURN(const std::string path,
                   LocateArtifact(records_, address, /*for_writing=*/false));
  const TaskDirectory& directory = records_.task().directory;
  wire::RegisterModelRequest request;
  *request.mutable_task() = Task();
  request.set_name(TextOf(arguments, "name"));
  ASSIGN_OR_RETURN(const SecretFinder secrets, SecretsOfStarted(directory));
  {
    const ActingAs owner(directory.owner());
    ASSIGN_OR_RETURN(const LocalTree tree, ReadModel(directory.Work() / path));
    request.set_holds_secret(
        std::ranges::any_of(tree.sources, [&](const LocalTree::Source& source) {
          return secrets.MayBeInFile(source.path);
        }));
    RETURN_IF_ERROR(transfer_client_.Upload(tree, request.task().job()));
    request.set_digest(tree.digest);
  }
  ASSIGN_OR_RETURN(const api::Dataset version,
                   transfer_client_.RegisterModel(request));
  Json facts = {{"run_id", TextOf(arguments, "run_id")},
                {"description", TextOf(arguments, "description")}};
  for (const Json& tag : arguments.value("tags", Json::array()))
    facts["tags"][TextOf(tag, "key")] = TextOf(tag, "value");
  RETURN_IF_ERROR(
      Remember(KeyOfVersion(request.name(), absl::StrCat(version.version())),
               facts)
          .status());
  ASSIGN_OR_RETURN(Json shown, Show(request.name(), version));
  return Json({{"model_version", std::move(shown)}});
}

absl::StatusOr<Json> ModelRegistry::Latest(const Json& arguments) {
  const std::string name = TextOf(arguments, "name");
  ASSIGN_OR_RETURN(const Json versions, Versions(name));
  if (versions.empty()) return FindVersion(name, "latest");
  const std::string wanted =
      absl::AsciiStrToLower(arguments.value("stages", Json()).dump());
  std::map<std::string, Json> by_stage;
  for (const Json& version : versions) {
    const std::string stage =
        absl::AsciiStrToLower(TextOf(version, "current_stage"));
    if (!arguments.contains("stages") || absl::StrContains(wanted, stage))
      by_stage[stage] = version;
  }
  Json latest = Json::array();
  for (const auto& [stage, version] : by_stage) latest.push_back(version);
  return Json(
      {{"model_versions", latest},
       {"registered_model", {{"name", name}, {"latest_versions", latest}}}});
}

absl::StatusOr<Json> ModelRegistry::SearchVersions(const Json& arguments) {
  const std::string filter = TextOf(arguments, "filter");
  // The client adds a condition of its own, about prompts.
  const std::vector<std::string> parts =
      absl::StrSplit(filter, absl::ByAnyChar("'\""));
  if (parts.size() < 3 || absl::StrReplaceAll(parts[0], {{" ", ""}}) != "name=")
    return absl::InvalidArgumentError(
        "begin the filter with name='MODEL'; `muster data list` lists the "
        "models");
  ASSIGN_OR_RETURN(const Json versions, Versions(parts[1]));
  std::vector<Json> items;
  for (const Json& version : versions) {
    Json& item = items.emplace_back(Json{{"attributes", version}});
    item["attributes"]["time"] = item["attributes"]["version_number"] =
        std::stoi(TextOf(version, "version"));
    item["tags"]["mlflow.prompt.is_prompt"] = "false";
    for (const Json& tag : version["tags"])
      item["tags"][TextOf(tag, "key")] = tag["value"];
  }
  std::vector<std::string> order;
  if (arguments.contains("order_by"))
    order.push_back(TextOf(arguments, "order_by"));
  ASSIGN_OR_RETURN(const std::vector<size_t> places,
                   Search(items, filter, order));
  Json found = Json::array();
  for (const size_t i : places) found.push_back(versions[i]);
  return Json({{"model_versions", found}});
}

absl::StatusOr<Json> ModelRegistry::Answer(std::string_view method,
                                           std::string_view name,
                                           const Json& arguments) {
  const std::string model = TextOf(arguments, "name");
  std::string number = TextOf(arguments, "version");
  if (name == "registered-models/create" ||
      name == "registered-models/update" || name == "registered-models/set-tag")
    return Json({{"registered_model", {{"name", model}}}});
  if (name == "registered-models/get" ||
      name == "registered-models/get-latest-versions")
    return Latest(arguments);
  if (name == "model-versions/create") return Register(arguments);
  if (name == "model-versions/search") return SearchVersions(arguments);
  if (name == "registered-models/alias" && method != "DELETE") {
    ASSIGN_OR_RETURN(
        const Json alias,
        Remember(absl::StrCat("alias ", TextOf(arguments, "alias"), " ", model),
                 method == "POST" ? Json({{"version", number}}) : Json()));
    if (alias.empty())
      return absl::NotFoundError(
          "an alias lasts only as long as the job that set it; name a version, "
          "as in models:/NAME/2 or models:/NAME/latest");
    return FindVersion(model, TextOf(alias, "version"));
  }
  Json facts;
  if (name == "model-versions/set-tag") {
    facts["tags"][TextOf(arguments, "key")] = TextOf(arguments, "value");
  } else if (name == "model-versions/update") {
    facts["description"] = TextOf(arguments, "description");
  } else if (name == "model-versions/transition-stage") {
    facts["current_stage"] = TextOf(arguments, "stage");
  } else if (name != "model-versions/get" &&
             name != "model-versions/get-download-uri") {
    return absl::UnimplementedError(name);
  }
  RETURN_IF_ERROR(Remember(KeyOfVersion(model, number), facts).status());
  return FindVersion(model, number);
}

}  // namespace muster::agent
