#include "trainer/run.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <iostream>

#include "trainer/checkpoint/stop_signal.h"
#include "trainer/data/idx_dataset.h"
#include "trainer/error.h"
#include "trainer/export/safetensors.h"
#include "trainer/loop/train.h"

namespace muster::trainer {
namespace {

constexpr std::chrono::seconds kLongestSilence(10);

std::string Fixed(double number, int decimals) {
  return Concat(std::fixed, std::setprecision(decimals), number);
}

// Tells people, on standard output, and Muster, in the events file. Only rank
// 0's is not silent.
class Narrator {
 public:
  explicit Narrator(const Launch& launch) : speaks_(launch.rank == 0) {
    if (speaks_ && !launch.events_file.empty())
      events_.open(launch.events_file, std::ios::app);
  }

  void Say(const std::string& line) {
    last_said_ = std::chrono::steady_clock::now();
    if (speaks_) std::cout << line + "\n" << std::flush;
  }
  bool HasBeenSilentLong() const {
    return std::chrono::steady_clock::now() - last_said_ > kLongestSilence;
  }

  void Params(const JsonMembers& params) {
    Event({{"params", JsonObject(params)}});
  }
  void Metrics(int64_t step, const JsonMembers& metrics) {
    Event({{"step", std::to_string(step)}, {"metrics", JsonObject(metrics)}});
  }

 private:
  void Event(const JsonMembers& members) {
    if (events_.is_open()) events_ << JsonObject(members) + "\n" << std::flush;
  }

  bool speaks_;
  std::ofstream events_;
  std::chrono::steady_clock::time_point last_said_;
};

JsonMembers SettingsOf(const Options& options, const Group& group) {
  const Schedule& schedule = options.schedule;
  return {{"model", JsonString(options.model)},
          {"epochs", std::to_string(schedule.epochs)},
          {"batch", std::to_string(schedule.batch)},
          {"lr", JsonNumber(schedule.learning_rate)},
          {"seed", std::to_string(schedule.seed)},
          {"ranks", std::to_string(group.size())},
          {"device", JsonString(group.device().is_cuda() ? "cuda" : "cpu")}};
}

void WarnOfUndefinedScores(const Scores& scores, Narrator& narrator) {
  std::string never_predicted;
  std::string never_seen;
  for (size_t i = 0; i < scores.classes.size(); ++i) {
    if (scores.classes[i].predicted == 0) never_predicted += Concat(" ", i);
    if (scores.classes[i].support == 0) never_seen += Concat(" ", i);
  }
  if (!never_predicted.empty())
    narrator.Say(
        "Warning: precision is given as 0 for the classes that were never "
        "predicted:" +
        never_predicted);
  if (!never_seen.empty())
    narrator.Say(
        "Warning: recall is given as 0 for the classes without a held-out "
        "image:" +
        never_seen);
}

// As JSON. Throws if the ranks have drifted apart, which would be our bug.
std::string AgreedChecksums(const Classifier& model, const Group& group) {
  const std::vector<uint64_t> checksums = WeightChecksums(model, group);
  if (std::ranges::count(checksums, checksums.front()) != group.size()) {
    throw std::runtime_error(
        "the ranks ended with different weights; check that all nodes have the "
        "same kind of processor and the same muster-train");
  }
  std::vector<std::string> texts;
  texts.reserve(checksums.size());
  for (const uint64_t checksum : checksums)
    texts.push_back(JsonString(Concat(std::hex, checksum)));
  return JsonArray(texts);
}

void SaveModel(const Classifier& model, const Options& options) {
  WriteWholeFile(
      options.out / "model.safetensors",
      EncodeSafetensors(ParametersAndBuffersOf(model),
                        {{"format", "pt"}, {"model", options.model}}));
}

}  // namespace

int Run(const Options& options, const Launch& launch) {
  if (!launch.checkpoint_folder.empty()) ExitOnStopSignal();
  const IdxData data = ReadIdxData(FindIdxFiles(options.data));
  const Group group(launch, options.device);
  // Before the training, which would otherwise be lost.
  if (std::error_code error;
      group.rank() == 0 &&
      !std::filesystem::create_directories(options.out, error) && error) {
    throw InputError(Concat("cannot make the folder ", options.out.native(),
                            " for --out: ", error.message()));
  }
  ModelSpec spec = ModelSpecFor(data);
  spec.dropout = options.dropout;
  const std::shared_ptr<Classifier> model =
      MakeModel(options.model, spec, options.schedule.seed);
  const IdxDataset held_out(data.test);

  Narrator narrator(launch);
  narrator.Params(SettingsOf(options, group));
  narrator.Say(Concat("Training ", options.model, " on ", data.train.count(),
                      " images of ", data.classes, " classes, with ",
                      group.description(), "."));
  Checkpointer checkpointer(launch, group, options.model);
  Confusion confusion;
  const Progress last = Train(
      *model, IdxDataset(data.train), options.schedule, group,
      [&](const Progress& progress) {
        narrator.Metrics(progress.steps_done,
                         {{"loss", JsonNumber(progress.loss)},
                          {"lr", JsonNumber(progress.learning_rate)}});
        const std::string line =
            Concat("epoch ", progress.epoch, "/", options.schedule.epochs,
                   "  step ", progress.steps_done, "/", progress.total_steps,
                   "  loss ", Fixed(progress.loss, 4), "  ",
                   Fixed(progress.images_per_second, 0), " images/s");
        if (progress.resumed)
          narrator.Say(
              Concat("Resumed after step ", progress.steps_done - 1, "."));
        if (!progress.ends_epoch) {
          if (narrator.HasBeenSilentLong()) narrator.Say(line);
          return;
        }
        confusion = Evaluate(*model, held_out, data.classes, group);
        const double accuracy = Scores(confusion).accuracy;
        narrator.Metrics(
            progress.steps_done,
            {{"accuracy", JsonNumber(accuracy)},
             {"images_per_second", JsonNumber(progress.images_per_second)}});
        narrator.Say(Concat(line, "  held-out accuracy ",
                            Fixed(100 * accuracy, 2), "%"));
      },
      &checkpointer);
  if (last.stopped) {
    narrator.Say(
        Concat("Stopped by SIGTERM after step ", last.steps_done, "."));
    return kExitToResume;
  }
  if (!last.ends_epoch)
    confusion = Evaluate(*model, held_out, data.classes, group);

  JsonMembers facts = SettingsOf(options, group);
  facts.insert(facts.end(),
               {{"steps", std::to_string(last.steps_done)},
                {"images_per_second", JsonNumber(last.images_per_second)},
                {"weight_checksums", AgreedChecksums(*model, group)}});
  if (group.rank() != 0) return EXIT_SUCCESS;
  std::vector<std::string> class_names;
  while (std::ssize(class_names) < data.classes)
    class_names.push_back(std::to_string(class_names.size()));
  SaveModel(*model, options);
  WriteWholeFile(options.out / "report.json",
                 RenderReport(confusion, class_names, facts));
  const Scores scores(confusion);
  WarnOfUndefinedScores(scores, narrator);
  narrator.Say(Concat("Accuracy ", Fixed(100 * scores.accuracy, 2), "% on ",
                      scores.images, " held-out images."));
  return EXIT_SUCCESS;
}

}  // namespace muster::trainer
