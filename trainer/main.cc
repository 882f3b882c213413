// muster-train

#include <c10/util/Exception.h>
#include <malloc.h>

#include <cstdlib>
#include <iostream>

#include "trainer/error.h"
#include "trainer/run.h"

namespace {

[[noreturn]] void Fail(const std::string& message, int exit_status) {
  std::cerr << "muster-train: " + message + "\n";
  // Unloading LibTorch would only delay the next attempt.
  std::_Exit(exit_status);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace muster::trainer;  // NOLINT(google-build-using-namespace)
  // Every step frees and allocates the same large tensors. Left alone, malloc
  // would give them back to the kernel each time, and fault them in again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  try {
    const std::optional<Options> options =
        ParseOptions({argv + 1, argv + argc});
    if (options) return Run(*options, Launch::From());
    std::cout << Usage();
    return EXIT_SUCCESS;
  } catch (const InputError& error) {
    Fail(error.what(), 2);
  } catch (const c10::Error& error) {
    Fail(error.what_without_backtrace(), EXIT_FAILURE);
  } catch (const std::exception& error) {
    Fail(error.what(), EXIT_FAILURE);
  }
}
