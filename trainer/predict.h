#ifndef MUSTER_TRAINER_PREDICT_H_
#define MUSTER_TRAINER_PREDICT_H_

#include <string>
#include <vector>

namespace muster::trainer {

// `muster-train predict`, given the words after that. Returns the exit status.
int Predict(const std::vector<std::string>& words);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_PREDICT_H_
