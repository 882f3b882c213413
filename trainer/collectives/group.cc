#include "trainer/collectives/group.h"

#include <ATen/ops/from_blob.h>
#include <torch/cuda.h>

#include <cstdlib>
#include <iostream>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "trainer/collectives/backends.h"
#include "trainer/collectives/peer_watch.h"
#include "trainer/collectives/socket.h"
#include "trainer/error.h"
#include "trainer/hardware.h"

namespace muster::trainer {
namespace {

// How long a rank waits for the others, at the start and in each collective.
constexpr std::chrono::minutes kTimeout(10);

c10::intrusive_ptr<c10d::Store> MeetAtStore(const Launch& launch) {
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

// The main thread may be stuck in a collective, so nothing can be unwound.
[[noreturn]] void ExitAfterDeathOf(int rank) {
  std::cerr << Concat("rank ", rank,
                      " has died, or its machine is out of reach, so this rank "
                      "stops too; that one's log says why\n");
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

Group::Group(const Launch& launch, const std::string& device)
    : launch_(launch) {
  const bool cuda = ShouldUseCuda(
      launch, device, IsBuiltWithCuda(),
      IsBuiltWithCuda() ? static_cast<int>(torch::cuda::device_count()) : 0);
  if (cuda) device_ = UseGpu(launch.local_rank);
  if (size() == 1) {
    description_ = Concat("1 rank on ", cuda ? "a GPU" : "the CPU");
  } else {
    description_ = Concat(size(), " ranks on ", cuda ? "GPUs" : "the CPU",
                          ", over ", Connect());
  }
  if (launch.has_fake_gpus && !cuda) description_ += " (the GPUs are fake)";
}

std::string Group::Connect() {
  const c10::intrusive_ptr<c10d::Store> store = MeetAtStore(launch_);
  const RendezvousStore keys = {
      .set = [&](const std::string& key,
                 const std::string& value) { store->set(key, value); },
      .get = [&](const std::string& key) { return store->get_to_str(key); }};
  watch_ =
      std::make_unique<PeerWatch>(launch_, keys, kTimeout, ExitAfterDeathOf);
  const bool cuda = device_.is_cuda();
  const c10::intrusive_ptr<c10d::Backend> backend =
      cuda ? MakeNcclBackend(launch_, store, kTimeout)
           : MakeCpuBackend(launch_, keys, kTimeout, held_up_);
  const auto type = cuda ? c10d::ProcessGroup::BackendType::NCCL
                         : c10d::ProcessGroup::BackendType::CUSTOM;
  process_group_ =
      c10::make_intrusive<c10d::ProcessGroup>(store, rank(), size());
  process_group_->setBackend(device_.type(), type, backend);
  process_group_->setDefaultBackend(type);
  return cuda ? "NCCL" : backend->getBackendName();
}

Group::~Group() {
  if (!device_.is_cuda() || size() == 1) return;
  if (std::uncaught_exceptions() == 0) {
    process_group_->shutdown();
  } else {
    // Its destructor would wait for peers that may be gone, and print its own
    // complaint before the cause.
    std::ignore = process_group_.release();
  }
}

void Group::Sum(const at::Tensor& tensor) const {
  if (size() == 1) return;
  std::vector<at::Tensor> tensors = {tensor};
  process_group_->allreduce(tensors)->wait();
}

void Group::CopyFrom(int rank, const at::Tensor& tensor) const {
  if (size() == 1) return;
  std::vector<at::Tensor> tensors = {tensor.to(device_)};
  process_group_->broadcast(tensors, {.rootRank = rank})->wait();
  if (tensor.device() != device_) tensor.copy_(tensors.front());
}

std::vector<double> Group::Sum(std::vector<double> numbers) const {
  if (size() == 1 || numbers.empty()) return numbers;
  const at::Tensor here =
      at::from_blob(numbers.data(), {std::ssize(numbers)}, at::kDouble);
  const at::Tensor on_device = here.to(device_);
  Sum(on_device);
  here.copy_(on_device);
  return numbers;
}

std::vector<std::string> Group::Gather(const std::string& text) const {
  std::vector<double> lengths(size());
  lengths[rank()] = static_cast<double>(text.size());
  std::vector<std::string> texts;
  texts.reserve(size());
  for (const double length : Sum(lengths)) {
    const int rank = static_cast<int>(texts.size());
    std::string& theirs = texts.emplace_back(
        rank == this->rank() ? text
                             : std::string(static_cast<size_t>(length), '\0'));
    if (!theirs.empty())
      CopyFrom(rank,
               at::from_blob(theirs.data(), {std::ssize(theirs)}, at::kByte));
  }
  return texts;
}

}  // namespace muster::trainer
