#include "agent/mlflow/tracking.h"

#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/events/event.h"
#include "common/events/param_json.h"
#include "common/files/digest.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

using Json = nlohmann::json;

constexpr char kArtifactUri[] = "mlflow-artifacts:/outputs";
// A run's id begins with its experiment's, so that a later attempt can resume
// it.
constexpr size_t kExperimentDigits = 12;

std::string Text(const Json& object, const char* key) {
  return object.value(key, "");
}

const Json& ListIn(const Json& object, const char* key) {
  static const Json* const kNone = new Json(Json::array());
  return object.contains(key) ? object.at(key) : *kNone;
}

Json AsKeysAndValues(const Json& object) {
  Json list = Json::array();
  for (const auto& item : object.items())
    list.push_back({{"key", item.key()}, {"value", item.value()}});
  return list;
}

Json AsJsonNumber(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "NaN";
  return value > 0 ? "Infinity" : "-Infinity";
}

std::string ExperimentIdOf(std::string_view hex) {
  uint64_t number = 0;
  return absl::StrCat(
      absl::SimpleHexAtoi(hex.substr(0, kExperimentDigits), &number) ? number
                                                                     : 0);
}

// One call. Malformed arguments throw.
class Call {
 public:
  Call(const TrackedTask& task, const Json& arguments)
      : task_(task), arguments_(arguments) {}

  // Every experiment exists, and none decides anything.
  absl::StatusOr<Json> NameExperiment(const char* key) const {
    const std::string name = Text(arguments_, key);
    const std::string id =
        name == "Default" ? "0" : ExperimentIdOf(DigestOf(name));
    RETURN_IF_ERROR(Save(id, {{"name", name}}));
    return GetExperiment(id);
  }

  absl::StatusOr<Json> GetExperiment(const std::string& id) const {
    ASSIGN_OR_RETURN(const Json record, Load(id));
    return Json({{"experiment_id", id},
                 {"experiment",
                  {{"experiment_id", id},
                   {"name", record.value("name", "Default")},
                   {"artifact_location", kArtifactUri},
                   {"lifecycle_stage", "active"}}}});
  }

  absl::StatusOr<Json> CreateRun() {
    uint64_t experiment = 0;
    if (!absl::SimpleAtoi(arguments_.value("experiment_id", "0"), &experiment))
      experiment = 0;
    RETURN_IF_ERROR(
        OpenRun(absl::StrFormat("%012x%s", experiment, RandomHex(10))));
    RETURN_IF_ERROR(
        Record(Json::array(), Json::array(), ListIn(arguments_, "tags")));
    RETURN_IF_ERROR(UpdateInfo());
    return ShowRun();
  }

  absl::Status OpenRun(const std::string& id) {
    run_id_ = id;
    ASSIGN_OR_RETURN(run_, Load(id));
    if (run_.contains("info")) return absl::OkStatus();
    run_ = {{"info",
             {{"run_id", id},
              {"run_uuid", id},
              {"run_name", "run"},
              {"experiment_id", ExperimentIdOf(id)},
              {"status", "RUNNING"},
              {"lifecycle_stage", "active"},
              {"artifact_uri", kArtifactUri}}},
            {"metrics", Json::object()},
            {"params", Json::object()},
            {"tags", Json::object()}};
    return absl::OkStatus();
  }

  // The rest are for a run that is open.

  absl::Status UpdateInfo() {
    for (const char* key :
         {"run_name", "status", "user_id", "start_time", "end_time"}) {
      if (arguments_.contains(key) && arguments_.at(key).is_primitive())
        run_["info"][key] = arguments_.at(key);
    }
    return Save(run_id_, run_);
  }

  Json ShowRun() const {
    Json metrics = Json::array();
    for (const Json& metric : run_.at("metrics")) metrics.push_back(metric);
    return {{"run_info", run_.at("info")},
            {"run",
             {{"info", run_.at("info")},
              {"data",
               {{"metrics", metrics},
                {"params", AsKeysAndValues(run_.at("params"))},
                {"tags", AsKeysAndValues(run_.at("tags"))}}}}}};
  }

