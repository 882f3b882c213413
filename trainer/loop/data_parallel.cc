#include "trainer/loop/data_parallel.h"

#include <algorithm>
#include <torch/csrc/distributed/c10d/reducer.hpp>
#include <type_traits>

#include "trainer/hardware.h"

namespace muster::trainer {
namespace {

// PyTorch's sizes. The first bucket is small so that communication starts
// early.
constexpr int64_t kFirstBucketBytes = int64_t{1} << 20;
constexpr int64_t kBucketBytes = int64_t{25} << 20;
// Timing a GPU makes it wait, so one step stands for this many.
constexpr int64_t kStepsPerGpuTiming = 50;

// Versions of LibTorch have added switches and lists to the end of the
// constructor, all of which are to be off or empty.
struct Unset {
  // NOLINTBEGIN(google-explicit-constructor): it stands for either.
  operator bool() const { return false; }
  operator std::vector<int64_t>() const { return {}; }
  // NOLINTEND(google-explicit-constructor)
};

template <typename... Arguments>
std::shared_ptr<c10d::Reducer> MakeReducer(const Arguments&... arguments) {
  static_assert(
      sizeof...(Arguments) <= 20,
      "c10d::Reducer's constructor has changed in this version of LibTorch");
  if constexpr (std::is_constructible_v<c10d::Reducer, const Arguments&...>) {
    return std::make_shared<c10d::Reducer>(arguments...);
  } else {
    return MakeReducer(arguments..., Unset());
  }
}

}  // namespace

DataParallel::DataParallel(const std::vector<at::Tensor>& parameters,
                           const Group& group)
    : parameters_(parameters), group_(group) {
  if (group.size() == 1) return;
  for (const at::Tensor& parameter : parameters)
    group.CopyFrom(0, parameter.detach());
  for (const at::Tensor& parameter : parameters)
    hooks_.push_back(parameter.register_hook(
        [this](const at::TensorBase& /*gradient*/) { OnGradient(); }));
  // A guess that gradients come last layer first. After one step the Reducer
  // lays the buckets out again, in the order that it saw.
  auto buckets = std::get<0>(c10d::compute_bucket_assignment_by_size(
      parameters, {kFirstBucketBytes, kBucketBytes}));
  std::ranges::reverse(buckets);
  reducer_ = MakeReducer(
      parameters, buckets, group.process_group(),
      /*expect_sparse_gradients*/ std::vector<bool>(parameters.size()),
      kBucketBytes,
      /*find_unused_parameters*/ false, /*gradient_as_bucket_view*/ true,
      std::unordered_map<size_t, std::string>(), kFirstBucketBytes);
}

DataParallel::~DataParallel() {
  for (size_t i = 0; i < hooks_.size(); ++i)
    parameters_[i].remove_hook(hooks_[i]);
}

void DataParallel::BeginStep() {
  for (const at::Tensor& parameter : parameters_)
    parameter.mutable_grad().reset();
  if (reducer_ == nullptr) return;
  reducer_->prepare_for_forward();
  reducer_->rebuild_buckets();
}

void DataParallel::Backward(const at::Tensor& loss) {
  if (reducer_ == nullptr) {
    loss.backward();
    return;
  }
  const int64_t stands_for = group_.device().is_cuda() ? kStepsPerGpuTiming : 1;
  const bool timed = ++steps_ % stands_for == 0;
  gradients_awaited_ = timed ? parameters_.size() : 0;
  const std::chrono::nanoseconds held_up_before = group_.held_up();
  reducer_->prepare_for_backward({});
  loss.backward();
  if (!timed || gradients_awaited_ > 0) return;
  WaitForStream(group_.device());
  communication_ += stands_for * (Clock::now() - held_up_before - computed_);
}

void DataParallel::OnGradient() {
  if (gradients_awaited_ == 0) return;
  if (--gradients_awaited_ > 0) return;
  WaitForStream(group_.device());
  computed_ = Clock::now() - group_.held_up();
}

}  // namespace muster::trainer
