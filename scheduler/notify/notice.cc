#include "scheduler/notify/notice.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "nlohmann/json.hpp"

namespace muster::scheduler {
namespace {

std::string StateOf(const v1::Job& job) {
  return std::string(
      absl::StripPrefix(v1::JobState_Name(job.state()), "JOB_STATE_"));
}

// "Job 12 (train.py) of ada: failed"
std::string HeadlineOf(const Notice& notice) {
  const v1::Job& job = notice.job;
  std::string happened = absl::AsciiStrToLower(StateOf(job));
  if (notice.event == Notice::Event::kStart) happened = "started";
  if (notice.event == Notice::Event::kStall) happened = "stalled";
  return absl::StrCat("Job ", job.id(), " (", Printable(job.name()), ") of ",
                      job.owner(), ": ", happened);
}

std::string ReasonOf(const Notice& notice) {
  return notice.with_reason && !notice.job.reason().empty()
             ? absl::StrCat("Reason: ", Printable(notice.job.reason()), ". ")
             : "";
}

}  // namespace

std::string Notice::AsJson() const {
  // Chat services show `text`, and would take these for links and mentions.
  const std::string words = absl::StrReplaceAll(
      absl::StrCat(HeadlineOf(*this), ". ", ReasonOf(*this)),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"@", "@\u200b"}});
  constexpr std::array kEvents = {"start", "stall", "end"};
  return nlohmann::ordered_json(
             {{"event", kEvents.at(static_cast<size_t>(event))},
              {"id", job.id()},
              {"name", job.name()},
              {"owner", job.owner()},
              {"queue", job.spec().queue()},
              {"experiment", job.experiment()},
              {"state", StateOf(job)},
              {"reason_code",
               absl::StripPrefix(v1::Reason_Name(job.reason_code()),
                                 "REASON_")},
              {"exit_code", job.has_exit_code()
                                ? nlohmann::ordered_json(job.exit_code())
                                : nlohmann::ordered_json()},
              {"url", link},
              {"text", words + link}})
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string Notice::AsMail(const std::string& from,
                           const std::string& to) const {
  std::string subject = HeadlineOf(*this);
  if (!std::ranges::all_of(subject, absl::ascii_isprint) ||
      absl::StrContains(subject, "=?"))
    subject = absl::StrCat("=?utf-8?b?", absl::Base64Escape(subject), "?=");
  std::string mail = absl::StrCat(
      "From: Muster <", from, ">\nTo: <", to, ">\nSubject: ", subject,
      "\nDate: ",
      absl::FormatTime("%a, %d %b %Y %H:%M:%S %z", absl::Now(),
                       absl::UTCTimeZone()),
      "\nMessage-ID: <", RandomHex(12), from.substr(from.find('@')),
      ">\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
      "Content-Type: text/plain; charset=utf-8\n"
      "Content-Transfer-Encoding: 8bit\n\n",
      HeadlineOf(*this), ".\n");
  // A line of a mail has at most 998 bytes.
  std::string reason = ReasonOf(*this);
  for (size_t at = 900; at < reason.size(); at += 900) {
    while ((reason[at] & 0xc0) == 0x80) --at;
    reason.insert(at, "\n");
  }
  absl::StrAppend(&mail, reason, "\n\n", link, "\nmuster why ", job.id(), "\n");
  return absl::StrReplaceAll(mail, {{"\n", "\r\n"}});
}

}  // namespace muster::scheduler
