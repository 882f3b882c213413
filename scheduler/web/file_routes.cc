// Gives users' files a URL each, for links and pictures.

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/connection.h"
#include "muster/v1/data_service.pb.h"
#include "muster/v1/job_service.pb.h"
#include "scheduler/web/raw_call.h"
#include "scheduler/web/routes.h"

namespace muster::scheduler {
namespace {

// Those that can hold no script.
constexpr std::array<std::pair<std::string_view, const char*>, 6> kImageTypes =
    {{{".png", "image/png"},
      {".jpg", "image/jpeg"},
      {".jpeg", "image/jpeg"},
      {".gif", "image/gif"},
      {".webp", "image/webp"},
      {".bmp", "image/bmp"}}};

// Returns its Content-Type.
std::string DescribeFile(const httplib::Request& request,
                         const v1::FileEntry& entry,
                         httplib::Response& response) {
  const Path path = entry.path();
  const auto* image = std::ranges::find(
      kImageTypes, absl::AsciiStrToLower(path.extension().native()),
      [](const auto& type) { return type.first; });
  const bool is_shown =
      image != kImageTypes.end() && !request.has_param("download");
  response.set_header(
      "Content-Disposition",
      absl::StrCat(is_shown ? "inline" : "attachment", "; filename*=UTF-8''",
                   PercentEncoded(path.filename().native())));
  // Beside the page's policy: were it ever drawn, it has no origin.
  response.set_header("Content-Security-Policy", "sandbox");
  // A job's last save changes while it runs.
  const std::string attempt = request.get_param_value("attempt");
  const bool may_change =
      request.has_param("job") && (attempt.empty() || attempt == "0");
  response.set_header("Cache-Control",
                      may_change ? "no-cache" : "private, max-age=60");
  return is_shown ? image->second : "application/octet-stream";
}

template <typename Number>
absl::StatusOr<Number> NumberIn(const httplib::Request& request,
                                const char* name) {
  Number number = 0;
  if (!request.has_param(name) ||
      absl::SimpleAtoi(request.get_param_value(name), &number))
    return number;
  return absl::InvalidArgumentError(absl::StrCat(name, " must be a number"));
}

// Reads one file from a call. It keeps a message ahead, so that the end of a
// file that turns out to be damaged is never sent.
template <typename Reply>
class FileReader {
 public:
  FileReader(const Gateway& gateway, const std::string& method,
             const std::string& authorization)
      : call_(gateway.channel, method, authorization) {}

  absl::StatusOr<v1::FileEntry> Start(const std::string& request) {
    if (call_.Write(request)) call_.EndWrites();
    RETURN_IF_ERROR(ReadAhead());
    const v1::FileEntry first = ahead_ && !ahead_->parts().empty()
                                    ? ahead_->parts(0).entry()
                                    : v1::FileEntry();
    if (ahead_) RETURN_IF_ERROR(Advance());
    return first;
  }

  // Sends some of the bytes from `offset`, which must not go back.
  bool Send(size_t offset, size_t length, httplib::DataSink& sink) {
    while (offset >= start_ + bytes_.size()) {
      if (!ahead_ || !Advance().ok()) return false;
    }
    return offset >= start_ &&
           sink.write(&bytes_[offset - start_],
                      std::min(length, start_ + bytes_.size() - offset));
  }

 private:
  absl::Status ReadAhead() {
    ahead_.reset();
    const std::optional<std::string> message = call_.Read();
    if (!message) return FromGrpc(call_.Finish());
    return ahead_.emplace().ParseFromString(*message)
               ? absl::OkStatus()
               : absl::InternalError("a reply cannot be read");
  }

  absl::Status Advance() {
    start_ += bytes_.size();
    bytes_.clear();
    for (const v1::FilePart& part : ahead_->parts()) bytes_ += part.data();
    return ReadAhead();
  }

  RawCall call_;
  std::optional<Reply> ahead_;
  std::string bytes_;
  size_t start_ = 0;  // Of `bytes_`, in the file.
};

template <typename Reply, typename Wanted>
absl::Status SendFile(const Gateway& gateway, const std::string& method,
                      Wanted wanted, const httplib::Request& request,
                      httplib::Response& response) {
  ASSIGN_OR_RETURN(const std::string authorization,
                   AuthorizationOf(gateway, request));
  RETURN_IF_ERROR(gateway.tokens.Authorize(authorization, method));
  wanted.set_path(request.get_param_value("path"));
  const auto reader =
      std::make_shared<FileReader<Reply>>(gateway, method, authorization);
  ASSIGN_OR_RETURN(const v1::FileEntry entry,
                   reader->Start(wanted.SerializeAsString()));
  if (entry.path() != wanted.path() || entry.kind() != v1::FILE_KIND_REGULAR)
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(wanted.path()),
                     "' is not a file; `muster get` and `muster data get` "
                     "fetch folders and links"));
  const std::string type = DescribeFile(request, entry, response);
  // So that a download which carries on gets the same file.
  response.set_header("ETag", absl::StrCat("\"", entry.digest(), "\""));
  response.set_header("Accept-Ranges", "bytes");
  if (entry.size_bytes() == 0) {
    response.set_content("", type);
    return absl::OkStatus();
  }
  response.set_content_provider(
      entry.size_bytes(), type,
      [reader](size_t offset, size_t length, httplib::DataSink& sink) {
        return reader->Send(offset, length, sink);
      });
  return absl::OkStatus();
}

absl::Status SendOutput(const Gateway& gateway, const httplib::Request& request,
                        httplib::Response& response) {
  ASSIGN_OR_RETURN(const int64_t job, NumberIn<int64_t>(request, "job"));
  ASSIGN_OR_RETURN(const int attempt, NumberIn<int>(request, "attempt"));
  v1::ReadOutputsRequest wanted;
  wanted.set_id(job);
  wanted.set_attempt(attempt);
  return SendFile<v1::ReadOutputsResponse>(
      gateway, "/muster.v1.JobService/ReadOutputs", std::move(wanted), request,
      response);
}

absl::Status SendDatasetFile(const Gateway& gateway,
                             const httplib::Request& request,
                             httplib::Response& response) {
  ASSIGN_OR_RETURN(const int version, NumberIn<int>(request, "version"));
  v1::ReadDatasetRequest wanted;
  wanted.set_name(Printable(request.get_param_value("name")));
  wanted.set_version(version);
  return SendFile<v1::ReadDatasetResponse>(
      gateway, "/muster.v1.DataService/ReadDataset", std::move(wanted), request,
      response);
}

}  // namespace

void AddFileRoutes(const Gateway& gateway, httplib::Server& http) {
  http.Get("/files/outputs", Route(gateway, SendOutput));
  http.Get("/files/data", Route(gateway, SendDatasetFile));
}

}  // namespace muster::scheduler
