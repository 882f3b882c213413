// Serves the page itself, which holds nothing private and finds its view from
// the URL.

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "common/base/process.h"
#include "common/base/units.h"
#include "scheduler/web/page_files.h"
#include "scheduler/web/routes.h"

namespace muster::scheduler {
namespace {

absl::StatusOr<std::string> ReadPageFile(const std::string& path) {
  // For work on the page, without building the scheduler again.
  if (const std::string folder = GetEnv("MUSTER_WEB_DIR");
      !folder.empty() && !absl::StrContains(path, ".."))
    return ReadFile(folder + path, 16 * kMiB);
  const auto file = std::ranges::find(PageFiles(), path, &PageFile::path);
  if (file != PageFiles().end()) return std::string(file->content);
  return absl::NotFoundError(
      PageFiles().empty() ? "this scheduler was built without the web page; "
                            "build it with MUSTER_BUILD_WEB"
                          : "the page has no such file; load the page again");
}

const char* PageFileType(std::string_view path) {
  if (path.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (path.ends_with(".css")) return "text/css; charset=utf-8";
  if (path.ends_with(".svg")) return "image/svg+xml";
  return "text/html; charset=utf-8";
}

void SendPageFile(const httplib::Request& request,
                  httplib::Response& response) {
  if (request.path.starts_with("/api/") ||
      request.path.starts_with("/files/")) {
    Refuse(
        absl::NotFoundError("there is no such route; docs/web.md lists them"),
        response);
    return;
  }
  // Their names change with their content.
  const bool is_asset = request.path.starts_with("/assets/");
  const std::string path =
      is_asset || request.path == "/favicon.svg" ? request.path : "/index.html";
  absl::StatusOr<std::string> content = ReadPageFile(path);
  if (!content.ok()) {
    Refuse(content.status(), response);
    return;
  }
  response.set_header("Cache-Control",
                      is_asset ? "max-age=31536000, immutable" : "no-cache");
  response.set_content(*std::move(content), PageFileType(path));
}

}  // namespace

void AddPageRoute(httplib::Server& http) {
  http.Get(R"([\s\S]*)", SendPageFile);
}

}  // namespace muster::scheduler
