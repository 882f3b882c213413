#ifndef MUSTER_BENCH_LOAD_HEAD_H_
#define MUSTER_BENCH_LOAD_HEAD_H_

#include <sys/types.h>

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "common/rpc/connection.h"

namespace muster::bench {

// A real muster-scheduler on loopback, with its state in a folder that is
// removed with this object.
class Head {
 public:
  explicit Head(Path folder) : folder_(std::move(folder)) {}
  Head(const Head&) = delete;
  Head& operator=(const Head&) = delete;
  ~Head();

  Path Database() const { return folder_ / "muster.db"; }

  // Returns once it listens.
  absl::Status Start();
  // With SIGKILL.
  void Kill();

  absl::StatusOr<Endpoint> ForUser() const { return With("admin.token"); }
  absl::StatusOr<Endpoint> ForAgents() const { return With("agent.token"); }

  // Both since its last start.
  absl::Duration CpuTime() const;
  int64_t PeakMemoryBytes() const;

 private:
  absl::StatusOr<Endpoint> With(const char* token_file) const;

  const Path folder_;
  Address address_ = {.host = "127.0.0.1", .port = 0};
  pid_t pid_ = 0;
};

}  // namespace muster::bench

#endif  // MUSTER_BENCH_LOAD_HEAD_H_
