#include "scheduler/blobs/disk_room.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::scheduler {
namespace {

constexpr int64_t kDiskReserveBytes = 64 * kMiB;
// Beyond that, a transfer leaves some times its own size for smaller ones.
constexpr int64_t kMarginFactor = 4;
constexpr int64_t kLargestMarginBytes = 2 * kGiB;
constexpr absl::Duration kReservationLife = absl::Seconds(15);
constexpr absl::Duration kRefusalLife = absl::Minutes(1);

}  // namespace

absl::Status CheckDiskReserve(const Path& directory, int64_t wanted_bytes) {
  const DiskSpace disk = MeasureDisk(directory);
  if (disk.bytes == 0 || disk.free_bytes >= kDiskReserveBytes + wanted_bytes)
    return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the scheduler's disk has only ", FormatSize(disk.free_bytes),
      " free, at ", directory.native(),
      "; `muster storage` shows what takes the room, and "
      "`muster remove` or `muster gc` frees it"));
}

absl::Status DiskRoom::Admit(JobId job, int64_t bytes, int64_t total_bytes) {
  const absl::Time now = SteadyNow();
  std::erase_if(reservations_, [&](const auto& reservation) {
    return now - reservation.second.last_use > kReservationLife;
  });
  int64_t wanted =
      bytes + std::min({kMarginFactor * total_bytes, kLargestMarginBytes,
                        MeasureDisk(disk_).bytes / 10});
  for (const auto& [sender, reservation] : reservations_)
    wanted += reservation.bytes;
  const absl::Status room = CheckDiskReserve(disk_, wanted);
  if (room.ok()) return room;
  std::erase_if(refusals_, [&](const auto& refusal) {
    return now - refusal.second > kRefusalLife;
  });
  if (job != JobId{}) refusals_[job] = now;
  on_refusal_(job);
  return total_bytes == 0 ? room
                          : At(FormatSize(total_bytes) + " do not fit", room);
}

absl::Status DiskRoom::Reserve(const std::string& sender, JobId job,
                               int64_t bytes) {
  const absl::MutexLock lock(mutex_);
  reservations_.erase(sender);
  RETURN_IF_ERROR(Admit(job, bytes, bytes));
  reservations_[sender] = {bytes, SteadyNow()};
  refusals_.erase(job);
  return absl::OkStatus();
}

absl::Status DiskRoom::Take(const std::string& sender, JobId job, int64_t bytes,
                            int64_t total_bytes) {
  const absl::MutexLock lock(mutex_);
  const auto kept = reservations_.find(sender);
  if (kept == reservations_.end() || kept->second.bytes < bytes)
    return Admit(job, bytes, total_bytes);
  kept->second = {kept->second.bytes - bytes, SteadyNow()};
  if (kept->second.bytes == 0) reservations_.erase(kept);
  // Something else may have filled the disk since.
  return CheckDiskReserve(disk_, bytes);
}

std::vector<JobId> DiskRoom::WaitingJobs() const {
  std::vector<JobId> jobs;
  const absl::MutexLock lock(mutex_);
  for (const auto& [job, time] : refusals_) {
    if (SteadyNow() - time <= kRefusalLife) jobs.push_back(job);
  }
  return jobs;
}

}  // namespace muster::scheduler
