#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "trainer/collectives/backends.h"
#include "trainer/collectives/mesh.h"

namespace muster::trainer {
namespace {

class CpuWork final : public c10d::Work {
 public:
  CpuWork(at::Tensor tensor,
          std::function<void(Mesh&, const at::Tensor&)> collective)
      : tensor_(std::move(tensor)),
        collective_(std::move(collective)),
        future_(c10::make_intrusive<c10::ivalue::Future>(
            c10::ListType::ofTensors())) {}

  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
    return future_;
  }

  void Run(Mesh& mesh) const { collective_(mesh, tensor_); }

  void Complete(const std::exception_ptr& error) {
    if (error) {
      future_->setError(error);
    } else {
      future_->markCompleted(c10::IValue(std::vector{tensor_}));
    }
    finish(error);
  }

 private:
  at::Tensor tensor_;
  std::function<void(Mesh&, const at::Tensor&)> collective_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
};

template <typename Value>
std::span<Value> SpanOf(const at::Tensor& tensor) {
  return {static_cast<Value*>(tensor.data_ptr()),
          tensor.nbytes() / sizeof(Value)};
}

void Sum(Mesh& mesh, const at::Tensor& tensor) {
  switch (tensor.scalar_type()) {
    case at::kFloat:
      mesh.AllReduceSum(SpanOf<float>(tensor));
      break;
    case at::kDouble:
      mesh.AllReduceSum(SpanOf<double>(tensor));
      break;
    case at::kLong:
      mesh.AllReduceSum(SpanOf<int64_t>(tensor));
      break;
    default:
      TORCH_CHECK(false, "the CPU backend cannot sum tensors of ",
                  tensor.scalar_type());
  }
}

class CpuBackend final : public c10d::Backend {
 public:
  CpuBackend(const Launch& launch, Mesh mesh, std::chrono::nanoseconds& held_up)
      : Backend(launch.rank, launch.world_size),
        mesh_(std::move(mesh)),
        held_up_(held_up) {
    if (mesh_.UsesTcp())
      worker_ =
          std::jthread([this](const std::stop_token& stop) { Serve(stop); });
  }

  // NOLINTNEXTLINE(readability-const-return-type): as the base class has it.
  const std::string getBackendName() const override {
    return mesh_.Transports();
  }

  c10::intrusive_ptr<c10d::Work> allreduce(
      std::vector<at::Tensor>& tensors,
      const c10d::AllreduceOptions& options) override {
    TORCH_CHECK(options.reduceOp == c10d::ReduceOp::SUM,
                "the CPU backend reduces only by sum");
    return Enqueue(tensors, Sum);
  }

  c10::intrusive_ptr<c10d::Work> broadcast(
      std::vector<at::Tensor>& tensors,
      const c10d::BroadcastOptions& options) override {
    return Enqueue(tensors, [root = static_cast<int>(options.rootRank)](
                                Mesh& mesh, const at::Tensor& tensor) {
      mesh.Broadcast(SpanOf<std::byte>(tensor), root);
    });
  }

 private:
  c10::intrusive_ptr<c10d::Work> Enqueue(
      const std::vector<at::Tensor>& tensors,
      std::function<void(Mesh&, const at::Tensor&)> collective) {
    TORCH_CHECK(tensors.size() == 1 && tensors[0].is_cpu() &&
                    tensors[0].is_non_overlapping_and_dense(),
                "the CPU backend takes one dense CPU tensor at a time");
    auto work = c10::make_intrusive<CpuWork>(tensors[0], std::move(collective));
    if (!worker_.joinable()) {
      const auto began = std::chrono::steady_clock::now();
      Carry(*work);
      held_up_ += std::chrono::steady_clock::now() - began;
      return work;
    }
    {
      const std::scoped_lock lock(mutex_);
      queue_.push_back(work);
    }
    queued_.notify_one();
    return work;
  }

  void Serve(const std::stop_token& stop) {
    while (true) {
      std::unique_lock lock(mutex_);
      if (!queued_.wait(lock, stop, [this] { return !queue_.empty(); })) return;
      const c10::intrusive_ptr<CpuWork> work = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      Carry(*work);
    }
  }

  void Carry(CpuWork& work) {
    try {
      if (!failure_) work.Run(mesh_);
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    work.Complete(failure_);
  }

  Mesh mesh_;
  std::chrono::nanoseconds& held_up_;
  // After one the streams are out of step, so all later work fails too.
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<c10::intrusive_ptr<CpuWork>> queue_;
  std::jthread worker_;  // Last, so that it stops first.
};

}  // namespace

c10::intrusive_ptr<c10d::Backend> MakeCpuBackend(
    const Launch& launch, const RendezvousStore& store,
    std::chrono::milliseconds timeout, std::chrono::nanoseconds& held_up) {
  return c10::make_intrusive<CpuBackend>(launch, Mesh(launch, store, timeout),
                                         held_up);
}

}  // namespace muster::trainer
