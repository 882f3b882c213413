#include "trainer/gpu_check/checker.h"

#include <ATen/ATen.h>

#include <cstdlib>
#include <iostream>

#include "trainer/error.h"

namespace muster::trainer {

Checker::Checker(const Group& group) : group_(group) {
  std::string path =
      std::filesystem::temp_directory_path() / "muster-check-XXXXXX";
  if (mkdtemp(path.data()) == nullptr)
    throw std::runtime_error(Concat("cannot make ", path, "; set TMPDIR"));
  scratch_ = path;
}

Checker::~Checker() {
  std::error_code ignored;
  std::filesystem::remove_all(scratch_, ignored);
}

void Checker::Say(const std::string& line) const {
  if (group_.rank() == 0) std::cout << line + "\n" << std::flush;
}

void Checker::Expect(bool holds, const std::string& claim) {
  holds = group_.Sum(std::vector{holds ? 0.0 : 1.0}).front() == 0 && holds;
  all_passed_ = all_passed_ && holds;
  Say((holds ? "ok      " : "FAILED  ") + claim);
}

void Checker::Try(const std::string& name,
                  const std::function<void()>& checks) {
  try {
    checks();
  } catch (const std::exception& error) {
    if (group_.size() > 1) throw;
    const std::string cause = error.what();
    Expect(false, Concat(name, ": ", cause.substr(0, cause.find('\n'))));
    std::cerr << cause + "\n";
  }
}

double LargestDifference(const Classifier& one, const Classifier& other) {
  const NamedTensors others = other.TrainedTensors();
  std::vector<at::Tensor> largest;
  for (const auto& [name, tensor] : one.TrainedTensors())
    largest.push_back((tensor.cpu() - others.at(name).cpu()).abs().max());
  return at::stack(largest).max().item<double>();  // It keeps a NaN.
}

}  // namespace muster::trainer
