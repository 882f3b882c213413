#include "agent/mlflow/runs.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "agent/mlflow/places.h"
#include "agent/mlflow/search.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/events/event.h"
#include "common/events/param_json.h"

namespace muster::agent {
namespace {

using Json = nlohmann::json;

// A run's id begins with its experiment's, so that a later attempt can resume
// it.
constexpr size_t kExperimentDigits = 12;

Json ListIn(const Json& object, const char* key) {
  return object.value(key, Json::array());
}

Json AsJsonNumber(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "NaN";
  return value > 0 ? "Infinity" : "-Infinity";
}

Json ShowRun(const Json& run) {
  Json metrics = Json::array();
  for (const Json& metric : run.at("metrics")) metrics.push_back(metric);
  return {{"info", run.at("info")},
          {"data",
           {{"metrics", metrics},
            {"params", AsKeysAndValues(run.at("params"))},
            {"tags", AsKeysAndValues(run.at("tags"))}}},
          {"inputs", {{"dataset_inputs", ListIn(run, "datasets")}}},
          {"outputs", {{"model_outputs", ListIn(run, "models")}}}};
}

// One call about one run.
class RunCall {
 public:
  RunCall(const MlflowRecords& records, const Json& arguments)
      : records_(records), arguments_(arguments) {}

  absl::StatusOr<Json> Create() {
    uint64_t experiment = 0;
    if (!absl::SimpleAtoi(arguments_.value("experiment_id", "0"), &experiment))
      experiment = 0;
    RETURN_IF_ERROR(
        Open(absl::StrFormat("%012x%s", experiment, RandomHex(10))));
    run_["is_new"] = true;
    const std::string name = TextOf(arguments_, "run_name");
    SetTag("mlflow.runName",
           name.empty() ? id_.substr(kExperimentDigits, 8) : name);
    for (const Json& tag : ListIn(arguments_, "tags")) SetTag(tag);
    UpdateInfo();
    RETURN_IF_ERROR(MakeWayFor(records_, run_));
    return Finish();
  }

  absl::StatusOr<Json> Answer(std::string_view name) {
    RETURN_IF_ERROR(
        Open(arguments_.value("run_id", TextOf(arguments_, "run_uuid"))));
    if (name == "runs/get") return Json({{"run", ShowRun(run_)}});
    if (name == "metrics/get-history") return MetricHistory();
    if (name == "runs/update") UpdateInfo();
    if (name == "runs/log-metric") AddMetric(arguments_);
    if (name == "runs/log-parameter") SetParam(arguments_);
    if (name == "runs/set-tag") SetTag(arguments_);
    if (name == "runs/delete-tag")
      run_["tags"].erase(TextOf(arguments_, "key"));
    for (const Json& metric : ListIn(arguments_, "metrics")) AddMetric(metric);
    for (const Json& param : ListIn(arguments_, "params")) SetParam(param);
    for (const Json& tag : ListIn(arguments_, "tags")) SetTag(tag);
    for (const Json& input : ListIn(arguments_, "datasets")) AddDataset(input);
    for (const Json& model : ListIn(arguments_, "models")) {
      if (name == "runs/outputs") run_["models"].push_back(model);
    }
    ASSIGN_OR_RETURN(Json reply, Finish());
    if (name == "runs/update" &&
        arguments_.value("status", Json()) == "FINISHED")
      RETURN_IF_ERROR(ShowAtTop(records_, run_));
    return name == "runs/update" ? reply : Json::object();
  }

 private:
  // A run that is unknown here is taken for an earlier attempt's or another
  // node's.
  absl::Status Open(const std::string& id) {
    id_ = id;
    ASSIGN_OR_RETURN(run_, records_.Load(id));
    if (run_.contains("info")) return absl::OkStatus();
    run_.update({{"info",
                  {{"run_id", id},
                   {"run_uuid", id},
                   {"run_name", "run"},
                   {"experiment_id", ExperimentIdOf(id)},
                   {"status", "RUNNING"},
                   {"lifecycle_stage", "active"},
                   {"artifact_uri", ArtifactUriOfRun(id)}}},
                 {"rank", records_.task().rank},
                 {"metrics", Json::object()},
                 {"params", Json::object()},
                 {"tags", Json::object()}});
    return absl::OkStatus();
  }

