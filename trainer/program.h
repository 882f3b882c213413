#ifndef MUSTER_TRAINER_PROGRAM_H_
#define MUSTER_TRAINER_PROGRAM_H_

#include <functional>
#include <string_view>

namespace muster::trainer {

// The frame of a training program: sets up the allocator and SIGTERM, and runs
// `body`, which returns the exit status. An exception is printed after `name`,
// and ends the process: with 2 for an InputError, and otherwise with 1.
int RunProgram(std::string_view name, const std::function<int()>& body);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_PROGRAM_H_