  // Each argument is a list, or a range of objects.
  template <typename List>
  absl::Status Record(const List& metrics, const List& params,
                      const List& tags) {
    std::string lines;
    const auto add_param = [&](const std::string& name,
                               const std::string& value) {
      absl::StrAppend(&lines, R"({"params": {)", Json(name).dump(), ": ",
                      ParamAsJson(value), "}}\n");
    };
    for (const Json& metric : metrics) AddMetric(metric, lines);
    for (const Json& param : params) {
      run_["params"][Text(param, "key")] = Text(param, "value");
      add_param(Text(param, "key"), Text(param, "value"));
    }
    for (const Json& tag : tags) {
      run_["tags"][Text(tag, "key")] = Text(tag, "value");
      if (!Text(tag, "key").starts_with("mlflow."))
        add_param("tag." + Text(tag, "key"), Text(tag, "value"));
    }
    const Path events = task_.directory.Events();
    ASSIGN_OR_RETURN(
        const UniqueFd file,
        Open(events, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK));
    RETURN_IF_ERROR(WriteAll(file.get(), lines, events));
    return Save(run_id_, run_);
  }

  absl::StatusOr<Json> MetricHistory() const {
    const std::string key = Text(arguments_, "metric_key");
    RETURN_IF_ERROR(OpenRegularFile(task_.directory.Events()).status());
    std::ifstream events(task_.directory.Events());
    Json points = Json::array();
    int64_t step = -1;
    for (std::string line; std::getline(events, line);) {
      const absl::StatusOr<Event> event = ParseEvent(line);
      if (!event.ok() || !event->metrics.contains(key)) continue;
      step = event->step.value_or(step + 1);
      points.push_back({{"key", key},
                        {"value", AsJsonNumber(event->metrics.at(key))},
                        {"step", step},
                        {"timestamp", 0}});
    }
    return Json({{"metrics", points}});
  }

  // A model is a folder of the outputs.
  absl::StatusOr<Json> CreateModel() const {
    const std::string id = "m-" + RandomHex(16);
    const std::string name = arguments_.value("name", "model");
    RETURN_IF_ERROR(
        Save(id, {{"model_id", id},
                  {"name", name},
                  {"experiment_id", Text(arguments_, "experiment_id")},
                  {"source_run_id", Text(arguments_, "source_run_id")},
                  {"artifact_uri", absl::StrCat(kArtifactUri, "/", name)},
                  {"status", "LOGGED_MODEL_READY"}}));
    return GetModel(id);
  }

  absl::StatusOr<Json> GetModel(const std::string& id) const {
    ASSIGN_OR_RETURN(const Json info, Load(id));
    if (info.empty())
      return absl::NotFoundError(absl::StrCat(
          "this job has logged no model ", id,
          "; to read another job's, pass it with --input NAME=job:ID"));
    return Json({{"model", {{"info", info}}}});
  }

 private:
  void AddMetric(const Json& metric, std::string& lines) {
    // Logging a model sends the history back, to tie it to that model.
    const int64_t time = metric.value("timestamp", int64_t{0});
    if (time == 0 && !Text(metric, "model_id").empty()) return;
    const std::string key = Text(metric, "key");
    const Json value = metric.at("value").is_string()
                           ? Json(Text(metric, "value"))
                           : Json(metric.at("value").get<double>());
    const int64_t step = metric.value("step", int64_t{0});
    Json event = {{"metrics", {{key, value}}}};
    // 0 is also what the client sends for no step.
    if (step != 0 || (!task_.resumed && !run_["metrics"].contains(key)))
      event["step"] = step;
    absl::StrAppend(&lines, event.dump(), "\n");
    run_["metrics"][key] = {
        {"key", key}, {"value", value}, {"step", step}, {"timestamp", time}};
  }

