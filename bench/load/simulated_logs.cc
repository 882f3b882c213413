#include "bench/load/simulated_logs.h"

#include <algorithm>
#include <random>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "muster/agent/v1/agent_service.grpc.pb.h"

namespace muster::bench {
namespace {

namespace wire = agent::v1;

// One of a task's logs.
struct SimulatedLog {
  // Adds what was written up to now to the request. Returns how many lines.
  int Collect(absl::Time now, bool last, wire::AppendLogsRequest& request) {
    std::string text;
    const bool is_output = chunk.kind() == wire::LogChunk::KIND_UNSPECIFIED;
    int lines = 0;
    for (; next <= now; next += interval, ++lines, ++step) {
      if (chunk.kind() == wire::LogChunk::KIND_TIMES) {
        text.append(16, '\0');
      } else if (is_output) {
        absl::StrAppendFormat(&text,
                              "%d epoch 3, step %6d: loss 0.6931, accuracy "
                              "0.5012, 1873 images/s\n",
                              absl::ToUnixMicros(next), step);
      } else {
        absl::StrAppendFormat(
            &text, "{\"step\":%d,\"metrics\":{%s}}\n", step,
            chunk.kind() == wire::LogChunk::KIND_USAGE
                ? R"("cpus":7.5,"memory_bytes":9e9,"gpu0":0.97)"
                : R"("loss":0.6931)");
      }
    }
    if (lines == 0 && (!last || chunk.offset() == 0)) return 0;
    (*request.add_chunks() = chunk).set_data(text);
    chunk.set_offset(chunk.offset() + std::ssize(text));
    chunk.set_follows(chunk.offset());
    return is_output ? lines : 0;
  }

