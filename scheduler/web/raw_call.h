#ifndef MUSTER_SCHEDULER_WEB_RAW_CALL_H_
#define MUSTER_SCHEDULER_WEB_RAW_CALL_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "grpcpp/generic/generic_stub.h"

namespace muster::scheduler {

// A blocking call of any method, with its messages as bytes.
class RawCall {
 public:
  RawCall(const std::shared_ptr<grpc::Channel>& channel,
          const std::string& method, const std::string& authorization);
  RawCall(const RawCall&) = delete;
  RawCall& operator=(const RawCall&) = delete;
  // Cancels it, unless it has finished.
  ~RawCall();

  // False once the call has ended.
  bool Write(std::string_view message);
  void EndWrites();
  // Nothing after the last.
  std::optional<std::string> Read();
  grpc::Status Finish();

 private:
  bool Await();

  grpc::ClientContext context_;
  grpc::CompletionQueue queue_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  bool finished_ = false;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_WEB_RAW_CALL_H_
