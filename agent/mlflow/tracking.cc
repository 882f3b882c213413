#include "agent/mlflow/tracking.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "agent/mlflow/places.h"
#include "agent/mlflow/runs.h"
#include "agent/mlflow/search.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/files/digest.h"

namespace muster::agent {
namespace {

using Json = nlohmann::json;

Json ShowExperiment(const std::string& id, const std::string& name) {
  return {{"experiment_id", id},
          {"name", name},
          {"artifact_location", "mlflow-artifacts:/outputs"},
          {"lifecycle_stage", "active"}};
}

absl::StatusOr<Json> GetExperiment(const MlflowRecords& records,
                                   const std::string& id) {
  ASSIGN_OR_RETURN(const Json record, records.Load(id));
  return Json(
      {{"experiment_id", id},
       {"experiment", ShowExperiment(id, record.value("name", "Default"))}});
}

// Every experiment exists, and none decides anything.
absl::StatusOr<Json> NameExperiment(const MlflowRecords& records,
                                    const std::string& name) {
  const std::string id =
      name == "Default" ? "0" : ExperimentIdOf(DigestOf(name));
  RETURN_IF_ERROR(records.Save(id, {{"name", name}, {"experiment", id}}));
  return GetExperiment(records, id);
}

absl::StatusOr<Json> SearchExperiments(const MlflowRecords& records,
                                       const Json& arguments) {
  RETURN_IF_ERROR(NameExperiment(records, "Default").status());
  std::vector<Json> items;
  for (const Json& record : records.AllWith("experiment"))
    items.push_back(
        {{"attributes", ShowExperiment(record["experiment"], record["name"])}});
  ASSIGN_OR_RETURN(const std::vector<size_t> places,
                   Search(items, TextOf(arguments, "filter"), {}));
  Json found = Json::array();
  for (const size_t i : places) found.push_back(items[i]["attributes"]);
  return Json({{"experiments", found}});
}

Json ShowModel(Json model) {
  const Json params = AsKeysAndValues(model.value("params", Json::object()));
  model["tags"] = AsKeysAndValues(model.value("tags", Json::object()));
  model.erase("params");
  model.erase("folder");
  return {{"info", model}, {"data", {{"params", params}}}};
}

// Takes the parameters and tags that the call has.
absl::StatusOr<Json> UpdateModel(const MlflowRecords& records, Json model,
                                 const Json& arguments) {
  for (const char* group : {"params", "tags"}) {
    for (const Json& entry : arguments.value(group, Json::array()))
      model[group][TextOf(entry, "key")] = TextOf(entry, "value");
  }
  RETURN_IF_ERROR(records.Save(TextOf(model, "model_id"), model));
  return Json({{"model", ShowModel(std::move(model))}});
}

absl::StatusOr<Json> CreateModel(const MlflowRecords& records,
                                 const Json& arguments) {
  const std::string id = "m-" + RandomHex(16);
  Json model = {{"model_id", id},
                {"name", arguments.value("name", "model")},
                {"experiment_id", TextOf(arguments, "experiment_id")},
                {"source_run_id", TextOf(arguments, "source_run_id")},
                {"creation_timestamp_ms", absl::ToUnixMillis(absl::Now())},
                {"artifact_uri", ArtifactUriOfModel(id)},
                {"status", "LOGGED_MODEL_READY"}};
  RETURN_IF_ERROR(PlaceModel(records, model));
  return UpdateModel(records, std::move(model), arguments);
}

absl::StatusOr<Json> SearchModels(const MlflowRecords& records,
                                  const Json& arguments) {
  const std::vector<Json> models = records.AllWith("model_id");
  std::vector<Json> items;
  for (const Json& model : models) {
    Json& item =
        items.emplace_back(Json{{"attributes", model},
                                {"params", model.value("params", Json())},
                                {"tags", model.value("tags", Json())}});
    for (const char* alias : {"time", "creation_time", "creation_timestamp"})
      item["attributes"][alias] = model.value("creation_timestamp_ms", Json());
  }
  std::vector<std::string> order;
  for (const Json& key : arguments.value("order_by", Json::array()))
    order.push_back(TextOf(key, "field_name") +
                    (key.value("ascending", true) ? "" : " DESC"));
  const std::string filter = TextOf(arguments, "filter");
  // No answer is better than a wrong one.
  if (absl::StrContains(filter + absl::StrJoin(order, " "), "metrics."))
    return absl::InvalidArgumentError(
        "Muster keeps metrics by run, not by model; use mlflow.search_runs");
  ASSIGN_OR_RETURN(const std::vector<size_t> places,
                   Search(items, filter, order));
  Json reply = {{"models", Json::array()}};
  for (const size_t i : PageOf(places, arguments, reply))
    reply["models"].push_back(ShowModel(models[i]));
  return reply;
}

}  // namespace

absl::StatusOr<Json> Track(const MlflowRecords& records,
                           std::string_view method, std::string_view name,
                           const Json& arguments) {
  if (name == "experiments/get-by-name")
    return NameExperiment(records, TextOf(arguments, "experiment_name"));
  if (name == "experiments/create")
    return NameExperiment(records, TextOf(arguments, "name"));
  if (name == "experiments/get")
    return GetExperiment(records, TextOf(arguments, "experiment_id"));
  if (name == "experiments/search")
    return SearchExperiments(records, arguments);
  if (name == "experiments/set-experiment-tag") return Json::object();
  if (name == "logged-models") return CreateModel(records, arguments);
  if (name == "logged-models/search") return SearchModels(records, arguments);
  if (method == "DELETE" || !absl::ConsumePrefix(&name, "logged-models/"))
    return AnswerForRuns(records, name, arguments);
  const std::string id(name.substr(0, name.find('/')));
  ASSIGN_OR_RETURN(Json model, records.Load(id));
  if (!model.contains("model_id"))
    return absl::NotFoundError(absl::StrCat(
        "this attempt has logged no model ", id,
        "; register it, or pass its job with --input NAME=job:ID"));
  return UpdateModel(records, std::move(model), arguments);
}

}  // namespace muster::agent
