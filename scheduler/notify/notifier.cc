#include "scheduler/notify/notifier.h"

#include <algorithm>
#include <string_view>
#include <thread>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/process.h"
#include "common/jobs/notify_address.h"
#include "scheduler/api/messages.h"
#include "scheduler/notify/delivery.h"

namespace muster::scheduler {
namespace {

constexpr size_t kMostUntold = 10'000;
constexpr int kDeliveryTries = 4;
constexpr char kMailServer[] = "the mail server";

bool HasAskedFor(const Job& job, Notice::Event event) {
  const auto& events = job.spec->message.notify_on();
  const auto names = [&](std::string_view word) {
    return std::ranges::count(events, word) > 0;
  };
  if (event == Notice::Event::kStart) return names("start");
  if (events.empty()) return true;
  if (event == Notice::Event::kStall) return names("stall");
  return names("end") || (names("fail") && (job.State() == JobState::kFailed ||
                                            job.dependency_unmet));
}

}  // namespace

void Notifier::Start(std::string page_url) {
  const absl::MutexLock lock(mutex_);
  page_url_ = std::move(page_url);
}

void Notifier::Recall(const Job& job) {
  if (job.spec->message.notify().empty()) return;
  const absl::MutexLock lock(mutex_);
  Update(job);
}

std::vector<Notice::Event> Notifier::Update(const Job& job) {
  std::vector<Notice::Event> news;
  Told& told = told_[job.id];
  const bool has_started =
      job.array ? job.array->start_time.has_value()
                : std::ranges::any_of(job.attempts, [](const Attempt& attempt) {
                    return attempt.start_time.has_value();
                  });
  // An array starts and ends once, but each element can stall.
  if (has_started && !job.element && !std::exchange(told.start, true))
    news.push_back(Notice::Event::kStart);
  if (const Attempt* attempt = job.LiveAttempt();
      attempt != nullptr && attempt->StalledSince() &&
      std::exchange(told.stall, job.attempts.size()) != job.attempts.size())
    news.push_back(Notice::Event::kStall);
  if (!job.end_time) return news;
  told_.erase(job.id);
  if (!job.element && !job.schedule) news.push_back(Notice::Event::kEnd);
  return news;
}

void Notifier::Consider(const Job& job) {
  const bool is_for_admin =
      !settings_.webhook.empty() && job.end_time && !job.element;
  if (!is_for_admin && job.spec->message.notify().empty()) return;
  const absl::MutexLock lock(mutex_);
  if (is_for_admin) Post({settings_.webhook, Notice::Event::kEnd, job});
  for (const Notice::Event event : Update(job)) {
    for (const std::string& address : job.spec->message.notify()) {
      // The admin may have changed the settings since its submission.
      const bool is_allowed =
          IsWebhook(address)
              ? std::ranges::count(
                    settings_.hosts,
                    absl::AsciiStrToLower(HostOfWebhook(address))) > 0
              : !settings_.smtp.empty();
      if (is_allowed && HasAskedFor(job, event))
        Post({address, event, job, /*is_for_owner=*/true});
    }
  }
}

void Notifier::Post(Letter letter) {
  const std::string server =
      IsWebhook(letter.address)
          ? "the webhook at " +
                absl::AsciiStrToLower(HostOfWebhook(letter.address))
          : kMailServer;
  const auto [queue, is_new] = by_server_.try_emplace(server);
  if (is_new) std::thread(&Notifier::Deliver, this, server).detach();
  if (queue->second.size() < kMostUntold) {
    queue->second.push_back(std::move(letter));
    return;
  }
  LOG_EVERY_N_SEC(WARNING, 60)
      << "Notices for " << server << " are dropped, since " << kMostUntold
      << " wait already";
}

void Notifier::Deliver(const std::string& server) {
  const auto has_work = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !page_url_.empty() && !by_server_.at(server).empty();
  };
  while (true) {
    mutex_.LockWhen(absl::Condition(&has_work));
    const Letter letter = std::move(by_server_[server].front());
    by_server_[server].pop_front();
    const std::string page_url = page_url_;
    mutex_.unlock();
    absl::Status sent = Send(letter, page_url);
    for (int tries = 1; absl::IsUnavailable(sent) && tries < kDeliveryTries;
         ++tries) {
      absl::SleepFor(absl::Seconds(1 << (tries - 1)));
      sent = Send(letter, page_url);
    }
    if (!sent.ok())
      LOG(WARNING) << "A notice of job " << Number(letter.job.id)
                   << " did not reach " << server << ": " << sent.message();
  }
}

absl::Status Notifier::Send(const Letter& letter,
                            const std::string& page_url) const {
  const Notice notice = {
      letter.event, ToApi(letter.job),
      absl::StrCat(page_url, "/jobs/", Number(letter.job.id)),
      letter.is_for_owner};
  if (IsWebhook(letter.address))
    return PostJson(letter.address, notice.AsJson());
  const std::string from = settings_.mail_from.empty() ? "muster@" + HostName()
                                                       : settings_.mail_from;
  return SendMail(settings_.smtp, from, letter.address,
                  notice.AsMail(from, letter.address));
}

}  // namespace muster::scheduler
