// The stored folders that calls read.

#ifndef MUSTER_SCHEDULER_API_FOLDERS_H_
#define MUSTER_SCHEDULER_API_FOLDERS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "muster/v1/file.pb.h"
#include "scheduler/api/backend.h"
#include "scheduler/api/part_sender.h"

namespace muster::scheduler {

struct Folder {
  std::vector<v1::FileEntry> entries;  // By path.
  BlobStore blobs;
};

absl::StatusOr<Folder> ReadFolder(const BlobStore& blobs,
                                  const std::string& digest);

// Sends what lies at or below `path`, which is empty for all. If nothing does,
// the error begins with `lacks`, such as "job 3 left".
absl::Status SendFolder(const Backend& backend, const Folder& folder,
                        std::string_view path, std::string_view lacks,
                        PartSender sender);

// The job whose outputs stand for this one's: itself, or a sweep's best trial.
absl::StatusOr<Job> RequireProducer(const Backend& backend, int64_t id);

// Of an attempt that has ended. 0 is the last that started.
absl::StatusOr<Folder> OutputsOf(const Backend& backend, const Job& job,
                                 int attempt_number);

// What an input that names a job gets, as the digest of a manifest.
absl::StatusOr<std::string> OutputsAsInput(const Backend& backend, int64_t id,
                                           std::string_view path);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_FOLDERS_H_
