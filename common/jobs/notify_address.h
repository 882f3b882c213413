// Where a job's notices go: a mail address, or the URL of a webhook.

#ifndef MUSTER_COMMON_JOBS_NOTIFY_ADDRESS_H_
#define MUSTER_COMMON_JOBS_NOTIFY_ADDRESS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace muster {

bool IsWebhook(std::string_view address);
// Such as `chat.example.org:8443`. Its path is often its secret.
std::string_view HostOfWebhook(std::string_view url);
// As others may see it.
std::string WithoutSecretPath(std::string_view address);

absl::Status CheckWebhook(std::string_view url);
absl::Status CheckMailAddress(std::string_view address);

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_NOTIFY_ADDRESS_H_
