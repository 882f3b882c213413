#ifndef MUSTER_TRAINER_WEIGHTS_STATE_DICT_H_
#define MUSTER_TRAINER_WEIGHTS_STATE_DICT_H_

#include <string>
#include <string_view>

#include "trainer/export/safetensors.h"

namespace muster::trainer {

// Whether it begins like either format of torch.save.
bool IsTorchFile(std::string_view file);

// The dict of tensors that the file is, or has under a usual key such as
// "state_dict". Throws InputError, without the file's name.
NamedTensors ReadStateDict(std::string file);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_WEIGHTS_STATE_DICT_H_
