#include <algorithm>
#include <map>
#include <optional>

#include "cli/submit/follow.h"
#include "cli/submit/submit.h"
#include "cli/train/auto_search.h"
#include "cli/train/training_files.h"
#include "cli/verbs/verbs.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/rpc/time_messages.h"
#include "trainer/options.h"

namespace muster::cli {
namespace {

// The trainer's own options, checked by its own rules.
class TrainerFlags {
 public:
  std::vector<Option> Options() {
    std::vector<Option> options;
    for (const trainer::OptionSpec& spec : trainer::TrainingOptionSpecs()) {
      options.push_back({spec.name, spec.value_name, spec.help,
                         [this, &spec](std::string_view value) {
                           parsed.given.insert(spec.name);
                           if (spec.value_name.empty()) {
                             words[spec.name] = std::nullopt;
                           } else {
                             words[spec.name] = value;
                           }
                           return Checked(
                               [&] { spec.set(parsed, std::string(value)); });
                         }});
    }
    return options;
  }

  absl::Status Check() const {
    return Checked([&] { trainer::CheckOptions(parsed); });
  }

  void AddTo(v1::JobSpec& spec) const {
    for (const auto& [name, value] : words) {
      spec.add_command("--" + name);
      if (value) spec.add_command(*value);
    }
  }

  trainer::Options parsed;
  std::map<std::string, std::optional<std::string>> words;

 private:
  static absl::Status Checked(absl::FunctionRef<void()> check) {
    try {
      check();
      return absl::OkStatus();
    } catch (const std::exception& error) {
      return absl::InvalidArgumentError(error.what());
    }
  }
};

std::vector<Option> TrainingJobOptions(JobFlags& flags) {
  std::vector<Option> options = flags.Options(
      /*except=*/{"input", "in-place", "code", "conda", "image", "mount", "mpi",
                  "uv", "pixi", "tensorflow", "ports"});
  const auto help = [&](const char* name) -> std::string& {
    return std::ranges::find(options, name, &Option::name)->help;
  };
  help("gpus") =
      "GPUs in all, with one rank each. Default: 1 if the cluster has any.";
  help("preemptible") += " It is, by default.";
  help("no-preemptible") = "Never stop it to make room.";
  help("retries") =
      "Resume up to N times after the trainer's own failure. Default: 3.";
  help("hang-timeout") =
      "Restart the trainer when it reports nothing for this long; 0 is never. "
      "Default: 15m.";
  return options;
}

absl::Status ShapeTrainingJob(const JobFlags& flags, JobRequest& request) {
  v1::JobSpec& spec = request.spec;
  spec.add_command("muster-train");
  spec.set_ddp(true);
  spec.set_retries(3);
  spec.add_no_retry_on(2);  // The options or the data are at fault.
  *spec.mutable_hang_timeout() = ToMessage(absl::Minutes(15));
  spec.set_preemptible(!flags.Has("no-requeue"));
  // Unlike most variables, this one travels.
  if (const std::string mirror = GetEnv("MUSTER_WEIGHTS_URL"); !mirror.empty())
    (*spec.mutable_env())["MUSTER_WEIGHTS_URL"] = mirror;
  flags.ApplyTo(request);
  if (!flags.Has("gpus") && (flags.Has("gpu-model") || flags.Has("gpu-memory")))
    spec.set_gpus(std::max(spec.nodes(), 1));
  RETURN_IF_ERROR(Complete(request));
  spec.clear_python_environment();  // The trainer uses no Python.
  return absl::OkStatus();
}

void AddCommand(TrainerFlags& trainer, bool search, v1::JobSpec& spec) {
  if (search) {
    trainer.words.erase("budget");  // The trials share it.
    // So the images that choose among the trials are not those that are scored.
    trainer.words["keep-best"] = std::nullopt;
  }
  for (const char* word : {"--data", "data", "--out", "outputs"})
    spec.add_command(word);
  trainer.AddTo(spec);
}

struct TrainingMode {
  bool search = false;
  bool idx = false;
  bool detach = false;
};

absl::StatusOr<int> SubmitTraining(const Invocation& invocation,
                                   const JobFlags& flags,
                                   const TrainerFlags& trainer,
                                   TrainingMode mode, v1::JobSpec spec,
                                   JobFiles files) {
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes,
                   client.ListPossibleNodes());
  if (!flags.Has("gpus") && !flags.Has("procs-per-node") &&
      std::ranges::any_of(
          nodes, [](const v1::Node& node) { return !node.gpus().empty(); }))
    spec.set_gpus(std::max(spec.nodes(), 1));
  if (mode.search) {
    ASSIGN_OR_RETURN(const std::string plan,
                     MakeAutoSearch(trainer.parsed, mode.idx, nodes, spec));
    Note(plan);
  }
  ASSIGN_OR_RETURN(const v1::Job job,
                   UploadAndSubmit(client, spec, std::move(files)));
  if (mode.detach) return PrintId(job);
  if (mode.search)
    Note(absl::StrCat("The sweep is job ", job.id(), "; `muster compare ",
                      job.id(), "` shows how far it is."));
  ASSIGN_OR_RETURN(const int status, mode.search ? AwaitSweep(client, job.id())
                                                 : Follow(client, job));
  if (status == EXIT_SUCCESS)
    Note(absl::StrCat("Fetch the ", mode.search ? "best " : "",
                      "model and its report with: muster get ", job.id(),
                      " --to results"));
  return status;
}

}  // namespace

