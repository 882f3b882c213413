// The keys that make an Azure ML job a sweep.

#include <algorithm>
#include <climits>
#include <cmath>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/import/azure_step.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

constexpr int kAzureDefaultTrials = 1000;

absl::StatusOr<double> DimensionNumber(const Field& dimension,
                                       const char* key) {
  double number = 0;
  if (absl::SimpleAtod(dimension[key].Text(), &number) && std::isfinite(number))
    return number;
  return dimension.Error("needs a number as its `", key, "`");
}

absl::Status ReadDimension(const Field& dimension,
                           v1::Sweep::Parameter& parameter) {
  const std::string type = absl::AsciiStrToLower(dimension["type"].Text());
  if (type == "choice") {
    for (const Field& value : dimension["values"].items) {
      if (!value.is_text())
        return value.Error("is no number or text; put it in quotes");
      parameter.add_choices(value.Text());
    }
    return parameter.choices().empty()
               ? dimension.Error("has no choices; list them under `values`")
               : absl::OkStatus();
  }
  if (type == "randint") {
    ASSIGN_OR_RETURN(const double upper, DimensionNumber(dimension, "upper"));
    if (upper == 1) {
      parameter.add_choices("0");
    } else {
      parameter.mutable_range()->set_max(upper - 1);
      parameter.mutable_range()->set_integer(true);
    }
    return absl::OkStatus();
  }
  const bool log = type == "loguniform" || type == "qloguniform";
  if (!log && type != "uniform" && type != "quniform")
    return dimension.Error("Muster cannot draw from '", Printable(type),
                           "'; use choice, randint, uniform, loguniform, "
                           "quniform or qloguniform");
  ASSIGN_OR_RETURN(double min, DimensionNumber(dimension, "min_value"));
  ASSIGN_OR_RETURN(double max, DimensionNumber(dimension, "max_value"));
  if (log) {  // Azure's bounds are exponents.
    min = std::exp(min);
    max = std::exp(max);
  }
  double step = 0;
  if (type.starts_with('q')) {
    ASSIGN_OR_RETURN(step, DimensionNumber(dimension, "q"));
    if (step <= 0 || (step != 1 && (log || (max - min) / step > kMaxTrials)))
      return dimension.Error(
          "Muster cannot draw with this `q`; make it 1, or list the values as "
          "a choice");
    min = std::round(min / step);
    max = std::round(max / step);
  }
  if (step != 0 && step != 1) {
    for (int index = 0; index <= std::min<double>(max - min, kMaxTrials);
         ++index)
      parameter.add_choices(absl::StrFormat("%.12g", (min + index) * step));
    return absl::OkStatus();
  }
  v1::Sweep::Range& range = *parameter.mutable_range();
  range.set_min(log && step == 1 ? std::max(min, 1.0) : min);
  range.set_max(max);
  range.set_log(log);
  range.set_integer(step == 1);
  return absl::OkStatus();
}

absl::Status ReadSampling(const Field& sampling, Import& context,
                          v1::Sweep& sweep) {
  const std::string type = absl::AsciiStrToLower(
      sampling.is_text() ? sampling.Text() : sampling["type"].Text());
  if (type == "bayesian" || sampling["rule"].Text() == "sobol") {
    context.Remark(sampling,
                   "Muster has neither Bayesian nor Sobol sampling, so the "
                   "trials are drawn at random");
  } else if (!type.empty() && type != "grid" && type != "random") {
    return sampling.Error("'", Printable(type),
                          "' is unknown; write random or grid");
  }
  sweep.set_search(type == "grid" ? v1::Sweep::SEARCH_GRID
                                  : v1::Sweep::SEARCH_RANDOM);
  ASSIGN_OR_RETURN(const int seed, sampling["seed"].Whole(0, INT_MAX, 0));
  sweep.set_seed(seed);
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadAzureSweep(const Field& node, Import& context,
                            AzureDraft& draft) {
  v1::Sweep& sweep = *draft.job.spec.mutable_sweep();
  const std::string goal =
      absl::AsciiStrToLower(node["objective"]["goal"].Text());
  sweep.set_metric(node["objective"]["primary_metric"].Text());
  sweep.set_maximize(goal == "maximize");
  if (sweep.metric().empty() || (goal != "maximize" && goal != "minimize"))
    return node.Error(
        "a sweep needs `objective`, with a `primary_metric` and the `goal` "
        "maximize or minimize");
  if (node["search_space"].items.empty())
    return node.Error("a sweep needs `search_space`; say what to search");
  for (const Field& dimension : node["search_space"].items) {
    v1::Sweep::Parameter& parameter = *sweep.add_parameters();
    parameter.set_name(AsVariableName(dimension.key));
    RETURN_IF_ERROR(ReadDimension(dimension, parameter));
    draft.bindings["search_space." + dimension.key] =
        std::ranges::all_of(parameter.choices(), IsPlainWord)
            ? Binding{"", absl::StrCat("{", parameter.name(), "}")}
            : Binding{"MUSTER_PARAM_" + absl::AsciiStrToUpper(parameter.name()),
                      ""};
  }
  RETURN_IF_ERROR(ReadSampling(node["sampling_algorithm"], context, sweep));

  const Field& limits = node["limits"];
  ASSIGN_OR_RETURN(const int trials, limits["max_total_trials"].Whole(
                                         1, kMaxTrials, kAzureDefaultTrials));
  sweep.set_max_trials(trials);
  ASSIGN_OR_RETURN(const int concurrent,
                   limits["max_concurrent_trials"].Whole(1, kMaxTrials, 0));
  sweep.set_max_concurrent(concurrent);
  ASSIGN_OR_RETURN(const int seconds, limits["timeout"].Whole(0, INT_MAX, 0));
  if (seconds > 0)
    *sweep.mutable_max_time() = ToMessage(absl::Seconds(seconds));
  if (const Field& policy = node["early_termination"]; policy.present()) {
    policy.MarkRead();
    context.Remark(policy,
                   "Muster lacks this policy, so every trial runs to its end; "
                   "for its own, add `early_stopping: true` to what `muster "
                   "submit --dry-run` prints");
  }
  return absl::OkStatus();
}

}  // namespace muster::cli
