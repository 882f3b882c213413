#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/render/comparison.h"
#include "cli/render/console.h"
#include "cli/render/job_sheet.h"
#include "cli/verbs/invocation.h"
#include "cli/verbs/verbs.h"
#include "common/base/text.h"
#include "common/options/command_line.h"

namespace muster::cli {

absl::StatusOr<int> CompareVerb(Invocation& invocation) {
  v1::CompareJobsRequest request;
  std::string sort;
  std::string columns;
  std::string rank_by;
  bool descending = false;
  bool csv = false;
  bool json = false;
  const auto goal_setter = [&](bool maximize) {
    return [&request, maximize](std::string_view metric) {
      request.mutable_goal()->set_metric(IsUtf8(metric) ? std::string(metric)
                                                        : Printable(metric));
      request.mutable_goal()->set_maximize(maximize);
      return absl::OkStatus();
    };
  };
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID... [OPTIONS]", "--experiment NAME [OPTIONS]"},
           .summary = "Prints a row for each job, with its parameters and the "
                      "last value of each metric, and the best value of the "
                      "goal where that is another. An array stands for its "
                      "elements, and a sweep for its trials, best first.",
           .options =
               {{"experiment", "NAME", "All jobs of this experiment.",
                 Into(*request.mutable_experiment())},
                {"sort", "COLUMN",
                 "By a metric, a parameter, id, name, state or time.",
                 Into(sort)},
                {"descending", "", "The highest first.", Into(descending), 'd'},
                {"maximize", "METRIC", "Rank the jobs by this, highest first.",
                 goal_setter(true)},
                {"minimize", "METRIC", "The same, lowest first.",
                 goal_setter(false)},
                {"rank-by", "best|last",
                 "With those: each job's best value of it, or its last. "
                 "Default: last.",
                 Into(rank_by)},
                {"columns", "A,B", "Only these parameters and metrics.",
                 Into(columns)},
                {"csv", "", "Print CSV.", Into(csv)},
                JsonOption(json)},
           .examples = {
               "muster compare 12 13 14",
               "muster compare --experiment birds --sort accuracy --descending",
               "muster compare --experiment birds --csv > birds.csv"}}));
  if (csv && json)
    return absl::InvalidArgumentError("give either --csv or --json");
  if (!rank_by.empty() &&
      (!request.has_goal() || (rank_by != "best" && rank_by != "last")))
    return absl::InvalidArgumentError(
        "--rank-by takes best or last, and goes with --maximize or --minimize");
  if (rank_by == "best") request.mutable_goal()->set_by_best(true);
  if (request.experiment().empty() || !arguments.operands.empty()) {
    const absl::StatusOr<std::vector<int64_t>> ids =
        invocation.JobIds(arguments);
    if (!ids.ok())
      return absl::Status(
          ids.status().code(),
          absl::StrCat(ids.status().message(),
                       ", and --experiment NAME takes all of an experiment"));
    request.mutable_ids()->Assign(ids->begin(), ids->end());
  }
  if (!IsUtf8(request.experiment()))
    request.set_experiment(Printable(request.experiment()));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(std::vector<v1::CompareJobsResponse> rows,
                   client.Compare(request));
  Comparison comparison(std::move(rows));
  v1::Job whole;
  if (request.ids_size() == 1 && request.experiment().empty()) {
    ASSIGN_OR_RETURN(whole, client.GetJob(request.ids(0)));
  }
  if (whole.spec().has_sweep() || request.has_goal()) comparison.Rank();
  if (!sort.empty() || descending)
    RETURN_IF_ERROR(At(
        "--sort", comparison.SortBy(sort.empty() ? "id" : sort, descending)));
  if (!columns.empty())
    RETURN_IF_ERROR(
        At("--columns", comparison.KeepOnly(std::vector<std::string>(
                            absl::StrSplit(columns, ',')))));
  if (json || csv)
    return Finish(json ? comparison.AsJson() : comparison.AsCsv());
  RETURN_IF_ERROR(Print(comparison.AsTable()));
  if (whole.spec().has_sweep() && !request.has_goal()) {
    Note(absl::StrCat("The best trial: ", DescribeBestTrial(whole), "."));
  } else if (const std::string best = comparison.DescribeBest();
             !best.empty() && (request.has_goal() || request.ids_size() != 1)) {
    Note(absl::StrCat("The best: ", best, "."));
  } else if (request.has_goal()) {
    Note(absl::StrCat("No job has reported a finite '", request.goal().metric(),
                      "' without failing."));
  }
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
