#include "cli/client/download.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/s3/s3.h"

namespace muster::cli {

namespace {

constexpr size_t kUrlsAtOnce = 8;

// One for each part, which is empty unless that has a URL.
absl::StatusOr<std::vector<std::string>> GetBodies(
    const google::protobuf::RepeatedPtrField<v1::FilePart>& parts) {
  std::vector<std::string> bodies(parts.size());
  const size_t urls = std::ranges::count_if(parts, &v1::FilePart::has_url);
  if (urls == 0) return bodies;
  ASSIGN_OR_RETURN(const S3Library* s3, S3Library::Load());
  std::atomic<int> next = 0;
  RETURN_IF_ERROR(RunInParallel(std::min(urls, kUrlsAtOnce), [&] {
    for (int i = 0; (i = next++) < parts.size();) {
      if (parts[i].has_url())
        RETURN_IF_ERROR(
            s3->Get(SignedUrl::Of(parts[i].url()), bodies[i], nullptr));
    }
    return absl::OkStatus();
  }));
  return bodies;
}

}  // namespace

Download::~Download() { DropUnfinishedFile(); }

void Download::DropUnfinishedFile() {
  if (file_.valid()) unlink((folder_ / entries_.back().path()).c_str());
  file_.Close();
  file_bytes_ = 0;
  hasher_.Finish();
}

absl::Status Download::Read(absl::FunctionRef<absl::Status(bool)> read) {
  absl::Status status = read(/*takes_urls=*/true);
  if (!std::exchange(misses_bucket_, false)) return status;
  DropUnfinishedFile();
  entries_.clear();
  return read(/*takes_urls=*/false);
}

absl::Status Download::Add(const v1::FilePart& part, std::string_view data) {
  if (part.has_entry()) {
    RETURN_IF_ERROR(FinishFile());
    // Only now, so that a request that fails leaves no empty folder.
    if (!writer_) {
      ASSIGN_OR_RETURN(writer_, TreeWriter::Open(folder_));
    }
    v1::FileEntry entry = part.entry();
    if (!entry.path().starts_with(wrapper_)) return absl::OkStatus();
    entry.mutable_path()->erase(0, wrapper_.size());
    if (entry.kind() == v1::FILE_KIND_REGULAR && !entry.link_target().empty()) {
      entry.mutable_link_target()->erase(0, wrapper_.size());
      return AddTwin(std::move(entry));
    }
    entries_.push_back(entry);
    // The writer takes only whole entries, and has no use for the value.
    if (entry.kind() == v1::FILE_KIND_REGULAR && entry.digest().empty())
      entry.set_digest(DigestOf(""));
    ASSIGN_OR_RETURN(file_, writer_->Create(entry));
  }
  if (!file_.valid()) return absl::OkStatus();
  hasher_.Add(data);
  file_bytes_ += std::ssize(data);
  return WriteAll(file_.get(), data, folder_ / entries_.back().path());
}

absl::Status Download::Add(
    const google::protobuf::RepeatedPtrField<v1::FilePart>& parts) {
  const absl::StatusOr<std::vector<std::string>> bodies = GetBodies(parts);
  misses_bucket_ = !bodies.ok();
  RETURN_IF_ERROR(bodies.status());
  for (int i = 0; i < parts.size(); ++i)
    RETURN_IF_ERROR(
        Add(parts[i], parts[i].has_url() ? (*bodies)[i] : parts[i].data()));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::FileEntry>> Download::Finish() {
  RETURN_IF_ERROR(FinishFile());
  if (writer_) RETURN_IF_ERROR(writer_->Finish());
  return std::move(entries_);
}

absl::Status Download::AddTwin(v1::FileEntry entry) {
  for (; indexed_ < entries_.size(); ++indexed_)
    places_[entries_[indexed_].path()] = indexed_;
  const auto place = places_.find(entry.link_target());
  if (place == places_.end() ||
      entries_[place->second].kind() != v1::FILE_KIND_REGULAR)
    return absl::DataLossError(
        absl::StrCat("the stored copy of ", entry.path(), " is missing"));
  entry.set_digest(entries_[place->second].digest());
  entry.set_size_bytes(entries_[place->second].size_bytes());
  const Path source = folder_ / entry.link_target();
  ASSIGN_OR_RETURN(const bool linked,
                   writer_->Link(entries_.emplace_back(entry), source));
  if (linked) return absl::OkStatus();
  ASSIGN_OR_RETURN(const UniqueFd from, OpenRegularFile(source));
  ASSIGN_OR_RETURN(const UniqueFd to, writer_->Create(entry));
  return CopyBytes(from.get(), to.get(), entry.size_bytes(),
                   folder_ / entry.path());
}

absl::Status Download::FinishFile() {
  if (!file_.valid()) return absl::OkStatus();
  file_.Close();
  v1::FileEntry& entry = entries_.back();
  const std::string digest = hasher_.Finish();
  entry.set_size_bytes(std::exchange(file_bytes_, 0));
  if (entry.digest().empty()) entry.set_digest(digest);
  if (entry.digest() == digest) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("the stored copy of ", entry.path(),
                   " is damaged: it is not what was written"));
}

std::string DescribeDownload(const std::vector<v1::FileEntry>& entries,
                             const Path& folder) {
  std::vector<std::string> names;
  int64_t bytes = 0;
  for (const v1::FileEntry& entry : entries) {
    if (entry.kind() != v1::FILE_KIND_DIRECTORY) names.push_back(entry.path());
    bytes += entry.size_bytes();
  }
  return absl::StrCat("Fetched ", Count(std::ssize(names), "file"), " (",
                      FormatSize(bytes), ") into ", folder.native(), ": ",
                      ListSome(names, 6));
}

}  // namespace muster::cli
