// muster-train

#include <cstdlib>
#include <iostream>

#include "trainer/check.h"
#include "trainer/predict.h"
#include "trainer/program.h"
#include "trainer/run.h"

int main(int argc, char** argv) {
  using namespace muster::trainer;  // NOLINT(google-build-using-namespace)
  const std::vector<std::string> words(argv + 1, argv + argc);
  return RunProgram("muster-train", [&] {
    if (!words.empty() && words.front() == "predict")
      return Predict({words.begin() + 1, words.end()});
    if (words == std::vector<std::string>{"check"})
      return CheckAllReduce(Launch::From());
    if (const std::optional<Options> options = ParseOptions(words))
      return Run(*options, Launch::From());
    std::cout << Usage();
    return EXIT_SUCCESS;
  });
}
