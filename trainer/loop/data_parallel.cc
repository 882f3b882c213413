#include "trainer/loop/data_parallel.h"

#include <algorithm>
#include <torch/csrc/distributed/c10d/reducer.hpp>
#include <type_traits>

namespace muster::trainer {
namespace {

// PyTorch's sizes. The first bucket is small so that communication starts
// early.
constexpr int64_t kFirstBucketBytes = int64_t{1} << 20;
constexpr int64_t kBucketBytes = int64_t{25} << 20;

// Versions of LibTorch have added switches to the end of the constructor, all
// of which are to be off.
template <typename... Arguments>
std::shared_ptr<c10d::Reducer> MakeReducer(const Arguments&... arguments) {
  static_assert(
      sizeof...(Arguments) <= 14,
      "c10d::Reducer's constructor has changed in this version of LibTorch");
  if constexpr (std::is_constructible_v<c10d::Reducer, const Arguments&...>) {
    return std::make_shared<c10d::Reducer>(arguments...);
  } else {
    return MakeReducer(arguments..., false);
  }
}

}  // namespace

DataParallel::DataParallel(const std::vector<at::Tensor>& parameters,
                           const Group& group)
    : parameters_(parameters) {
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

void DataParallel::BeginStep() {
  for (const at::Tensor& parameter : parameters_)
    parameter.mutable_grad().reset();
  reducer_->prepare_for_forward();
  reducer_->rebuild_buckets();
}

void DataParallel::Backward(const at::Tensor& loss) {
  reducer_->prepare_for_backward({});
  loss.backward();
}

}  // namespace muster::trainer
