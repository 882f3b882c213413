#ifndef MUSTER_CLI_CLIENT_DOWNLOAD_H_
#define MUSTER_CLI_CLIENT_DOWNLOAD_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "common/base/unique_fd.h"
#include "common/files/digest.h"
#include "common/files/tree_writer.h"
#include "muster/v1/file.pb.h"

namespace muster::cli {

// Writes a stream of files into a folder. It checks each file against its
// digest, or, where the entry has none, fills that in.
class Download {
 public:
  explicit Download(Path folder) : folder_(std::move(folder)) {}
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  // Removes a file that did not arrive whole.
  ~Download();

  // Puts what lies in this folder of the stream at the top. Nothing else may
  // come, but the folders above it.
  void Unwrap(const std::string& folder) { wrapper_ = folder + "/"; }

  // Has `read` add the stream. If its URLs cannot be fetched from here, it is
  // read again without them.
  absl::Status Read(absl::FunctionRef<absl::Status(bool takes_urls)> read);

  absl::Status Add(const v1::FilePart& part) { return Add(part, part.data()); }
  absl::Status Add(
      const google::protobuf::RepeatedPtrField<v1::FilePart>& parts);

  absl::StatusOr<std::vector<v1::FileEntry>> Finish();

 private:
  absl::Status Add(const v1::FilePart& part, std::string_view data);
  void DropUnfinishedFile();
  // For a file with the bytes of an earlier one.
  absl::Status AddTwin(v1::FileEntry entry);
  absl::Status FinishFile();

  const Path folder_;
  std::string wrapper_;
  std::optional<TreeWriter> writer_;
  std::vector<v1::FileEntry> entries_;
  // By path, of the first `indexed_` of them.
  std::map<std::string, size_t> places_;
  size_t indexed_ = 0;
  UniqueFd file_;
  int64_t file_bytes_ = 0;
  Hasher hasher_;
  bool misses_bucket_ = false;
};

// "Fetched 2 files (3 MiB) into results: a, b"
std::string DescribeDownload(const std::vector<v1::FileEntry>& entries,
                             const Path& folder);

}  // namespace muster::cli

#endif  // MUSTER_CLI_CLIENT_DOWNLOAD_H_
