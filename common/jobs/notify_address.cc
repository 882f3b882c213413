#include "common/jobs/notify_address.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/address.h"
#include "common/base/text.h"

namespace muster {

bool IsWebhook(std::string_view address) {
  return absl::StrContains(address, "://");
}

std::string_view HostOfWebhook(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  return url.substr(0, url.find('/'));
}

std::string WithoutSecretPath(std::string_view address) {
  if (!IsWebhook(address)) return std::string(address);
  return absl::StrCat(address.substr(0, address.find("://") + 3),
                      HostOfWebhook(address), "/********");
}

absl::Status CheckWebhook(std::string_view url) {
  if ((url.starts_with("https://") || url.starts_with("http://")) &&
      url.size() <= 2048 && std::ranges::all_of(url, absl::ascii_isgraph) &&
      Address::Parse(HostOfWebhook(url)).ok())
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      "must be like https://chat.example.org/hooks/abc");
}

absl::Status CheckMailAddress(std::string_view address) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("@.+-_'=", c);
  };
  if (address.size() <= 254 && std::ranges::count(address, '@') == 1 &&
      !address.starts_with('@') && !address.ends_with('@') &&
      std::ranges::all_of(address, is_plain))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("'", Printable(address.substr(0, 80)),
                   "' is not a mail address; write it like me@example.org"));
}

}  // namespace muster
