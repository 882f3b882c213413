#ifndef MUSTER_TRAINER_EXPORT_PICTURES_H_
#define MUSTER_TRAINER_EXPORT_PICTURES_H_

#include <filesystem>

#include "trainer/data/dataset.h"
#include "trainer/export/report.h"

namespace muster::trainer {

// Writes the worst mistakes below `out`, as the model saw them, and notes their
// paths in `results`. It writes none of samples that are not pixels.
void WritePictures(const Dataset& scored, const std::filesystem::path& out,
                   SplitResults& results);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_EXPORT_PICTURES_H_
