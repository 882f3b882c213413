#include "scheduler/web/webhook.h"

#include <thread>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/address.h"
#include "common/base/text.h"
#include "httplib.h"
#include "nlohmann/json.hpp"
#include "scheduler/api/messages.h"

namespace muster::scheduler {
namespace {

constexpr size_t kMostUntold = 10'000;
constexpr int kWebhookTries = 4;

// Its scheme and host, and its path.
std::pair<std::string, std::string> SplitUrl(std::string_view url) {
  const size_t slash = std::min(url.find('/', url.find("//") + 2), url.size());
  return {std::string(url.substr(0, slash)),
          slash == url.size() ? "/" : std::string(url.substr(slash))};
}

// No reason in words, which may quote a log that the readers may not read.
std::string DescribeEnding(const Job& ended, const std::string& page_url) {
  const v1::Job job = ToApi(ended);
  const std::string state(
      absl::StripPrefix(v1::JobState_Name(job.state()), "JOB_STATE_"));
  const std::string link = absl::StrCat(page_url, "/jobs/", job.id());
  // Chat services show `text`, and would take these for links and mentions.
  const std::string name = absl::StrReplaceAll(
      Printable(job.name()),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"@", "@\u200b"}});
  return nlohmann::ordered_json(
             {{"id", job.id()},
              {"name", job.name()},
              {"owner", job.owner()},
              {"queue", job.spec().queue()},
              {"experiment", job.experiment()},
              {"state", state},
              {"reason_code",
               absl::StripPrefix(v1::Reason_Name(job.reason_code()),
                                 "REASON_")},
              {"exit_code", job.has_exit_code()
                                ? nlohmann::ordered_json(job.exit_code())
                                : nlohmann::ordered_json()},
              {"url", link},
              {"text",
               absl::StrCat("Job ", job.id(), " (", name, ") of ", job.owner(),
                            ": ", absl::AsciiStrToLower(state), ". ", link)}})
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

absl::Status Webhook::CheckUrl(std::string_view url) {
  const std::string origin = SplitUrl(url).first;
  std::string_view host = origin;
  if ((absl::ConsumePrefix(&host, "https://") ||
       absl::ConsumePrefix(&host, "http://")) &&
      Address::Parse(host).ok())
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      "must be like https://chat.example.org/hooks/abc");
}

void Webhook::Start(std::string page_url) {
  if (!url_.empty())
    std::thread(&Webhook::Deliver, this, std::move(page_url)).detach();
}

void Webhook::Tell(const Job& ended) {
  // An array is told of once.
  if (url_.empty() || ended.element) return;
  const absl::MutexLock lock(mutex_);
  if (waiting_.size() < kMostUntold) {
    waiting_.push_back(ended);
    return;
  }
  LOG_EVERY_N_SEC(WARNING, 60) << "The webhook is " << kMostUntold
                               << " jobs behind, and will not hear of some";
}

void Webhook::Deliver(const std::string& page_url) {
  const auto [origin, path] = SplitUrl(url_);
  httplib::Client client(origin);
  client.set_connection_timeout(5);
  client.set_max_timeout(std::chrono::seconds(10));
  client.set_path_encode(false);
  const auto has_work = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !waiting_.empty();
  };
  while (true) {
    mutex_.LockWhen(absl::Condition(&has_work));
    const Job job = std::move(waiting_.front());
    waiting_.pop_front();
    mutex_.unlock();
    const std::string body = DescribeEnding(job, page_url);
    for (int tries = 1;; ++tries) {
      const httplib::Result result =
          client.Post(path, body, "application/json");
      if (result && result->status / 100 == 2) break;
      const bool may_pass = !result || result->status >= 500 ||
                            result->status == httplib::TooManyRequests_429;
      if (may_pass && tries < kWebhookTries) {
        absl::SleepFor(absl::Seconds(1 << (tries - 1)));
        continue;
      }
      // The path is often its secret.
      LOG(WARNING) << "The webhook at " << origin << " did not hear of job "
                   << Number(job.id) << ": "
                   << (result ? absl::StrCat("status ", result->status)
                              : httplib::to_string(result.error()));
      break;
    }
  }
}

}  // namespace muster::scheduler
