// The stored folders that calls read.

#ifndef MUSTER_SCHEDULER_API_FOLDERS_H_
#define MUSTER_SCHEDULER_API_FOLDERS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/blob_reader.h"
#include "common/files/entries.h"
#include "muster/v1/file.pb.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/part_sender.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/core/job.h"
#include "scheduler/store/store.h"
#include "scheduler/sweeps/trial_results.h"

namespace muster::scheduler {

struct Folder {
  std::vector<v1::FileEntry> entries;  // By path.
};

// For both, an empty digest is an empty folder.
absl::StatusOr<Entries> ReadEntries(const BlobReader& blobs,
                                    const std::string& digest);
absl::StatusOr<Folder> ReadFolder(const BlobReader& blobs,
                                  const std::string& digest);

// What lies directly in `path`, with each folder's size.
std::vector<v1::FileEntry> ChildrenOf(const Folder& folder,
                                      std::string_view path);

// Answers ListOutputs and its like.
template <typename Request, typename Response>
absl::Status PageOfFiles(const Request& request, const Folder& folder,
                         Response& response) {
  ASSIGN_OR_RETURN(const int size, PageSize(request));
  ASSIGN_OR_RETURN(int64_t next, PageStart(request, 0));
  std::vector<v1::FileEntry> children;
  if (request.has_folder()) children = ChildrenOf(folder, request.folder());
  const std::vector<v1::FileEntry>& entries =
      request.has_folder() ? children : folder.entries;
  for (size_t bytes = 0; next < std::ssize(entries) &&
                         response.entries_size() < size && bytes < kMiB;
       ++next)
    bytes += (*response.add_entries() = entries[next]).ByteSizeLong();
  if (next < std::ssize(entries))
    response.set_next_page_token(absl::StrCat(next));
  return absl::OkStatus();
}

// Sends what lies at or below `path`, which is empty for all. If nothing does,
// the error begins with `lacks`, such as "job 3 left".
absl::Status SendFolder(JobFiles& files, const Folder& folder,
                        std::string_view path, std::string_view lacks,
                        PartSender sender);

// The job whose outputs stand for this one's: itself, or a sweep's best trial.
absl::StatusOr<Job> RequireProducer(Store& store, BestTrials& best_trials,
                                    int64_t id);

// What an attempt left, or has saved so far. 0 is the last that started, or for
// a job that has not ended its last save. Pin the job's saves before reading
// it.
absl::StatusOr<Folder> OutputsOf(JobFiles& files, SaveStore& saves,
                                 const Job& job, int attempt_number);
// How SendFolder should begin its error for those.
std::string DescribeLack(const Job& job);

// Puts a folder where jobs can take it as an input, and returns its digest. It
// counts toward the storage of `owner`, if that is a user of a team.
absl::StatusOr<std::string> PublishFolder(const JobStorage& storage,
                                          const Entries& entries,
                                          const std::string& owner);

// What an input that names a job gets, as the digest of a manifest. Files that
// hold a secret are only for the job's own `reader`, which may be empty. It
// counts toward the storage of `payer`, if there is one.
absl::StatusOr<std::string> OutputsAsInput(const JobStorage& storage,
                                           int64_t id, std::string_view path,
                                           const std::string& reader,
                                           const std::string& payer = "");

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_FOLDERS_H_
