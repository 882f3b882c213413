#include "cli/import/azure_automl.h"

#include <climits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cli/import/azure_step.h"
#include "cli/import/mltable.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

constexpr int kAzuresTimeoutMinutes = 7 * 24 * 60;

void ReadTrainingParameters(const Field& parameters, Import& context,
                            AutoMlJob& job) {
  for (const auto& [key, option] :
       {std::pair("learning_rate", "lr"),
        {"number_of_epochs", "epochs"},
        {"training_batch_size", "batch"},
        {"training_crop_size", "size"},
        {"weight_decay", "weight-decay"},
        {"gradient_accumulation_step", "accumulate"},
        {"random_seed", "seed"}}) {
    if (parameters[key].is_text())
      job.trainer_options[option] = parameters[key].Text();
  }
  if (const std::string name =
          absl::AsciiStrToLower(parameters["optimizer"].Text());
      !name.empty())
    job.trainer_options["optimizer"] = name == "adam" ? "adamw" : name;
  const Field& model = parameters["model_name"];
  if (const std::string& name = model.Text();
      name == "resnet18" || name == "resnet34" || name == "resnet50") {
    job.trainer_options["model"] = name;
  } else if (!name.empty()) {
    context.Remark(model, absl::StrCat("Muster's trainer has no ", name,
                                       ", and takes a ResNet instead"));
  }
}

}  // namespace

absl::StatusOr<AutoMlJob> ReadAutoMlJob(const Field& root, Import& context) {
  const Field& task = root["task"];
  if (absl::AsciiStrToLower(task.Text()) != "image_classification")
    return (task.present() ? task : root)
        .Error(
            "of AutoML's tasks, Muster has only image_classification; for "
            "another, write a command job, and search with a sweep");
  const Field& name =
      root[root["display_name"].present() ? "display_name" : "name"];
  AutoMlJob job = {
      .name = name.present() ? name.Text() : Path(root.file).stem().native(),
      .experiment = root["experiment_name"].Text(),
      .trainer_words = context.command.value_or(std::vector<std::string>())};
  root["compute"].MarkRead();  // `muster train` takes a GPU where there is one.
  if (const Field& metric = root["primary_metric"];
      metric.present() && metric.Text() != "accuracy")
    context.Remark(metric, "Muster chooses the best trial by its accuracy");
  ReadTrainingParameters(root["training_parameters"], context, job);
  ASSIGN_OR_RETURN(const int minutes, root["limits"]["timeout_minutes"].Whole(
                                          1, INT_MAX, kAzuresTimeoutMinutes));
  job.trainer_options["budget"] = absl::StrCat(minutes, "m");
  // Any other count stays unread, and so is named as ignored.
  job.searches = root["limits"]["max_trials"].scalar != "1";
  if (!job.searches) root["limits"]["max_trials"].MarkRead();
  for (const char* key : {"search_space", "sweep"}) {
    root[key].MarkRead();
    if (root[key].present() && job.searches)
      context.Remark(root[key],
                     "Muster searches its own models and learning "
                     "rates instead, as `muster train --auto` does");
  }

  if (!root["training_data"].present())
    return root.Error("has no `training_data`; name the folder of an MLTable");
  const std::string& label = root["target_column_name"].Text();
  LabelledImages images = {.selection = {.folder = root.Locate(".")}};
  for (const auto& [key, split] :
       {std::pair("training_data", "train"), {"validation_data", "val"}}) {
    if (root[key].present())
      RETURN_IF_ERROR(AddLabelledImages(
          root[key], label.empty() ? "label" : label, split, context, images));
  }
  job.images = std::move(images.selection);
  return job;
}

}  // namespace muster::cli