  absl::StatusOr<Json> Finish() {
    if (!about_.empty()) RETURN_IF_ERROR(records_.Describe(id_, about_));
    RETURN_IF_ERROR(records_.Report(lines_));
    RETURN_IF_ERROR(records_.Save(id_, run_));
    return Json({{"run_info", run_.at("info")}, {"run", ShowRun(run_)}});
  }

  void UpdateInfo() {
    for (const char* key : {"status", "user_id", "start_time", "end_time"}) {
      if (arguments_.contains(key) && arguments_.at(key).is_primitive())
        run_["info"][key] = arguments_.at(key);
    }
    if (const std::string name = TextOf(arguments_, "run_name"); !name.empty())
      SetTag("mlflow.runName", name);
    about_["status"] = run_["info"]["status"];
  }

  // `rest` is JSON.
  void AddLine(std::string_view rest) {
    absl::StrAppend(&lines_, R"({"mlflow_run": ")", id_, R"(", "rank": )",
                    records_.task().rank, ", ", rest, "}\n");
  }

  void ReportParam(const std::string& name, const std::string& value) {
    AddLine(absl::StrCat(R"("params": {)", Json(name).dump(), ": ",
                         ParamAsJson(value), "}"));
  }

  void SetParam(const Json& param) {
    run_["params"][TextOf(param, "key")] = TextOf(param, "value");
    ReportParam(TextOf(param, "key"), TextOf(param, "value"));
  }

  void SetTag(const Json& tag) {
    SetTag(TextOf(tag, "key"), TextOf(tag, "value"));
  }

  void SetTag(const std::string& key, const std::string& value) {
    run_["tags"][key] = value;
    if (key == "mlflow.runName")
      about_["name"] = run_["info"]["run_name"] = value;
    if (key == "mlflow.parentRunId") about_["parent"] = value;
    if (!key.starts_with("mlflow.")) ReportParam("tag." + key, value);
  }

  // The run shows which data it had, and the job's record keeps its digest.
  void AddDataset(const Json& input) {
    Json& known = run_["datasets"];
    if (std::ranges::count(known, input) > 0) return;
    known.push_back(input);
    std::string use = "input";
    for (const Json& tag : ListIn(input, "tags")) {
      if (TextOf(tag, "key") == "mlflow.data.context")
        use = TextOf(tag, "value");
    }
    const Json& dataset = input.at("dataset");
    ReportParam("data." + use, absl::StrCat(TextOf(dataset, "name"), "@",
                                            TextOf(dataset, "digest")));
  }

  void AddMetric(const Json& metric) {
    // Logging a model sends the history back, to tie it to that model.
    const int64_t time = metric.value("timestamp", int64_t{0});
    if (time == 0 && !TextOf(metric, "model_id").empty()) return;
    const std::string key = TextOf(metric, "key");
    const Json value = metric.at("value").is_string()
                           ? Json(TextOf(metric, "value"))
                           : Json(metric.at("value").get<double>());
    const int64_t step = metric.value("step", int64_t{0});
    const Json point = {
        {"key", key}, {"value", value}, {"step", step}, {"timestamp", time}};
    // Autologging sends a point once for the run, and again for each model.
    if (!TextOf(metric, "model_id").empty() &&
        run_["metrics"].value(key, Json()) == point)
      return;
    Json& has_reported =
        run_["reported"][absl::StrCat(records_.task().rank, " ", key)];
    // 0 is also what the client sends for no step.
    const bool goes_on =
        records_.task().resumed && !run_.value("is_new", false);
    const bool has_step = step != 0 || (!goes_on && has_reported.is_null());
    AddLine(
        absl::StrCat(has_step ? absl::StrCat(R"("step": )", step, ", ") : "",
                     R"("metrics": )", Json({{key, value}}).dump()));
    has_reported = true;
    run_["metrics"][key] = point;
  }

