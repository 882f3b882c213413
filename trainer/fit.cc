#include "trainer/fit.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include "trainer/checkpoint/stop_signal.h"
#include "trainer/error.h"
#include "trainer/export/json.h"
#include "trainer/export/pictures.h"
#include "trainer/export/report.h"
#include "trainer/export/scores.h"
#include "trainer/files.h"
#include "trainer/loop/evaluate.h"
#include "trainer/loop/train.h"
#include "trainer/progress_reporter.h"
#include "trainer/summary.h"

namespace muster::trainer {
namespace {

constexpr size_t kSkippedInLog = 20;

std::string JsonBool(bool value) { return value ? "true" : "false"; }

class Fitting {
 public:
  Fitting(Classifier& model, const Splits& data, const Recipe& recipe,
          const Launch& launch, const Group& group)
      : model_(model),
        data_(data),
        recipe_(recipe),
        launch_(launch),
        group_(group),
        reporter_(launch) {}

  int Run(const std::filesystem::path& out) {
    // Before the training, which would otherwise be lost.
    if (std::error_code error;
        group_.rank() == 0 &&
        !std::filesystem::create_directories(out, error) && error)
      throw InputError(Concat("cannot make the folder ", out.native(),
                              " for --out: ", error.message()));
    reporter_.Params(Settings());
    NameSkipped();
    reporter_.Say(Concat("Training ", ModelName(), " on ",
                         Count(data_.train->size(), "image"), " of ",
                         data_.classes.size(), " classes, with ",
                         group_.description(), "."));
    Checkpointer checkpointer(launch_, group_, ModelName());
    const Outcome outcome = Train(
        model_, data_, recipe_, group_,
        [this](const Progress& progress) { Tell(progress); }, &checkpointer);
    if (outcome.ending == Outcome::kSignalled) {
      reporter_.Say(Concat("Stopped by SIGTERM after step ",
                           outcome.last.steps_done, "."));
      return kExitToResume;
    }
    SplitResults results = Score(outcome);
    NameSkipped();
    const JsonMembers facts = Facts(outcome);
    if (group_.rank() != 0) return EXIT_SUCCESS;

    Metadata metadata = model_.metadata();
    metadata["format"] = "pt";
    WriteWholeFile(out / "model.safetensors",
                   EncodeSafetensors(model_.AllTensors(), metadata));
    if (const std::string onnx = model_.Onnx(); !onnx.empty())
      WriteWholeFile(out / "model.onnx", onnx);
    WriteWholeFile(out / "predictions.csv", RenderPredictions(results));
    WritePictures(Scored(), out, results);
    WriteWholeFile(out / "report.json", RenderReport(results, facts));
    TellEnding(outcome);
    if (ScoredSplit() != "train")
      reporter_.Metrics(
          outcome.last.steps_done,
          {{"test_accuracy",
            JsonNumber(
                Scores(results.predictions, data_.classes.size()).accuracy)}});
    TellScores(results,
               {ScoredSplit(), ScoredSplitChose(outcome), outcome.epoch_kept},
               reporter_);
    return EXIT_SUCCESS;
  }

 private:
  std::string ModelName() const { return model_.metadata()["model"]; }

  std::string ScoredSplit() const {
    if (data_.test != nullptr) return data_.test_name;
    return data_.validation != nullptr ? data_.validation_name : "train";
  }
  bool ScoredSplitChose(const Outcome& outcome) const {
    return outcome.validation_chose && data_.test == nullptr;
  }

  const Dataset& Scored() const {
    if (data_.test != nullptr) return *data_.test;
    return data_.validation != nullptr ? *data_.validation : *data_.train;
  }

  SplitResults Score(const Outcome& outcome) const {
    const Dataset* scored = &Scored();
    return {data_.classes,
            scored == data_.validation.get()
                ? outcome.validation
                : Evaluate(model_, *scored, recipe_, group_),
            [scored](int64_t index) { return scored->NameOf(index); }};
  }

  JsonMembers Settings() const {
    return {{"model", JsonString(ModelName())},
            {"epochs", JsonInteger(recipe_.epochs)},
            {"batch", JsonInteger(recipe_.batch)},
            {"optimizer",
             JsonString(recipe_.optimizer == OptimizerKind::kSgd ? "sgd"
                                                                 : "adamw")},
            {"lr", JsonNumber(recipe_.learning_rate)},
            {"dtype", JsonString(recipe_.bfloat16 ? "bfloat16" : "float32")},
            {"seed", std::to_string(recipe_.seed)},
            {"ranks", JsonInteger(group_.size())},
            {"device", JsonString(group_.device().is_cuda() ? "cuda" : "cpu")}};
  }

