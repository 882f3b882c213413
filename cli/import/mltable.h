// Azure ML's tables of labelled images: an MLTable file, which names files of
// JSON Lines.

#ifndef MUSTER_CLI_IMPORT_MLTABLE_H_
#define MUSTER_CLI_IMPORT_MLTABLE_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "cli/import/field.h"
#include "cli/import/import.h"
#include "cli/submit/snapshot.h"

namespace muster::cli {

struct LabelledImages {
  Selection selection;
  std::map<std::string, std::string>
      addresses;  // By the file that each leads to.
};

// Adds the images of the table that `data` names, as SPLIT/LABEL/FILE. The rows
// have addresses in the cloud, whose ends are looked for in the folders here.
absl::Status AddLabelledImages(const Field& data,
                               const std::string& label_column,
                               const std::string& split, Import& context,
                               LabelledImages& images);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_MLTABLE_H_
