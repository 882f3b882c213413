#ifndef MUSTER_SCHEDULER_API_FOLLOW_CALL_H_
#define MUSTER_SCHEDULER_API_FOLLOW_CALL_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "scheduler/api/call.h"
#include "scheduler/api/followers.h"
#include "scheduler/api/stream.h"
#include "scheduler/auth/caller.h"
#include "scheduler/core/ids.h"

namespace muster::scheduler {

// Serves a streaming call from the steps of a Stepper, and then deletes itself.
template <typename Message>
class FollowCall final : public grpc::ServerWriteReactor<Message>,
                         Followers::Follower {
 public:
  FollowCall(const Authenticator& auth, Followers& followers,
             grpc::CallbackServerContext& context, JobId job,
             Stepper<Message> next)
      : auth_(auth),
        followers_(followers),
        context_(context),
        next_(std::move(next)),
        is_added_(followers.Add(*this, job)) {
    if (is_added_) {
      followers.Resume(*this);
      return;
    }
    this->Finish(ToGrpc(absl::ResourceExhaustedError(absl::StrCat(
        "the limit of ", Followers::kMost,
        " watches, or log streams, is reached; close some, and try again"))));
  }

 private:
  absl::StatusOr<Step<Message>> TakeStep(bool job_may_have_changed) {
    if (!caller_) {
      ASSIGN_OR_RETURN(caller_, AdmitCaller(auth_, context_));
    }
    RETURN_IF_ERROR(CheckStillWanted(auth_, context_, *caller_));
    return next_(*caller_, job_may_have_changed);
  }

  void Advance(bool job_may_have_changed) override {
    absl::StatusOr<Step<Message>> step = TakeStep(job_may_have_changed);
    if (!step.ok() || (step->is_last && !step->message))
      return this->Finish(ToGrpc(step.status()));
    if (!step->message) return followers_.Sleep(*this, step->wait);
    message_ = *std::move(step->message);
    if (step->is_last)
      return this->StartWriteAndFinish(&message_, {}, grpc::Status::OK);
    this->StartWrite(&message_);
  }

  void OnWriteDone(bool ok) override {
    ok ? followers_.Resume(*this) : this->Finish(grpc::Status::CANCELLED);
  }

  void OnCancel() override { followers_.Wake(*this); }

  void OnDone() override {
    if (is_added_) followers_.Remove(*this);
    delete this;
  }

  const Authenticator auth_;
  Followers& followers_;
  grpc::CallbackServerContext& context_;
  const Stepper<Message> next_;
  const bool is_added_;
  std::optional<Caller> caller_;
  Message message_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_FOLLOW_CALL_H_
