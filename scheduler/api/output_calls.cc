#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/blob_sender.h"
#include "common/files/manifest.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/paging.h"

namespace muster::scheduler {
namespace {

absl::StatusOr<std::vector<v1::FileEntry>> OutputsOf(const Backend& backend,
                                                     int64_t id) {
  ASSIGN_OR_RETURN(const Job job, RequireJob(backend, id));
  if (!job.end_time) {
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id,
                     " has not ended, and its outputs are stored when it does; "
                     "`muster wait ",
                     id, "` waits for that"));
  }
  if (job.attempts.empty()) return std::vector<v1::FileEntry>();
  return backend.files.Outputs(job.attempts.back());
}

absl::Status NoSuchOutput(const v1::ReadOutputsRequest& request,
                          const std::vector<v1::FileEntry>& entries) {
  std::vector<std::string> paths;
  paths.reserve(entries.size());
  for (const v1::FileEntry& entry : entries)
    paths.push_back(Printable(entry.path()));
  return absl::NotFoundError(absl::StrCat(
      "job ", request.id(), " left no '", Printable(request.path()),
      "'; it left ", paths.empty() ? "no files" : ListSome(paths, 10)));
}

}  // namespace

absl::StatusOr<v1::ListOutputsResponse> ListOutputs(
    const Backend& backend, const v1::ListOutputsRequest& request) {
  ASSIGN_OR_RETURN(const int size, PageSize(request));
  ASSIGN_OR_RETURN(int64_t next, PageStart(request, 0));
  ASSIGN_OR_RETURN(const std::vector<v1::FileEntry> entries,
                   OutputsOf(backend, request.id()));
  v1::ListOutputsResponse response;
  for (size_t bytes = 0; next < std::ssize(entries) &&
                         response.entries_size() < size && bytes < kMiB;
       ++next) {
    bytes += (*response.add_entries() = entries[next]).ByteSizeLong();
  }
  if (next < std::ssize(entries))
    response.set_next_page_token(absl::StrCat(next));
  return response;
}

absl::Status ReadOutputs(const Backend& backend,
                         const v1::ReadOutputsRequest& request,
                         const Stream<v1::ReadOutputsResponse>& stream) {
  ASSIGN_OR_RETURN(const std::vector<v1::FileEntry> entries,
                   OutputsOf(backend, request.id()));
  v1::ReadOutputsResponse response;
  size_t bytes = 0;
  const auto add = [&](v1::OutputPart part) {
    bytes += part.ByteSizeLong();
    response.mutable_parts()->Add(std::move(part));
    if (bytes < kChunkBytes) return absl::OkStatus();
    bytes = 0;
    return stream.Send(std::exchange(response, {}));
  };
  bool found = request.path().empty();
  for (const v1::FileEntry& entry : entries) {
    if (!request.path().empty() && !IsWithin(entry.path(), request.path()))
      continue;
    found = true;
    v1::OutputPart part;
    *part.mutable_entry() = entry;
    if (entry.kind() != v1::FILE_KIND_REGULAR) {
      RETURN_IF_ERROR(add(std::move(part)));
      continue;
    }
    RETURN_IF_ERROR(ForEachChunk(backend.files.blobs().PathOf(entry.digest()),
                                 [&](std::string chunk, bool /*last*/) {
                                   part.set_data(std::move(chunk));
                                   return add(std::exchange(part, {}));
                                 }));
  }
  return found ? stream.Send(response) : NoSuchOutput(request, entries);
}

}  // namespace muster::scheduler
