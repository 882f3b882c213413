#include <algorithm>

#include "cli/submit/follow.h"
#include "cli/submit/input_source.h"
#include "cli/submit/submit.h"
#include "cli/verbs/verbs.h"
#include "common/rpc/time_messages.h"
#include "trainer/data/idx.h"
#include "trainer/options.h"

namespace muster::cli {
namespace {

// Reads all of the data, so that a bad file is found here and not on a node.
absl::StatusOr<Selection> SelectData(const Path& folder) {
  try {
    const trainer::IdxFiles files = trainer::FindIdxFiles(folder);
    trainer::ReadIdxData(files);
    Selection selection = {.folder = Absolute(folder)};
    for (const Path& path : {files.train_images, files.train_labels,
                             files.test_images, files.test_labels}) {
      ASSIGN_OR_RETURN(selection.files.emplace_back(),
                       Inspect(Absolute(path), path.filename()));
    }
    return selection;
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
}

// The trainer's own options, checked by its own rules and passed on in `words`.
std::vector<Option> TrainerOptions(std::vector<std::string>& words) {
  std::vector<Option> options;
  for (const trainer::OptionSpec& spec : trainer::TrainingOptionSpecs()) {
    options.push_back({spec.name, spec.value_name, spec.help,
                       [&words, &spec](std::string_view value) {
                         try {
                           trainer::Options checked;
                           spec.set(checked, std::string(value));
                         } catch (const std::exception& error) {
                           return absl::InvalidArgumentError(error.what());
                         }
                         words.push_back("--" + spec.name);
                         if (!spec.value_name.empty())
                           words.emplace_back(value);
                         return absl::OkStatus();
                       }});
  }
  return options;
}

}  // namespace

absl::StatusOr<int> TrainVerb(Invocation& invocation) {
  std::string data;
  bool detach = false;
  JobFlags flags;
  std::vector<std::string> command = {"muster-train", "--data", "data", "--out",
                                      "outputs"};
  std::vector<Option> options = {
      {"data", "SOURCE",
       "A folder or a data set of MNIST-style IDX files, plain or gzipped; or "
       "any other source of an input.",
       Into(data)}};
  std::ranges::move(TrainerOptions(command), std::back_inserter(options));
  options.push_back({"detach", "", "Print the job's id, and do not follow it.",
                     Into(detach)});
  std::ranges::move(flags.Options(/*except=*/{"input", "in-place"}),
                    std::back_inserter(options));
  std::ranges::find(options, "gpus", &Option::name)->help =
      "GPUs in all, with one rank each. Default: 1 if the cluster has any.";
  std::ranges::find(options, "preemptible", &Option::name)->help +=
      " It is, by default.";
  std::ranges::find(options, "no-preemptible", &Option::name)->help =
      "Never stop it to make room.";
  std::ranges::find(options, "retries", &Option::name)->help =
      "Resume up to N times after the trainer's own failure. Default: 3.";
  std::ranges::find(options, "hang-timeout", &Option::name)->help =
      "Restart the trainer when it reports nothing for this long; 0 is never. "
      "Default: 15m.";
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"--data SOURCE [OPTIONS]"},
           .summary = "Trains an image classifier as a job, with one rank for "
                      "each GPU, and follows it. The job leaves report.json "
                      "and model.safetensors, which `muster get` fetches.",
           .options = std::move(options),
           .examples = {
               "muster train --data examples/mnist --model cnn --gpus 2",
               "muster train --data mnist --gpus 0 --procs-per-node 4 "
               "--detach"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  if (data.empty())
    return absl::InvalidArgumentError(
        "--data is missing; name a folder of IDX files, as in `muster train "
        "--data examples/mnist`");

  JobFiles files;
  JobRequest request;
  RETURN_IF_ERROR(At("--data", SetInput("data", data, request)));
  if (!request.inputs.empty()) {
    ASSIGN_OR_RETURN(files.inputs["data"], SelectData(request.inputs["data"]));
  }
  request.spec.mutable_command()->Assign(command.begin(), command.end());
  request.spec.set_name(
      "train-" + Printable(Absolute(data).filename().native().substr(0, 60)));
  request.spec.set_ddp(true);
  request.spec.set_retries(3);
  *request.spec.mutable_hang_timeout() = ToMessage(absl::Minutes(15));
  request.spec.set_preemptible(!flags.Has("no-requeue"));
  flags.ApplyTo(request);
  if (!flags.Has("gpus") && (flags.Has("gpu-model") || flags.Has("gpu-memory")))
    request.spec.set_gpus(std::max(request.spec.nodes(), 1));
  RETURN_IF_ERROR(Complete(request));
  request.spec.clear_python_environment();  // The trainer uses no Python.

  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  if (!flags.Has("gpus") && !flags.Has("procs-per-node")) {
    ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes, client.ListNodes());
    const auto with_gpus = std::ranges::count_if(
        nodes, [](const v1::Node& node) { return !node.gpus().empty(); });
    if (with_gpus > 0) request.spec.set_gpus(std::max(request.spec.nodes(), 1));
  }
  ASSIGN_OR_RETURN(const v1::Job job,
                   UploadAndSubmit(client, request.spec, std::move(files)));
  if (detach) return PrintId(client, job);
  ASSIGN_OR_RETURN(const int status, Follow(client, job));
  if (status == EXIT_SUCCESS)
    Note(absl::StrCat("Fetch the model and the report with: muster get ",
                      job.id(), " --to results"));
  return status;
}

}  // namespace muster::cli
