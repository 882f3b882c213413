#include "scheduler/web/raw_call.h"

#include <vector>

#include "common/rpc/connection.h"

namespace muster::scheduler {

RawCall::RawCall(const std::shared_ptr<grpc::Channel>& channel,
                 const std::string& method, const std::string& authorization) {
  context_.AddMetadata("authorization", authorization);
  stream_ = grpc::GenericStub(channel).PrepareCall(&context_, method, &queue_);
  stream_->StartCall(this);
  Await();
}

RawCall::~RawCall() {
  if (!finished_) {
    context_.TryCancel();
    while (Read()) {
    }
    Finish();
  }
  queue_.Shutdown();
  Await();
}

bool RawCall::Write(std::string_view message) {
  const grpc::Slice slice(message.data(), message.size());
  stream_->Write(grpc::ByteBuffer(&slice, 1), this);
  return Await();
}

void RawCall::EndWrites() {
  stream_->WritesDone(this);
  Await();
}

std::optional<std::string> RawCall::Read() {
  grpc::ByteBuffer buffer;
  stream_->Read(&buffer, this);
  std::vector<grpc::Slice> slices;
  if (!Await() || !buffer.Dump(&slices).ok()) return std::nullopt;
  std::string message;
  message.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices)
    message.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  return message;
}

grpc::Status RawCall::Finish() {
  grpc::Status status;
  stream_->Finish(&status, this);
  Await();
  finished_ = true;
  return status;
}

bool RawCall::Await() {
  void* tag = nullptr;
  bool succeeded = false;
  return queue_.Next(&tag, &succeeded) && succeeded;
}

}  // namespace muster::scheduler
