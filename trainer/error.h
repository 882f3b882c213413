#ifndef MUSTER_TRAINER_ERROR_H_
#define MUSTER_TRAINER_ERROR_H_

#include <stdexcept>

#include "trainer/text.h"

namespace muster::trainer {

// The trainer reports failures by exception, as LibTorch does. This one means
// that the user's options or data are at fault.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_ERROR_H_