absl::StatusOr<int> TrainVerb(Invocation& invocation) {
  std::string data;
  bool search = false;
  bool detach = false;
  TrainerFlags trainer;
  JobFlags flags;
  std::vector<Option> options = {
      {"data", "SOURCE",
       "A folder, a zip or tar file, or a data set: of images, with a "
       "subfolder for each class or a CSV file of labels, or of MNIST-style "
       "IDX files.",
       Into(data)},
      {"auto", "",
       "Try several models and learning rates within --budget, by default 10m, "
       "and keep the best.",
       Into(search)},
      {"detach", "", "Print the job's id, and do not follow it.",
       Into(detach)}};
  std::ranges::move(trainer.Options(), std::back_inserter(options));
  std::ranges::move(TrainingJobOptions(flags), std::back_inserter(options));
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"--data SOURCE [OPTIONS]"},
           .summary = "Trains an image classifier as a job, with one rank for "
                      "each GPU, and follows it. The job leaves model.onnx, "
                      "model.safetensors, report.json and predictions.csv, "
                      "which `muster get` fetches.",
           .options = std::move(options),
           .examples = {
               "muster train --data photos --gpus 4",
               "muster train --data photos --pretrained --auto --budget 10m",
               "muster train --data examples/mnist --gpus 0 --procs-per-node 4 "
               "--detach"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  RETURN_IF_ERROR(trainer.Check());
  if (data.empty())
    return absl::InvalidArgumentError(
        "--data is missing; name a folder with a subfolder of images for each "
        "class, as in `muster train --data photos`");

  JobFiles files;
  JobRequest request;
  v1::JobSpec& spec = request.spec;
  ASSIGN_OR_RETURN(
      const bool idx,
      AddTrainingData(data, trainer.parsed.label_column, request, files));
  if (trainer.parsed.Has("init")) {
    ASSIGN_OR_RETURN(trainer.words["init"],
                     AddFirstWeights(trainer.parsed.init, request, files));
  }
  spec.set_name("train-" +
                Printable(Absolute(data).filename().native().substr(0, 60)));
  RETURN_IF_ERROR(ShapeTrainingJob(flags, request));
  AddCommand(trainer, search, spec);
  return SubmitTraining(invocation, flags, trainer, {search, idx, detach},
                        std::move(spec), std::move(files));
}

absl::StatusOr<int> SubmitAutoMl(const Invocation& invocation, AutoMlJob job,
                                 const JobFlags& flags, bool follow,
                                 std::string (*render)(const JobRequest&)) {
  TrainerFlags trainer;
  const std::vector<Option> options = trainer.Options();
  for (const auto& [name, value] : job.trainer_options)
    RETURN_IF_ERROR(
        At("training_parameters, as --" + name,
           std::ranges::find(options, name, &Option::name)->set(value)));
  Invocation words("train", std::move(job.trainer_words));
  ASSIGN_OR_RETURN(const Arguments rest,
                   words.ParseLocal({.options = options}));
  RETURN_IF_ERROR(words.AtMost(0, rest));
  const trainer::Options& chosen = trainer.parsed;
  // Azure always starts from such weights.
  if (!chosen.Has("init") &&
      (!chosen.Has("model") || chosen.model.starts_with("resnet")))
    RETURN_IF_ERROR(
        std::ranges::find(options, "pretrained", &Option::name)->set(""));
  RETURN_IF_ERROR(trainer.Check());
  job.searches &=
      !chosen.Has("lr") || !(chosen.Has("model") || chosen.Has("init"));
  JobRequest request;
  v1::JobSpec& spec = request.spec;
  spec.set_name(job.name);
  spec.set_experiment(job.experiment);
  RETURN_IF_ERROR(ShapeTrainingJob(flags, request));
  // Those of the flags have only said where the images are.
  spec.clear_inputs();
  request.inputs = {{"data", job.images.folder}};
  (*spec.mutable_inputs())["data"] = {};
  JobFiles files;
  if (chosen.Has("init")) {
    ASSIGN_OR_RETURN(trainer.words["init"],
                     AddFirstWeights(chosen.init, request, files));
  }
  const int64_t count = std::ssize(job.images.files);
  files.inputs["data"] = std::move(job.images);
  AddCommand(trainer, job.searches, spec);
  if (render == nullptr)
    return SubmitTraining(invocation, flags, trainer,
                          {.search = job.searches, .detach = !follow},
                          std::move(spec), std::move(files));
  if (job.searches)
    RETURN_IF_ERROR(
        MakeAutoSearch(trainer.parsed, /*idx=*/false, {}, spec).status());
  Note(absl::StrCat("This shows what `muster train` would do with its ",
                    Count(count, "image"),
                    ". To run it, submit the file itself."));
  return Finish(render(request));
}

}  // namespace muster::cli
