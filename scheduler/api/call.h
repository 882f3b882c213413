// What the services' methods share, between gRPC's types and ours.

#ifndef MUSTER_SCHEDULER_API_CALL_H_
#define MUSTER_SCHEDULER_API_CALL_H_

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "common/base/status.h"
#include "common/rpc/connection.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/sync_stream.h"
#include "scheduler/api/backend.h"
#include "scheduler/api/stream.h"

namespace muster::scheduler {

// Empty if the call has none of that name.
inline std::string_view MetadataOf(const grpc::ServerContextBase& context,
                                   const char* name) {
  const auto entry = context.client_metadata().find(name);
  return entry == context.client_metadata().end()
             ? std::string_view()
             : std::string_view(entry->second.data(), entry->second.size());
}

inline absl::StatusOr<Caller> CallerOf(const Backend& backend,
                                       const grpc::ServerContextBase& context) {
  return backend.tokens.Identify(MetadataOf(context, "authorization"));
}

// For a new call, which now has a thread.
inline absl::StatusOr<Caller> AdmitCaller(
    const Backend& backend, const grpc::ServerContextBase& context) {
  RETURN_IF_ERROR(backend.store.CheckLease());
  ASSIGN_OR_RETURN(Caller caller, CallerOf(backend, context));
  RETURN_IF_ERROR(backend.tokens.CheckOpenCalls(caller));
  return caller;
}

// Whether the client has left, or has lost a right that it had at the `start`.
inline bool IsAbandoned(const Backend& backend,
                        const grpc::ServerContext& context,
                        const Caller& start) {
  const absl::StatusOr<Caller> now = CallerOf(backend, context);
  return context.IsCancelled() || !now.ok() ||
         (!now->is_admin && (start.is_admin || !std::ranges::includes(
                                                   now->queues, start.queues)));
}

inline grpc::Status ForCaller(
    const Backend& backend, const grpc::ServerContext& context,
    absl::FunctionRef<absl::Status(const Caller&)> serve) {
  const absl::StatusOr<Caller> caller = AdmitCaller(backend, context);
  const absl::Status status = caller.ok() ? serve(*caller) : caller.status();
  if (!absl::IsCancelled(status) || context.IsCancelled())
    return ToGrpc(status);
  // A stream was abandoned, and its client is there to hear why.
  absl::Status cause = CallerOf(backend, context).status();
  cause.Update(absl::PermissionDeniedError(
      "your rights have changed meanwhile; try again"));
  return ToGrpc(cause);
}

template <typename Response>
grpc::Status Reply(absl::StatusOr<Response> result, Response* response) {
  if (!result.ok()) return ToGrpc(result.status());
  *response = *std::move(result);
  return grpc::Status::OK;
}

template <typename Message>
Stream<Message> StreamTo(const Backend& backend, grpc::ServerContext* context,
                         grpc::ServerWriter<Message>* writer) {
  const auto is_abandoned =
      [&backend, context,
       start = CallerOf(backend, *context).value_or(Caller())] {
        return IsAbandoned(backend, *context, start);
      };
  return {.write =
              [=](const Message& message) {
                return !is_abandoned() && writer->Write(message);
              },
          .is_cancelled = is_abandoned};
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_CALL_H_
