#include "tests/simulation/head.h"

#include <array>
#include <memory>

#include "scheduler/agents/messages.h"
#include "scheduler/policy/default_policy.h"

namespace muster::simulation {
namespace {

// Short, so that many of a run's faults outlast them.
constexpr core::Timeouts kTimeouts = {.node = absl::Seconds(4),
                                      .probation = absl::Seconds(20)};

}  // namespace

void Head::Submit(const core::Submission& submission) {
  const auto known = requests_since_start_.find(submission.request_id);
  std::optional<core::JobId> id =
      known != requests_since_start_.end()
          ? known->second
          : store_.FindRequest(submission.owner, submission.request_id).value();
  if (!id) {
    const absl::StatusOr<core::JobId> made =
        cluster_->jobs().Submit(submission);
    if (!made.ok()) return;
    id = *made;
  }
  open_.replies[submission.request_id] =
      requests_since_start_[submission.request_id] = *id;
}

void Head::Start(core::Instant now) {
  cluster_.emplace(store_.Load().value(),
                   std::make_unique<core::DefaultPolicy>(), kTimeouts, now);
}

void Head::Crash() {
  cluster_.reset();
  requests_since_start_.clear();
  open_ = {};
  settled_.clear();
  flushed_.clear();
}

void Head::Settle() {
  open_.changes = cluster_->Settle();
  SharingAuditor::CheckGuaranteesAreReclaimed(*cluster_);
  settled_.push_back(std::exchange(open_, {}));
}

void Head::Flush() {
  for (Batch& batch : std::exchange(settled_, {})) {
    Require(store_.Commit(std::array{&std::as_const(batch.changes)}).ok(),
            "a commit failed");
    auditor_.Committed(batch.changes);
    flushed_.push_back(std::move(batch));
  }
}

void Head::Announce() {
  for (const Batch& batch : std::exchange(flushed_, {})) {
    for (const core::Orders& orders : batch.changes.orders) {
      wire::AttachResponse response =
          core::ToWire(orders, /*log_limit_bytes=*/0);
      if (orders.complete) response.set_cluster_id(store_.cluster_id());
      send_(orders.stream_id, std::move(response));
    }
    for (const auto& [request_id, id] : batch.replies)
      auditor_.Acknowledged(request_id, id);
  }
}

}  // namespace muster::simulation