  // Throws if the ranks have drifted apart, which would be our bug.
  JsonMembers Facts(const Outcome& outcome) const {
    const std::vector<std::string> checksums = group_.Gather(model_.Checksum());
    if (std::ranges::count(checksums, checksums.front()) != group_.size())
      throw std::runtime_error(
          "the ranks ended with different weights; check that all nodes have "
          "the same kind of processor and the same muster-train");
    const TimeShares& shares = outcome.last.time_shares;
    JsonMembers facts = {
        {"split", JsonString(ScoredSplit())},
        {"split_chose_epoch", JsonBool(ScoredSplitChose(outcome))},
        {"epoch_kept", JsonInteger(outcome.epoch_kept)},
        {"last_epoch_accuracy",
         JsonNumber(outcome.last_accuracy.value_or(NAN))},
        {"training_images", JsonInteger(data_.train->size())},
        {"steps", JsonInteger(outcome.last.steps_done)},
        {"images_per_second", JsonNumber(outcome.last.images_per_second)},
        {"time_shares",
         JsonObject({{"input", JsonNumber(shares.input)},
                     {"compute", JsonNumber(shares.compute)},
                     {"communication", JsonNumber(shares.communication)}})}};
    std::ranges::move(Settings(), std::back_inserter(facts));
    facts.emplace_back("weight_checksums", JsonArrayOf(checksums, JsonString));
    facts.emplace_back(
        "skipped",
        JsonArrayOf(
            skipped_,
            [](const auto& each) {
              return JsonObject({{"image", JsonString(each.first)},
                                 {"cause", JsonString(each.second)}});
            },
            "\n    "));
    return facts;
  }

  void NameSkipped() {
    for (const auto& [name, cause] : data_.skipped->Gather(group_)) {
      if (skipped_.emplace(name, cause).second &&
          skipped_.size() <= kSkippedInLog)
        reporter_.Say(Concat("Warning: skipped ", name, ": ", cause, "."));
    }
  }

  void Tell(const Progress& progress) {
    reporter_.Metrics(progress.steps_done,
                      {{"loss", JsonNumber(progress.loss)},
                       {"lr", JsonNumber(progress.learning_rate)}});
    if (progress.resumed)
      reporter_.Say(
          Concat("Resumed after step ", progress.steps_done - 1, "."));
    if (!progress.ends_epoch && progress.steps_done > 1 &&
        !reporter_.HasBeenSilentLong())
      return;
    std::string line =
        Concat("epoch ", progress.epoch, "/", recipe_.epochs, "  step ",
               progress.steps_done, "/", progress.total_steps, "  loss ",
               Fixed(progress.loss, 4));
    if (progress.ends_epoch) NameSkipped();
    if (progress.images_per_second > 0) {
      line += Concat("  ", Fixed(progress.images_per_second, 0), " images/s");
      if (progress.ends_epoch)
        reporter_.Metrics(
            progress.steps_done,
            {{"images_per_second", JsonNumber(progress.images_per_second)}});
    }
    if (progress.validation) {
      reporter_.Metrics(
          progress.steps_done,
          {{"accuracy", JsonNumber(progress.validation->accuracy)},
           {"val_loss", JsonNumber(progress.validation->loss)}});
      line += Concat("  ", data_.validation_name, " accuracy ",
                     Percent(progress.validation->accuracy));
    }
    reporter_.Say(line);
  }

  void TellEnding(const Outcome& outcome) {
    if (data_.validation != nullptr)
      reporter_.Metrics(
          outcome.last.steps_done,
          {{"kept_accuracy",
            JsonNumber(
                Scores(outcome.validation, data_.classes.size()).accuracy)}});
    if (outcome.ending == Outcome::kOutOfPatience)
      reporter_.Say(Concat("Stopped early, after ",
                           Count(*recipe_.patience, "epoch"),
                           " without a better model."));
    if (outcome.ending == Outcome::kOutOfTime)
      reporter_.Say(Concat("The budget allowed ",
                           Count(outcome.last.steps_done, "step"), "."));
    if (const TimeShares& shares = outcome.last.time_shares;
        outcome.last.steps_done > 0)
      reporter_.Say(Concat("Time in steps: ", Percent(shares.input, 0),
                           " input, ", Percent(shares.compute, 0), " compute, ",
                           Percent(shares.communication, 0),
                           " communication."));
    if (!skipped_.empty())
      reporter_.Say(Concat("Warning: skipped ",
                           Count(std::ssize(skipped_), "image"),
                           " in all, which report.json lists."));
  }

  Classifier& model_;
  const Splits& data_;
  const Recipe& recipe_;
  const Launch& launch_;
  const Group& group_;
  ProgressReporter reporter_;
  std::map<std::string, std::string> skipped_;
};

}  // namespace

int Fit(Classifier& model, const Splits& data, const Recipe& recipe,
        const Launch& launch, const Group& group,
        const std::filesystem::path& out) {
  const Splits splits =
      recipe.WantsBest() ? WithTestFromValidation(data) : data;
  return Fitting(model, splits, recipe, launch, group).Run(out);
}

}  // namespace muster::trainer
