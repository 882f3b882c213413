// What the agent's bulk calls have in common.
#ifndef MUSTER_AGENT_TRANSFER_CALLS_H_
#define MUSTER_AGENT_TRANSFER_CALLS_H_

#include <cstddef>
#include <functional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "agent/transfer/blob_fetcher.h"
#include "grpcpp/client_context.h"

namespace muster::agent {

// Turns what a slow, restarting or full scheduler says into UNAVAILABLE.
absl::Status MarkPassing(const absl::Status& status);

using CallDone = std::function<void(grpc::Status)>;

// Waits for the call that `start` begins with this context, and cancels it once
// it is no longer wanted.
absl::Status AwaitCall(grpc::ClientContext& call,
                       absl::FunctionRef<bool()> interrupted,
                       absl::FunctionRef<void(CallDone)> start);

// Has some threads work off the numbers below `count`, lowest first, until one
// fails. Each thread has a buffer, and `stopped` says when to give up.
absl::Status ForEachInParallel(
    size_t count, size_t threads, const Interrupted& interrupted,
    absl::FunctionRef<absl::Status(size_t number, std::string& buffer,
                                   const Interrupted& stopped)>
        work);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_TRANSFER_CALLS_H_
