#include "trainer/collectives/group.h"

#include <ATen/Context.h>
#include <ATen/ops/from_blob.h>
#include <torch/cuda.h>

#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "trainer/collectives/backends.h"
#include "trainer/collectives/socket.h"
#include "trainer/error.h"
#include "trainer/hardware.h"

namespace muster::trainer {
namespace {

// How long a rank waits for the others, at the start and in each collective.
constexpr std::chrono::minutes kTimeout(10);

c10::intrusive_ptr<c10d::Store> MeetAtStore(const Launch& launch) {
  if (launch.world_size == 1) return c10::make_intrusive<c10d::HashStore>();
  c10d::TCPStoreOptions options;
  options.port = launch.master_port;
  options.isServer = launch.rank == 0 && !launch.launcher_serves_store;
  options.waitWorkers = false;
  options.timeout = kTimeout;
  if (options.isServer) {
    // By itself the store would listen on every address, also for a local run.
    options.masterListenFd =
        Socket::Listen(launch.master_address, launch.master_port).Release();
  } else {
    // The store's own retries back off by up to seconds.
    Socket::Connect(launch.master_address, launch.master_port,
                    std::chrono::steady_clock::now() + kTimeout);
  }
  return c10::make_intrusive<c10d::PrefixStore>(
      "muster-train" + launch.restart_count,
      c10::make_intrusive<c10d::TCPStore>(launch.master_address, options));
}

// Older versions of LibTorch lack these two.
template <typename ProcessGroup>
void SetDefaultBackend(ProcessGroup& group,
                       typename ProcessGroup::BackendType type) {
  if constexpr (requires { group.setDefaultBackend(type); })
    group.setDefaultBackend(type);
}

template <typename ProcessGroup>
void ShutDown(ProcessGroup& group) {
  if constexpr (requires { group.shutdown(); }) group.shutdown();
}

}  // namespace

Group::Group(const Launch& launch, const std::string& device)
    : rank_(launch.rank), size_(launch.world_size) {
  const bool cuda = ShouldUseCuda(
      launch, device, IsBuiltWithCuda(),
      IsBuiltWithCuda() ? static_cast<int>(torch::cuda::device_count()) : 0);
  if (cuda) {
    device_ =
        at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(launch.local_rank));
    at::globalContext().setDeterministicCuDNN(true);
  }
  const c10::intrusive_ptr<c10d::Store> store = MeetAtStore(launch);
  const c10::intrusive_ptr<c10d::Backend> backend =
      cuda ? MakeNcclBackend(launch, store, kTimeout)
           : MakeCpuBackend(launch, *store, kTimeout, held_up_);
  const auto type = cuda ? c10d::ProcessGroup::BackendType::NCCL
                         : c10d::ProcessGroup::BackendType::CUSTOM;
  process_group_ = c10::make_intrusive<c10d::ProcessGroup>(store, rank_, size_);
  process_group_->setBackend(device_.type(), type, backend);
  SetDefaultBackend(*process_group_, type);

  description_ =
      size_ == 1 ? Concat("1 rank on ", cuda ? "a GPU" : "the CPU")
                 : Concat(size_, " ranks on ",
                          cuda ? "GPUs, over NCCL"
                               : "the CPU, over " + backend->getBackendName());
  if (launch.has_fake_gpus && !cuda) description_ += " (the GPUs are fake)";
}

Group::~Group() {
  // After a failure the peers may be gone, and NCCL would wait for them.
  if (device_.is_cuda() && std::uncaught_exceptions() == 0)
    ShutDown(*process_group_);
}

void Group::Sum(const at::Tensor& tensor) const {
  std::vector<at::Tensor> tensors = {tensor};
  process_group_->allreduce(tensors)->wait();
}

void Group::CopyFrom(int rank, const at::Tensor& tensor) const {
  std::vector<at::Tensor> tensors = {tensor.to(device_)};
  process_group_->broadcast(tensors, {.rootRank = rank})->wait();
  if (tensor.device() != device_) tensor.copy_(tensors.front());
}

std::vector<double> Group::Sum(std::vector<double> numbers) const {
  if (size_ == 1 || numbers.empty()) return numbers;
  const at::Tensor here =
      at::from_blob(numbers.data(), {std::ssize(numbers)}, at::kDouble);
  const at::Tensor on_device = here.to(device_);
  Sum(on_device);
  here.copy_(on_device);
  return numbers;
}

std::vector<std::string> Group::Gather(const std::string& text) const {
  std::vector<double> lengths(size_);
  lengths[rank_] = static_cast<double>(text.size());
  std::vector<std::string> texts;
  texts.reserve(size_);
  for (const double length : Sum(lengths)) {
    const int rank = static_cast<int>(texts.size());
    std::string& theirs = texts.emplace_back(
        rank == rank_ ? text : std::string(static_cast<size_t>(length), '\0'));
    if (!theirs.empty())
      CopyFrom(rank,
               at::from_blob(theirs.data(), {std::ssize(theirs)}, at::kByte));
  }
  return texts;
}

}  // namespace muster::trainer
