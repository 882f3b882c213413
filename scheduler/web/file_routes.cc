// Gives users' files a URL each, for links and pictures.

#include <array>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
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
  response.set_header("Cache-Control", "private, max-age=60");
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

// The rest of a file whose first part has been read. A read that fails breaks
// the connection, so that no browser keeps a damaged file.
template <typename Reply>
bool SendParts(Reply& reply, RawCall& call, httplib::DataSink& sink) {
  while (true) {
    for (const v1::FilePart& part : reply.parts()) {
      if (!part.data().empty() &&
          !sink.write(part.data().data(), part.data().size()))
        return false;
    }
    const std::optional<std::string> message = call.Read();
    if (!message) break;
    if (!reply.ParseFromString(*message)) return false;
  }
  if (!call.Finish().ok()) return false;
  sink.done();
  return true;
}

template <typename Reply, typename Wanted>
absl::Status SendFile(const Gateway& gateway, const std::string& method,
                      Wanted wanted, const httplib::Request& request,
                      httplib::Response& response) {
  ASSIGN_OR_RETURN(const std::string authorization,
                   AuthorizationOf(gateway, request));
  RETURN_IF_ERROR(gateway.tokens.Authorize(authorization, method));
  wanted.set_path(request.get_param_value("path"));
  const auto call =
      std::make_shared<RawCall>(gateway.channel, method, authorization);
  if (call->Write(wanted.SerializeAsString())) call->EndWrites();
  const auto reply = std::make_shared<Reply>();
  const std::optional<std::string> first = call->Read();
  if (!first) RETURN_IF_ERROR(call->Finish());
  if (!first || !reply->ParseFromString(*first) || reply->parts().empty() ||
      reply->parts(0).entry().path() != wanted.path() ||
      reply->parts(0).entry().kind() != v1::FILE_KIND_REGULAR)
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(wanted.path()),
                     "' is not a file; `muster get` and `muster data get` "
                     "fetch folders and links"));
  response.set_chunked_content_provider(
      DescribeFile(request, reply->parts(0).entry(), response),
      [call, reply](size_t /*offset*/, httplib::DataSink& sink) {
        return SendParts(*reply, *call, sink);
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
