#ifndef MUSTER_TRAINER_COLLECTIVES_GROUP_H_
#define MUSTER_TRAINER_COLLECTIVES_GROUP_H_

#include <ATen/core/Tensor.h>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "trainer/launch.h"

namespace c10d {
class ProcessGroup;
}  // namespace c10d

namespace muster::trainer {

class PeerWatch;

// The ranks of a run, and this one's device. All ranks must make the same
// collective calls in the same order. If one dies, the others exit.
class Group {
 public:
  // Returns once the ranks have found each other. `device` is auto, cpu or
  // cuda.
  explicit Group(const Launch& launch, const std::string& device = "auto");
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  const Launch& launch() const { return launch_; }
  int rank() const { return launch_.rank; }
  int size() const { return launch_.world_size; }
  at::Device device() const { return device_; }
  // "2 ranks on the CPU, over shared memory"
  const std::string& description() const { return description_; }
  // Null for a lone rank.
  const c10::intrusive_ptr<c10d::ProcessGroup>& process_group() const {
    return process_group_;
  }

  // In place, on a tensor of this rank's device.
  void Sum(const at::Tensor& tensor) const;
  // This one takes a tensor of any device.
  void CopyFrom(int rank, const at::Tensor& tensor) const;

  // These two return the same on all ranks.
  std::vector<double> Sum(std::vector<double> numbers) const;
  std::vector<std::string> Gather(const std::string& text) const;  // By rank.

  // The time so far in collectives that ran on the thread that called them.
  std::chrono::nanoseconds held_up() const { return held_up_; }

 private:
  // Returns what the ranks are connected by.
  std::string Connect();

  const Launch launch_;
  at::Device device_ = at::kCPU;
  std::string description_;
  std::chrono::nanoseconds held_up_{};
  std::unique_ptr<PeerWatch> watch_;
  c10::intrusive_ptr<c10d::ProcessGroup> process_group_;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_COLLECTIVES_GROUP_H_
