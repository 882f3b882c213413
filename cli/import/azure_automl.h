// Azure ML's automated image classification, as `muster train` does it.

#ifndef MUSTER_CLI_IMPORT_AZURE_AUTOML_H_
#define MUSTER_CLI_IMPORT_AZURE_AUTOML_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/import/field.h"
#include "cli/import/import.h"
#include "cli/submit/snapshot.h"

namespace muster::cli {

// The --input that says where the images are.
inline constexpr char kImagesInput[] = "images";

struct AutoMlJob {
  std::string name;
  std::string experiment;
  std::map<std::string, std::string> trainer_options;
  std::vector<std::string> trainer_words;  // What follows "--".
  bool searches = true;
  // As train/LABEL/FILE and val/LABEL/FILE.
  Selection images;
};

absl::StatusOr<AutoMlJob> ReadAutoMlJob(const Field& root, Import& context);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_AZURE_AUTOML_H_
