#include "trainer/program.h"

#include <c10/util/Exception.h>
#include <malloc.h>
#include <sys/prctl.h>

#include <climits>
#include <cstdlib>
#include <iostream>

#include "trainer/checkpoint/stop_signal.h"
#include "trainer/error.h"
#include "trainer/launch.h"

namespace muster::trainer {

int RunProgram(std::string_view name, const std::function<int()>& body) {
  // Every step frees and allocates the same large tensors. Left alone, malloc
  // would give them back to the kernel each time, and fault them in again.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  // Where it is set, `muster stacks` may read only a process that allows it.
  if (const std::string supervisor = ProcessEnvironment("MUSTER_PTRACER");
      !supervisor.empty())
    prctl(PR_SET_PTRACER, std::strtoul(supervisor.c_str(), nullptr, 10));
  if (!ProcessEnvironment("MUSTER_CHECKPOINT_DIR").empty()) ExitOnStopSignal();
  std::string message;
  int status = EXIT_FAILURE;
  try {
    return body();
  } catch (const InputError& error) {
    message = Printable(error.what());
    status = 2;
  } catch (const c10::OutOfMemoryError& error) {
    message = Concat(error.what_without_backtrace(),
                     "\nWith --accumulate 4, the same batch needs about a "
                     "quarter of the memory.");
  } catch (const c10::Error& error) {
    message = error.what_without_backtrace();
  } catch (const std::exception& error) {
    message = error.what();
  }
  std::cerr << Concat(name, ": ", message, "\n");
  // Unloading LibTorch would only delay the next attempt.
  std::_Exit(status);
}

}  // namespace muster::trainer
