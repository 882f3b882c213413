#ifndef MUSTER_SCHEDULER_NOTIFY_NOTICE_H_
#define MUSTER_SCHEDULER_NOTIFY_NOTICE_H_

#include <cstdint>
#include <string>

#include "muster/v1/job.pb.h"

namespace muster::scheduler {

// What has happened to a job, in the forms in which it is told.
struct Notice {
  enum class Event : uint8_t { kStart, kStall, kEnd };

  std::string AsJson() const;
  // With its headers.
  std::string AsMail(const std::string& from, const std::string& to) const;

  Event event = Event::kEnd;
  v1::Job job;
  std::string link;
  // Only its owner chooses who reads the reason, which may quote a log.
  bool with_reason = false;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_NOTIFY_NOTICE_H_