  absl::StatusOr<Json> MetricHistory() const {
    const std::string key = TextOf(arguments_, "metric_key");
    const Path path = records_.task().directory.Events();
    RETURN_IF_ERROR(OpenRegularFile(path).status());
    std::ifstream events(path);
    Json points = Json::array();
    std::map<int, int64_t> next_steps;  // By rank.
    for (std::string line; std::getline(events, line);) {
      if (!absl::StrContains(line, id_)) continue;
      const absl::StatusOr<Event> event = ParseEvent(line);
      if (!event.ok() || event->run != id_ || !event->metrics.contains(key))
        continue;
      int64_t& next_step = next_steps[event->rank.value_or(0)];
      next_step = event->step.value_or(next_step) + 1;
      points.push_back({{"key", key},
                        {"value", AsJsonNumber(event->metrics.at(key))},
                        {"step", next_step - 1},
                        {"timestamp", 0}});
    }
    return Json({{"metrics", points}});
  }

  const MlflowRecords& records_;
  const Json& arguments_;
  std::string id_;
  Json run_;
  // For the events file.
  Json about_;
  std::string lines_;
};

absl::StatusOr<Json> SearchRuns(const MlflowRecords& records,
                                const Json& arguments) {
  std::vector<Json> runs = records.AllWith("info");
  const Json experiments = ListIn(arguments, "experiment_ids");
  std::erase_if(runs, [&](const Json& run) {
    return std::ranges::count(experiments, run["info"]["experiment_id"]) == 0;
  });
  std::vector<Json> items;
  for (const Json& run : runs) {
    Json& item = items.emplace_back(Json{{"attributes", run["info"]},
                                         {"params", run["params"]},
                                         {"tags", run["tags"]}});
    for (const char* alias : {"time", "created"})
      item["attributes"][alias] = run["info"].value("start_time", Json());
    for (const auto& metric : run["metrics"].items())
      item["metrics"][metric.key()] = metric.value()["value"];
  }
  ASSIGN_OR_RETURN(
      const std::vector<size_t> places,
      Search(items, TextOf(arguments, "filter"),
             ListIn(arguments, "order_by").get<std::vector<std::string>>()));
  Json reply = {{"runs", Json::array()}};
  for (const size_t i : PageOf(places, arguments, reply))
    reply["runs"].push_back(ShowRun(runs[i]));
  return reply;
}

}  // namespace

std::string ExperimentIdOf(std::string_view hex) {
  uint64_t number = 0;
  return absl::StrCat(
      absl::SimpleHexAtoi(hex.substr(0, kExperimentDigits), &number) ? number
                                                                     : 0);
}

std::span<const size_t> PageOf(std::span<const size_t> places,
                               const Json& arguments, Json& reply) {
  size_t first = 0;
  if (!absl::SimpleAtoi(TextOf(arguments, "page_token"), &first)) first = 0;
  places = places.subspan(std::min(first, places.size()));
  const size_t most =
      std::max<size_t>(1, arguments.value("max_results", size_t{1000}));
  if (places.size() <= most) return places;
  reply["next_page_token"] = absl::StrCat(first + most);
  return places.first(most);
}

absl::StatusOr<Json> AnswerForRuns(const MlflowRecords& records,
                                   std::string_view name,
                                   const Json& arguments) {
  if (name == "runs/create") return RunCall(records, arguments).Create();
  if (name == "runs/search") return SearchRuns(records, arguments);
  // It only describes a model whose files say the same.
  if (name == "runs/log-model") return Json::object();
  for (const char* known :
       {"runs/get", "runs/update", "runs/log-batch", "runs/log-metric",
        "runs/log-parameter", "runs/set-tag", "runs/delete-tag",
        "runs/log-inputs", "runs/outputs", "metrics/get-history"}) {
    if (name == known) return RunCall(records, arguments).Answer(name);
  }
  return absl::UnimplementedError(name);
}

}  // namespace muster::agent
