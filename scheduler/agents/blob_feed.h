#ifndef MUSTER_SCHEDULER_AGENTS_BLOB_FEED_H_
#define MUSTER_SCHEDULER_AGENTS_BLOB_FEED_H_

#include <deque>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "grpcpp/support/server_callback.h"
#include "scheduler/agents/messages.h"
#include "scheduler/blobs/job_files.h"

namespace muster::scheduler {

// Answers the nodes' requests for blobs, in turn, on a few threads of its own.
// So however many nodes stage, other calls find a thread and a core. Safe for
// any number of threads.
class BlobFeed {
 public:
  explicit BlobFeed(JobFiles& files);
  ~BlobFeed();

  absl::StatusOr<wire::DescribeBlobsResponse> Describe(
      const wire::DescribeBlobsRequest& request) const;
  // The result deletes itself when the call is over.
  grpc::ServerUnaryReactor* Fetch(const wire::FetchBlobsRequest& request,
                                  wire::FetchBlobsResponse& response);

 private:
  class Call;

  void Work();
  absl::Status Answer(const wire::FetchBlobsRequest& request,
                      wire::FetchBlobsResponse& response) const;

  JobFiles& files_;
  absl::Mutex mutex_;
  std::deque<Call*> waiting_ ABSL_GUARDED_BY(mutex_);
  int answers_in_memory_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stop_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> workers_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AGENTS_BLOB_FEED_H_
