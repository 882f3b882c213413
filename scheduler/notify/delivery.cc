#include "scheduler/notify/delivery.h"

#include <curl/curl.h>

#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/address.h"
#include "common/jobs/notify_address.h"
#include "common/tls/ca_bundle.h"

namespace muster::scheduler {
namespace {

// NOLINTNEXTLINE(google-runtime-int): libcurl takes and gives `long`.
using CurlLong = long;
using CurlList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

class Request {
 public:
  Request(const std::string& url, const char* protocols) {
    Set(CURLOPT_URL, url.c_str());
    Set(CURLOPT_PROTOCOLS_STR, protocols);
    Set(CURLOPT_PROXY, "");
    Set(CURLOPT_NOSIGNAL, CurlLong{1});
    Set(CURLOPT_CONNECTTIMEOUT, CurlLong{5});
    Set(CURLOPT_TIMEOUT, CurlLong{20});
    Set(
        CURLOPT_WRITEFUNCTION,
        +[](char*, size_t, size_t size, void*) { return size; });
    if (const std::string bundle = SystemCaBundle(); !bundle.empty())
      Set(CURLOPT_CAINFO, bundle.c_str());
  }

  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  // `may_pass` says of the server's status whether another try may help.
  absl::Status Perform(bool (*may_pass)(CurlLong)) {
    const CURLcode result = curl_easy_perform(handle_.get());
    CurlLong status = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (result == CURLE_OK && status / 100 == 2) return absl::OkStatus();
    if (status < 300) return absl::UnavailableError(curl_easy_strerror(result));
    return {may_pass(status) ? absl::StatusCode::kUnavailable
                             : absl::StatusCode::kPermissionDenied,
            absl::StrCat("status ", status)};
  }

 private:
  const std::unique_ptr<CURL, void (*)(CURL*)> handle_ = {curl_easy_init(),
                                                          curl_easy_cleanup};
};

std::string_view HostOfServer(std::string_view url) {
  const std::string_view authority = HostOfWebhook(url);
  return authority.substr(authority.rfind('@') + 1);
}

}  // namespace

absl::Status PostJson(const std::string& url, const std::string& json) {
  Request request(url, "http,https");
  const CurlList headers(
      curl_slist_append(curl_slist_append(nullptr, "Expect:"),
                        "Content-Type: application/json"),
      curl_slist_free_all);
  request.Set(CURLOPT_HTTPHEADER, headers.get());
  request.Set(CURLOPT_POSTFIELDS, json.c_str());
  return request.Perform(
      [](CurlLong status) { return status >= 500 || status == 429; });
}

absl::Status CheckSmtpUrl(std::string_view url) {
  if ((url.starts_with("smtp://") || url.starts_with("smtps://")) &&
      Address::Parse(HostOfServer(url)).ok())
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      "must be like smtp://mail.example.org:587, or with a login like "
      "smtps://USER:PASSWORD@mail.example.org");
}

absl::Status SendMail(const std::string& server_url, const std::string& from,
                      const std::string& to, std::string_view mail) {
  Request request(server_url, "smtp,smtps");
  // A password never travels in the clear. A server on this machine seldom has
  // a certificate that could be checked.
  if (!Address::Parse(HostOfServer(server_url))->IsLoopback())
    request.Set(CURLOPT_USE_SSL,
                CurlLong{absl::StrContains(HostOfWebhook(server_url), '@')
                             ? CURLUSESSL_ALL
                             : CURLUSESSL_TRY});
  const CurlList recipients(curl_slist_append(nullptr, to.c_str()),
                            curl_slist_free_all);
  request.Set(CURLOPT_MAIL_FROM, from.c_str());
  request.Set(CURLOPT_MAIL_RCPT, recipients.get());
  request.Set(CURLOPT_UPLOAD, CurlLong{1});
  request.Set(CURLOPT_READDATA, &mail);
  request.Set(
      CURLOPT_READFUNCTION,
      +[](char* buffer, size_t, size_t size, void* opaque) {
        auto& rest = *static_cast<std::string_view*>(opaque);
        const size_t count = rest.copy(buffer, size);
        rest.remove_prefix(count);
        return count;
      });
  return request.Perform([](CurlLong status) { return status < 500; });
}

}  // namespace muster::scheduler