  wire::LogChunk chunk;  // Without data.
  absl::Duration interval = absl::Seconds(1);
  absl::Time next = absl::InfiniteFuture();
  int step = 0;
};

struct SimulatedTask {
  wire::AppendLogsRequest header;
  std::vector<SimulatedLog> logs;  // The events first.
};

}  // namespace

class SimulatedLogs::Node final
    : grpc::ClientBidiReactor<wire::ShipLogsRequest, wire::ShipLogsResponse> {
 public:
  Node(SimulatedLogs& all, Connection connection, int number)
      : all_(all),
        connection_(std::move(connection)),
        stub_(connection_.channel()),
        random_(number) {}

  void Start() {
    const absl::MutexLock lock(mutex_);
    for (auto& [job, task] : tasks_) BeginWriting(task);
    call_ = connection_.NewCall(absl::InfiniteDuration());
    call_->set_wait_for_ready(true);
    stub_.async()->ShipLogs(call_.get(), this);
    AddHold();
    StartRead(&response_);
    StartCall();
  }

  void Stop() {
    call_->TryCancel();
    RemoveHold();
  }

  void BeginTask(const wire::Assignment& assignment) {
    const absl::MutexLock lock(mutex_);
    SimulatedTask& task = tasks_[assignment.id().job()] = {};
    *task.header.mutable_task() = assignment.id();
    task.header.set_log_limit_bytes(assignment.log_limit_bytes());
    task.logs.resize(2);
    task.logs[0].chunk.set_kind(wire::LogChunk::KIND_EVENTS);
    task.logs[1].chunk.set_kind(wire::LogChunk::KIND_USAGE);
    // A real task is read each second at first, and then every ten.
    task.logs[1].interval = absl::Seconds(all_.is_started_ ? 1 : 10);
    for (int i = 0; i < assignment.processes(); ++i) {
      for (const auto kind :
           {wire::LogChunk::KIND_TIMES, wire::LogChunk::KIND_UNSPECIFIED}) {
        wire::LogChunk& chunk = task.logs.emplace_back().chunk;
        chunk.set_kind(kind);
        chunk.set_rank(assignment.first_rank() + i);
      }
    }
    if (all_.is_started_) BeginWriting(task);
  }

  bool EndTask(int64_t job, std::function<void()> stored) {
    struct Call {
      std::unique_ptr<grpc::ClientContext> context;
      wire::AppendLogsRequest request;
      wire::AppendLogsResponse response;
    };
    const absl::MutexLock lock(mutex_);
    auto task = tasks_.extract(job);
    if (task.empty() || !all_.is_started_) return false;
    const auto call = std::make_shared<Call>(
        connection_.NewCall(absl::Minutes(1)), task.mapped().header);
    for (SimulatedLog& log : task.mapped().logs)
      all_.lines_ += log.Collect(SteadyNow(), /*last=*/true, call->request);
    if (call->request.chunks().empty()) return false;
    call->request.set_last(true);
    all_.mutex_.lock();
    ++all_.open_calls_;
    all_.mutex_.unlock();
    stub_.async()->AppendLogs(
        call->context.get(), &call->request, &call->response,
        [&all = all_, call,
         stored = std::move(stored)](const grpc::Status& status) {
          stored();
          all.EndCall(FromGrpc(status));
        });
    return true;
  }

  void SendIfDue(absl::Time now) {
    if (absl::ToUnixMicros(now) < due_us_) return;
    const absl::MutexLock lock(mutex_);
    request_.Clear();
    lines_in_flight_ = 0;
    absl::Time next = now + absl::Seconds(1);
    for (auto& [job, task] : tasks_) {
      // The node's one metric a second is its oldest job's.
      if (SimulatedLog& events = task.logs.front();
          job == tasks_.begin()->first && events.next == absl::InfiniteFuture())
        events.next = now;
      wire::AppendLogsRequest& request = *request_.add_tasks() = task.header;
      for (SimulatedLog& log : task.logs) {
        lines_in_flight_ += log.Collect(now, /*last=*/false, request);
        next = std::min(next, log.next);
      }
      if (request.chunks().empty()) request_.mutable_tasks()->RemoveLast();
    }
    due_us_ = request_.tasks().empty() ? absl::ToUnixMicros(next) : INT64_MAX;
    if (request_.tasks().empty()) return;
    awaited_ = 2;
    StartWrite(&request_);
  }

 private:
  void BeginWriting(SimulatedTask& task) {
    for (SimulatedLog& log : std::span(task.logs).subspan(1))
      log.next =
          SteadyNow() +
          log.interval * std::uniform_real_distribution<double>()(random_);
    // A log's times are written with its lines.
    for (size_t times = 2; times < task.logs.size(); times += 2)
      task.logs[times].next = task.logs[times + 1].next;
  }

  // The write and its answer may be told in either order.
  void Settle() {
    if (--awaited_ == 0) due_us_ = absl::ToUnixMicros(SteadyNow() + pause_);
  }

  void OnWriteDone(bool ok) override {
    const absl::MutexLock lock(mutex_);
    if (ok) Settle();
  }

  void OnReadDone(bool ok) override {
    if (!ok) return;
    const absl::MutexLock lock(mutex_);
    pause_ = absl::Milliseconds(response_.pause_ms());
    for (int i = 0; i < request_.tasks_size(); ++i) {
      const wire::AppendLogsRequest& sent = request_.tasks(i);
      // The last call of one that has ended may have overtaken this batch.
      if (!tasks_.contains(sent.task().job())) continue;
      const wire::LogChunk& first = sent.chunks(0);
      if (response_.tasks(i).ends().empty() ||
          response_.tasks(i).ends(0) !=
              first.offset() + std::ssize(first.data()))
        has_lost_lines_ = true;
    }
    all_.lines_ += lines_in_flight_;
    Settle();
    StartRead(&response_);
  }

  void OnDone(const grpc::Status& status) override {
    all_.EndCall(has_lost_lines_
                     ? absl::DataLossError("the scheduler did not store a line")
                     : (all_.is_started_ || status.error_code() !=
                                                grpc::StatusCode::CANCELLED
                            ? FromGrpc(status)
                            : absl::OkStatus()));
  }

  SimulatedLogs& all_;
  const Connection connection_;
  wire::AgentService::Stub stub_;
  std::atomic<int64_t> due_us_ = 0;

  absl::Mutex mutex_;
  std::mt19937 random_;
  std::map<int64_t, SimulatedTask> tasks_;  // By job.
  std::unique_ptr<grpc::ClientContext> call_;
  wire::ShipLogsRequest request_;
  wire::ShipLogsResponse response_;
  int lines_in_flight_ = 0;
  int awaited_ = 0;
  absl::Duration pause_;
  bool has_lost_lines_ = false;
};

SimulatedLogs::SimulatedLogs() = default;

SimulatedLogs::~SimulatedLogs() { Stop().IgnoreError(); }

absl::Status SimulatedLogs::Connect(const Endpoint& endpoint, int nodes) {
  for (int number = 0; number < nodes; ++number) {
    ASSIGN_OR_RETURN(Connection connection, Connection::Create(endpoint));
    nodes_.push_back(
        std::make_unique<Node>(*this, std::move(connection), number));
  }
  return absl::OkStatus();
}

void SimulatedLogs::Start() {
  mutex_.lock();
  open_calls_ += static_cast<int>(nodes_.size());
  mutex_.unlock();
  is_started_ = true;
  for (const std::unique_ptr<Node>& node : nodes_) node->Start();
  clock_ = std::jthread([this] {
    for (; is_started_; absl::SleepFor(absl::Milliseconds(2))) {
      const absl::Time now = SteadyNow();
      for (const std::unique_ptr<Node>& node : nodes_) node->SendIfDue(now);
    }
  });
}

absl::Status SimulatedLogs::Stop() {
  if (is_started_.exchange(false)) {
    clock_.join();
    for (const std::unique_ptr<Node>& node : nodes_) node->Stop();
  }
  const auto all_closed = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return open_calls_ == 0;
  };
  const absl::MutexLock lock(mutex_, absl::Condition(&all_closed));
  return error_;
}

void SimulatedLogs::BeginTask(int node, const wire::Assignment& assignment) {
  nodes_[node]->BeginTask(assignment);
}

bool SimulatedLogs::EndTask(int node, const wire::TaskId& id,
                            std::function<void()> stored) {
  return nodes_[node]->EndTask(id.job(), std::move(stored));
}

void SimulatedLogs::EndCall(const absl::Status& status) {
  const absl::MutexLock lock(mutex_);
  --open_calls_;
  error_.Update(status);
}

}  // namespace muster::bench
