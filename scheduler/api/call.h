// What the services' methods share, between gRPC's types and ours.

#ifndef MUSTER_SCHEDULER_API_CALL_H_
#define MUSTER_SCHEDULER_API_CALL_H_

#include <string_view>

#include "grpcpp/server_context.h"
#include "scheduler/api/backend.h"

namespace muster::scheduler {

// Empty if the call has none of that name.
inline std::string_view MetadataOf(const grpc::ServerContext& context,
                                   const char* name) {
  const auto entry = context.client_metadata().find(name);
  return entry == context.client_metadata().end()
             ? std::string_view()
             : std::string_view(entry->second.data(), entry->second.size());
}

inline absl::StatusOr<Caller> CallerOf(const Backend& backend,
                                       const grpc::ServerContext& context) {
  return backend.tokens.Identify(MetadataOf(context, "authorization"));
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_CALL_H_
