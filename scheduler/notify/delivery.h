// One try at sending a notice. UNAVAILABLE if another may help.

#ifndef MUSTER_SCHEDULER_NOTIFY_DELIVERY_H_
#define MUSTER_SCHEDULER_NOTIFY_DELIVERY_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace muster::scheduler {

// It follows no redirection, so it reaches only the URL's own host.
absl::Status PostJson(const std::string& url, const std::string& json);

absl::Status CheckSmtpUrl(std::string_view url);
absl::Status SendMail(const std::string& server_url, const std::string& from,
                      const std::string& to, std::string_view mail);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_NOTIFY_DELIVERY_H_
