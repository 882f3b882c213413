#include "cli/train/auto_search.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "trainer/defaults.h"

namespace muster::cli {
namespace {

constexpr absl::Duration kDefaultBudget = absl::Minutes(10);
// A trial also has to start, score its model and store it.
constexpr double kPartForTraining = 0.85;
constexpr absl::Duration kTrialOverhead = absl::Seconds(2);

std::vector<std::string> ModelsToTry(const trainer::Options& options,
                                     bool idx) {
  if (options.pretrained) return {"resnet18", "resnet50"};
  if (idx) return {"cnn", "small"};
  return {"small", "resnet18"};
}

// At least one.
int64_t TrialsAtOnce(std::span<const v1::Node> nodes, const v1::JobSpec& spec) {
  const double cpus =
      spec.cpus() > 0 ? spec.cpus() : std::max(spec.procs_per_node(), 1);
  const int parts = std::max(spec.nodes(), 1);
  double room = 0;
  for (const v1::Node& node : nodes) {
    if (node.state() != v1::NODE_STATE_READY) continue;
    room += spec.gpus() > 0 ? node.free_gpus() / spec.gpus()
                            : std::floor(node.free_cpus() / cpus) / parts;
  }
  return std::max<int64_t>(1, std::llround(std::floor(room + 1e-6)));
}

}  // namespace

absl::StatusOr<std::string> MakeAutoSearch(const trainer::Options& options,
                                           bool idx,
                                           std::span<const v1::Node> nodes,
                                           v1::JobSpec& spec) {
  v1::Sweep& sweep = *spec.mutable_sweep();
  int64_t trials = 1;
  std::vector<std::string> searched;
  const auto search = [&](const std::string& name,
                          const std::vector<std::string>& choices) {
    v1::Sweep::Parameter& parameter = *sweep.add_parameters();
    parameter.set_name(name);
    parameter.mutable_choices()->Assign(choices.begin(), choices.end());
    spec.add_command("--" + name);
    spec.add_command("{" + name + "}");
    trials *= std::ssize(choices);
    searched.push_back(
        absl::StrCat("--", name, " ", absl::StrJoin(choices, ", ")));
  };
  // A file of weights fits one model.
  if (!options.Has("model") && options.init.empty())
    search("model", ModelsToTry(options, idx));
  if (const double usual = trainer::DefaultLearningRate(options);
      !options.Has("lr"))
    search("lr", {absl::StrCat(usual), absl::StrCat(usual * 3),
                  absl::StrCat(usual * 0.3)});
  if (trials == 1)
    return absl::InvalidArgumentError(
        "--auto has nothing to search when both the model and --lr are given; "
        "leave one out");

  const absl::Duration budget =
      options.recipe.budget ? absl::Seconds(options.recipe.budget->count())
                            : kDefaultBudget;
  const int64_t at_once = std::min(trials, TrialsAtOnce(nodes, spec));
  const int64_t rounds = (trials + at_once - 1) / at_once;
  const absl::Duration each = absl::Floor(
      (budget / rounds * kPartForTraining) - kTrialOverhead, absl::Seconds(1));
  if (each < absl::Seconds(1))
    return absl::InvalidArgumentError(
        absl::StrCat("--budget is too short for ", trials, " trials, ", at_once,
                     " at a time; give at least ",
                     TypedDuration(rounds * 2 * kTrialOverhead)));
  spec.add_command("--budget");
  spec.add_command(absl::StrCat(absl::ToInt64Seconds(each), "s"));
  sweep.set_metric("kept_accuracy");
  sweep.set_maximize(true);
  sweep.set_max_concurrent(static_cast<int>(at_once));
  *sweep.mutable_max_time() = ToMessage(budget);
  return absl::StrCat("Trying ", absl::StrJoin(searched, " with "), ": ",
                      Count(trials, "trial"), " of up to ", TypedDuration(each),
                      ", ", at_once, " at a time.");
}

}  // namespace muster::cli
