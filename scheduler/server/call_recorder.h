#ifndef MUSTER_SCHEDULER_SERVER_CALL_RECORDER_H_
#define MUSTER_SCHEDULER_SERVER_CALL_RECORDER_H_

#include <memory>

#include "grpcpp/support/server_interceptor.h"
#include "scheduler/api/counters.h"
#include "scheduler/auth/audit_log.h"
#include "scheduler/auth/tokens.h"

namespace muster::scheduler {

// Where calls are recorded.
struct CallSinks {
  const AuditLog& audit;
  Throttle& throttle;
  Counters& counters;
};

// Sees every call that reaches a service, by gRPC or from the web page, so that
// none can forget to be counted or audited.
std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>
MakeCallRecorders(const Tokens& tokens, CallSinks sinks);

// For a call that the gate has turned away, and that no recorder sees.
void RecordRefusal(const Tokens& tokens, CallSinks sinks,
                   std::string_view authorization, std::string_view method,
                   const absl::Status& refusal);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_SERVER_CALL_RECORDER_H_
