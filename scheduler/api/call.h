// What the services' methods share, between gRPC's types and ours.

#ifndef MUSTER_SCHEDULER_API_CALL_H_
#define MUSTER_SCHEDULER_API_CALL_H_

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/sync_stream.h"
#include "scheduler/api/stream.h"
#include "scheduler/auth/caller.h"
#include "scheduler/auth/tokens.h"
#include "scheduler/store/store.h"

namespace muster::scheduler {

// What tells who makes a call, and whether this scheduler may answer it.
struct Authenticator {
  const Tokens& tokens;
  const Store& store;
};

// Empty if the call has none of that name.
inline std::string_view MetadataOf(const grpc::ServerContextBase& context,
                                   const char* name) {
  const auto entry = context.client_metadata().find(name);
  return entry == context.client_metadata().end()
             ? std::string_view()
             : std::string_view(entry->second.data(), entry->second.size());
}

inline absl::StatusOr<Caller> CallerOf(const Authenticator& auth,
                                       const grpc::ServerContextBase& context) {
  return auth.tokens.Identify(MetadataOf(context, "authorization"));
}

// For a new call.
inline absl::StatusOr<Caller> AdmitCaller(
    const Authenticator& auth, const grpc::ServerContextBase& context) {
  RETURN_IF_ERROR(auth.store.CheckLease());
  ASSIGN_OR_RETURN(Caller caller, CallerOf(auth, context));
  RETURN_IF_ERROR(auth.tokens.CheckOpenCalls(caller));
  return caller;
}

// Fails if the client has left, or has lost a right that it had at the `start`.
inline absl::Status CheckStillWanted(const Authenticator& auth,
                                     const grpc::ServerContextBase& context,
                                     const Caller& start) {
  if (context.IsCancelled()) return absl::CancelledError();
  ASSIGN_OR_RETURN(const Caller now, CallerOf(auth, context));
  return now.is_admin || (!start.is_admin &&
                          std::ranges::includes(now.queues, start.queues))
             ? absl::OkStatus()
             : absl::PermissionDeniedError(
                   "your rights have changed meanwhile; try again");
}

inline grpc::Status ForCaller(
    const Authenticator& auth, const grpc::ServerContext& context,
    absl::FunctionRef<absl::Status(const Caller&)> serve) {
  absl::StatusOr<Caller> caller = AdmitCaller(auth, context);
  if (caller.ok())
    caller->connection = absl::StrCat(caller->name, "@", context.peer());
  const absl::Status status = caller.ok() ? serve(*caller) : caller.status();
  if (!absl::IsCancelled(status) || context.IsCancelled())
    return ToGrpc(status);
  // A stream was abandoned, and its client is there to hear why.
  absl::Status cause = CheckStillWanted(auth, context, *caller);
  cause.Update(status);
  return ToGrpc(cause);
}

template <typename Response>
grpc::Status Reply(absl::StatusOr<Response> result, Response* response) {
  if (!result.ok()) return ToGrpc(result.status());
  *response = *std::move(result);
  return grpc::Status::OK;
}

template <typename Message>
Stream<Message> StreamTo(const Authenticator& auth,
                         grpc::ServerContext* context,
                         grpc::ServerWriter<Message>* writer) {
  const auto is_abandoned =
      [auth, context, start = CallerOf(auth, *context).value_or(Caller())] {
        return !CheckStillWanted(auth, *context, start).ok();
      };
  return {.write =
              [=](const Message& message) {
                return !is_abandoned() && writer->Write(message);
              },
          .is_cancelled = is_abandoned};
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_CALL_H_
