#ifndef MUSTER_SCHEDULER_AUTH_AUTHORITY_H_
#define MUSTER_SCHEDULER_AUTH_AUTHORITY_H_

#include <span>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "common/base/file.h"

namespace muster::scheduler {

// A cluster's own certificate authority, in a folder. It signs nothing but the
// scheduler's certificate.
class Authority {
 public:
  explicit Authority(Path folder) : folder_(std::move(folder)) {}

  bool Exists() const { return muster::Exists(CertificateFile()); }
  // It can vouch only for `hosts` and loopback, so that a browser that trusts
  // it does not trust it with other sites.
  absl::Status Create(std::span<const std::string> hosts, absl::Time now) const;
  // One that an earlier release has made can vouch for any.
  bool CanVouchFor(const std::string& host) const;

  // Writes the scheduler's file anew if it is missing, lacks one of `hosts`, or
  // has had two thirds of its life.
  absl::Status Renew(std::span<const std::string> hosts, absl::Time now) const;

  Path CertificateFile() const { return folder_ / "ca.pem"; }
  // Its key and its chain, in one file so that they change together.
  Path SchedulerFile() const { return folder_ / "scheduler.pem"; }

 private:
  Path KeyFile() const { return folder_ / "ca.key"; }

  Path folder_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_AUTHORITY_H_
