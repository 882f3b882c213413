#ifndef MUSTER_TRAINER_GPU_CHECK_CHECKER_H_
#define MUSTER_TRAINER_GPU_CHECK_CHECKER_H_

#include <filesystem>
#include <functional>
#include <string>

#include "trainer/collectives/group.h"
#include "trainer/models/classifier.h"

namespace muster::trainer {

// Sums are ordered differently on a GPU, and the difference grows with each
// step.
inline constexpr double kWeightTolerance = 1e-3;

// Keeps the score of the checks, which every rank makes, and has rank 0 print.
class Checker {
 public:
  explicit Checker(const Group& group);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  const Group& group() const { return group_; }
  // An empty folder of this rank's.
  const std::filesystem::path& scratch() const { return scratch_; }
  bool all_passed() const { return all_passed_; }

  void Say(const std::string& line) const;
  // A check passes only if it does on every rank.
  void Expect(bool holds, const std::string& claim);
  // An exception fails `name`. A lone rank then goes on; several could not
  // agree on where they are.
  void Try(const std::string& name, const std::function<void()>& checks);

 private:
  const Group& group_;
  std::filesystem::path scratch_;
  bool all_passed_ = true;
};

double LargestDifference(const Classifier& one, const Classifier& other);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_GPU_CHECK_CHECKER_H_