  absl::StatusOr<Path> PathOf(const std::string& id) const {
    const bool plain = std::ranges::all_of(id, [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_';
    });
    if (id.empty() || id.size() > 128 || !plain)
      return absl::InvalidArgumentError(
          absl::StrCat("'", Printable(id.substr(0, 128)),
                       "' is no id of a run, an experiment or a model"));
    return task_.directory.MlflowRecords() / id;
  }

  // An empty object if there is none.
  absl::StatusOr<Json> Load(const std::string& id) const {
    ASSIGN_OR_RETURN(const Path path, PathOf(id));
    const Json record = Json::parse(ReadFile(path, 64 * kMiB).value_or(""),
                                    nullptr, /*allow_exceptions=*/false);
    return record.is_object() ? record : Json::object();
  }

  absl::Status Save(const std::string& id, const Json& record) const {
    ASSIGN_OR_RETURN(const Path path, PathOf(id));
    RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
    return ReplaceFile(path, record.dump(), Durability::kSurvivesProcess);
  }

  const TrackedTask& task_;
  const Json& arguments_;
  std::string run_id_;
  Json run_;
};

absl::StatusOr<Json> Nothing(const absl::Status& status) {
  RETURN_IF_ERROR(status);
  return Json::object();
}

absl::StatusOr<Json> AnswerForRun(Call& call, std::string_view name,
                                  const Json& arguments) {
  RETURN_IF_ERROR(
      call.OpenRun(arguments.value("run_id", Text(arguments, "run_uuid"))));
  if (name == "runs/update") RETURN_IF_ERROR(call.UpdateInfo());
  if (name == "runs/update" || name == "runs/get") return call.ShowRun();
  if (name == "metrics/get-history") return call.MetricHistory();
  if (name == "runs/log-batch")
    return Nothing(call.Record(ListIn(arguments, "metrics"),
                               ListIn(arguments, "params"),
                               ListIn(arguments, "tags")));
  const auto if_it_is = [&](std::string_view single) {
    return std::span(&arguments, name == single ? 1 : 0);
  };
  return Nothing(call.Record(if_it_is("runs/log-metric"),
                             if_it_is("runs/log-parameter"),
                             if_it_is("runs/set-tag")));
}

absl::StatusOr<Json> Dispatch(const TrackedTask& task, std::string_view method,
                              std::string_view path, const Json& arguments) {
  Call call(task, arguments);
  std::string_view name = absl::StripPrefix(path, "/api/2.0/mlflow/");
  if (name == "experiments/get-by-name")
    return call.NameExperiment("experiment_name");
  if (name == "experiments/create") return call.NameExperiment("name");
  if (name == "experiments/get")
    return call.GetExperiment(Text(arguments, "experiment_id"));
  if (name == "runs/create") return call.CreateRun();
  for (const char* of_run :
       {"runs/get", "runs/update", "runs/log-batch", "runs/log-metric",
        "runs/log-parameter", "runs/set-tag", "metrics/get-history"}) {
    if (name == of_run) return AnswerForRun(call, name, arguments);
  }
  // These only describe a model whose files say the same.
  if (name == "runs/outputs" || name == "runs/log-model") return Json::object();
  if (name == "logged-models") return call.CreateModel();
  if (method != "DELETE" && absl::ConsumePrefix(&name, "logged-models/") &&
      name.starts_with("m-"))
    return call.GetModel(std::string(name.substr(0, name.find('/'))));
  return absl::UnimplementedError(absl::StrCat(
      "Muster does not support MLflow's call ", method, " ",
      Printable(path.substr(0, 200)),
      ". It takes a job's metrics, parameters, tags, artifacts and models; for "
      "more, name an MLflow server with --env MLFLOW_TRACKING_URI=..."));
}

}  // namespace

absl::StatusOr<Json> Track(const TrackedTask& task, std::string_view method,
                           std::string_view path, const Json& arguments) {
  try {
    return Dispatch(task, method, path, arguments);
  } catch (const Json::exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("the call's arguments cannot be read: ", error.what()));
  }
}

}  // namespace muster::agent
