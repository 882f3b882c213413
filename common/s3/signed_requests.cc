#include "common/s3/signed_requests.h"

#include <aws/core/utils/xml/XmlSerializer.h>
#include <curl/curl.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/s3/signed_url.h"
#include "common/tls/ca_bundle.h"

namespace muster {
namespace {

constexpr int kTries = 4;
constexpr absl::Duration kFirstPause = absl::Milliseconds(200);
constexpr size_t kLongestErrorBody = 16384;
// NOLINTBEGIN(google-runtime-int): libcurl takes and gives `long`.
using CurlNumber = long;
// NOLINTEND(google-runtime-int)
constexpr CurlNumber kConnectSeconds = 5;
constexpr CurlNumber kStallSeconds = 20;

// One request, which either has a `body` or fills `answer`.
struct Exchange {
  const SignedUrl& url;
  std::optional<std::string_view> body;
  std::string& answer;
  const S3Library::Interrupted& interrupted;
  size_t limit = 0;
};

size_t TakeBytes(char* data, size_t /*one*/, size_t size, void* opaque) {
  Exchange& exchange = *static_cast<Exchange*>(opaque);
  if (exchange.answer.size() + size > exchange.limit) return 0;
  exchange.answer.append(data, size);
  return size;
}

int CheckWanted(void* opaque, curl_off_t /*to_get*/, curl_off_t /*got*/,
                curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  const auto& interrupted = static_cast<Exchange*>(opaque)->interrupted;
  return interrupted && interrupted() ? 1 : 0;
}

std::string ErrorCodeIn(const std::string& body) {
  using Aws::Utils::Xml::XmlDocument;
  const XmlDocument document = XmlDocument::CreateFromXmlString(body);
  if (!document.WasParseSuccessful() || document.GetRootElement().IsNull())
    return "";
  auto code = document.GetRootElement().FirstChild("Code");
  return code.IsNull() ? "" : code.GetText();
}

absl::Status Send(Exchange exchange) {
  // It keeps the thread's connections open.
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> kHandle(
      curl_easy_init(), curl_easy_cleanup);
  CURL* curl = kHandle.get();
  curl_easy_reset(curl);
  // Without values, they keep libcurl from adding its own.
  curl_slist* headers =
      curl_slist_append(curl_slist_append(nullptr, "Expect:"), "Content-Type:");
  for (const auto& [name, value] : exchange.url.headers)
    headers =
        curl_slist_append(headers, absl::StrCat(name, ": ", value).c_str());
  const absl::Cleanup free_headers = [&] { curl_slist_free_all(headers); };
  const size_t start = exchange.answer.size();
  const size_t wanted = exchange.body ? 0 : exchange.url.size_bytes;
  exchange.limit = start + std::max(wanted, kLongestErrorBody);
  exchange.answer.reserve(start + wanted);
  curl_easy_setopt(curl, CURLOPT_URL, exchange.url.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, CurlNumber{1});
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, CurlNumber{512} * 1024);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, CurlNumber{1024});
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, TakeBytes);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, CurlNumber{0});
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, CheckWanted);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &exchange);
  if (const std::string bundle = CaBundle(); !bundle.empty())
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle.c_str());
  if (exchange.body) {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PUT");
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(exchange.body->size()));
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is sized.
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, exchange.body->data());
  }
  const CURLcode result = curl_easy_perform(curl);
  CurlNumber http_status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &http_status);
  if (result == CURLE_OK && http_status / 100 == 2 &&
      (exchange.body || exchange.answer.size() == start + wanted))
    return absl::OkStatus();
  const std::string said = exchange.answer.substr(start, kLongestErrorBody);
  exchange.answer.resize(start);
  if (result == CURLE_ABORTED_BY_CALLBACK) return absl::CancelledError();
  if (http_status >= 300)
    return S3Status(static_cast<int>(http_status), ErrorCodeIn(said), "");
  if (result == CURLE_OK || result == CURLE_WRITE_ERROR)
    return absl::AbortedError("the object has another length");
  return S3Status(0, "", curl_easy_strerror(result));
}

absl::Status SendPatiently(const Exchange& exchange) {
  absl::Duration pause = kFirstPause;
  for (int tries = 1;; ++tries, pause *= 2) {
    absl::Status status = Send(exchange);
    if (!absl::IsUnavailable(status) || tries == kTries) return status;
    absl::SleepFor(pause * absl::Uniform(absl::BitGen(), 0.5, 1.5));
  }
}

}  // namespace

absl::Status GetSigned(const SignedUrl& url, std::string& bytes,
                       const S3Library::Interrupted& interrupted) {
  if (url.size_bytes == 0) return absl::OkStatus();  // No range is empty.
  return SendPatiently({url, std::nullopt, bytes, interrupted});
}

absl::Status PutSigned(const SignedUrl& url, std::string_view bytes,
                       const S3Library::Interrupted& interrupted) {
  std::string answer;
  return SendPatiently({url, bytes.empty() ? "" : bytes, answer, interrupted});
}

absl::Status S3Status(int http_status, std::string_view code,
                      std::string_view words) {
  if (http_status <= 0)
    return absl::UnavailableError(
        absl::StrCat("the object store does not answer (", words, ")"));
  // Nothing else of a body is repeated: a user may have named any server.
  if (code.size() > 64 || !std::ranges::all_of(code, absl::ascii_isalnum))
    code = "";
  const std::string said = absl::StrCat(
      "the object store answered ", http_status, code.empty() ? "" : " ", code);
  if (http_status >= 500 || http_status == 429 || http_status == 408 ||
      code == "RequestTimeout" || code == "OperationAborted")
    return absl::UnavailableError(said);
  if (code == "BadDigest" || code.ends_with("Mismatch"))
    return absl::DataLossError(said);
  if (http_status == 412 || http_status == 416) return absl::AbortedError(said);
  if (http_status == 404 && code != "NoSuchBucket")
    return absl::NotFoundError(said);
  if (http_status == 401 || http_status == 403 || code == "ExpiredToken")
    return absl::PermissionDeniedError(said);
  return absl::FailedPreconditionError(said);
}

std::string CaBundle() {
  const char* path = std::getenv("AWS_CA_BUNDLE");
  return path != nullptr && *path != '\0' ? path : SystemCaBundle();
}

}  // namespace muster
