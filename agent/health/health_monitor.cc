#include "agent/health/health_monitor.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "agent/cache/disk_reserve.h"
#include "agent/health/gpu_holders.h"
#include "common/base/account.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "google/protobuf/util/message_differencer.h"

namespace muster::agent {
namespace {

constexpr absl::Duration kInterval = absl::Seconds(2);
// Each look may ask a directory server.
constexpr absl::Duration kAccountInterval = absl::Seconds(10);
constexpr absl::Duration kDriverTimeout = absl::Seconds(5);
// Smaller changes of the disk's room, as a share of it, are not reported.
constexpr int64_t kDiskRoomSteps = 50;
constexpr size_t kHoldersNamed = 3;

constexpr char kAwaitsFabric[] =
    "waits for NVIDIA's Fabric Manager, without which CUDA fails with error "
    "802; start nvidia-fabricmanager, of the driver's version";

// The words do not change with the free space, so neither does the health.
std::string DiskTrouble(const Path& directory) {
  struct statvfs disk = {};
  if (statvfs(directory.c_str(), &disk) != 0) return "";
  if ((disk.f_flag & ST_RDONLY) != 0)
    return absl::StrCat("the disk of ", Printable(directory.native()),
                        " is read-only");
  const DiskSpace space = MeasureDisk(directory);
  const int64_t least = ReserveOf(space);
  if (space.free_bytes >= least) return "";
  return absl::StrCat("the disk of ", Printable(directory.native()),
                      " is full; the node takes jobs again once ",
                      FormatSize(least), " are free");
}

}  // namespace

void HealthMonitor::Start(Listener listener) {
  listener_ = std::move(listener);
  std::thread(&HealthMonitor::Watch, this).detach();
  const absl::MutexLock lock(mutex_);
  Refresh();
}

absl::Status HealthMonitor::CheckAvailable(
    const std::vector<std::string>& uuids) {
  if (uuids.empty() || node_info_.driver == nullptr) return absl::OkStatus();
  const absl::MutexLock lock(mutex_);
  Refresh();
  for (const muster::v1::Gpu& gpu : node_info_.gpus) {
    if (std::ranges::count(uuids, gpu.uuid()) == 0) continue;
    for (const auto* notes : {&health_.broken_gpus(), &health_.held_gpus()}) {
      if (notes->contains(gpu.uuid()))
        return absl::FailedPreconditionError(
            absl::StrCat("GPU ", gpu.index(), " ", notes->at(gpu.uuid())));
    }
  }
  return absl::OkStatus();
}

void HealthMonitor::BeginUse(const std::vector<std::string>& uuids) {
  const absl::MutexLock lock(mutex_);
  in_use_.insert(uuids.begin(), uuids.end());
}

void HealthMonitor::EndUse(const std::vector<std::string>& uuids) {
  const absl::MutexLock lock(mutex_);
  for (const std::string& uuid : uuids) in_use_.extract(uuid);
  if (!uuids.empty() && node_info_.driver != nullptr) Refresh();
}

void HealthMonitor::LookAgain() {
  const absl::MutexLock lock(mutex_);
  Refresh();
}

void HealthMonitor::WantAccounts(std::vector<std::string> names) {
  const absl::MutexLock lock(mutex_);
  wanted_accounts_ = std::move(names);
  was_told_accounts_ = true;
  next_account_look_ = absl::InfinitePast();
  ++requests_;
}

std::vector<std::string> HealthMonitor::MissingAccounts() {
  const absl::MutexLock lock(mutex_);
  std::vector<std::string> missing = wanted_accounts_;
  std::erase_if(missing,
                [&](const std::string& name)
                    ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
                      return std::ranges::count(health_.accounts(), name) > 0;
                    });
  return missing;
}

void HealthMonitor::LookForAccountsAgain() {
  const absl::MutexLock lock(mutex_);
  trusts_found_accounts_ = false;
  next_account_look_ = absl::InfinitePast();
  Refresh();
}

void HealthMonitor::ExamineAccounts(v1::Health& health) {
  std::vector<std::string> names;
  std::set<std::string> found;
  {
    const absl::MutexLock lock(mutex_);
    if (SteadyNow() < next_account_look_) return;
    next_account_look_ = SteadyNow() + kAccountInterval;
    names = wanted_accounts_;
    health.set_knows_accounts(was_told_accounts_);
    if (std::exchange(trusts_found_accounts_, true))
      found.insert(health.accounts().begin(), health.accounts().end());
  }
  health.clear_accounts();
  for (const std::string& name : names) {
    if (found.contains(name) || FindJobAccount(name).ok())
      health.add_accounts(name);
  }
}

HealthMonitor::Readings HealthMonitor::LastReadings() {
  const absl::MutexLock lock(mutex_);
  return readings_;
}

void HealthMonitor::TakeReadings(const std::multiset<std::string>& in_use) {
  std::map<std::string, GpuReading> gpus;
  for (const muster::v1::Gpu& gpu : node_info_.gpus) {
    if (!in_use.contains(gpu.uuid())) continue;
    if (const absl::StatusOr<GpuReading> reading =
            node_info_.driver->Read(gpu.uuid());
        reading.ok())
      gpus[gpu.uuid()] = *reading;
  }
  const absl::MutexLock lock(mutex_);
  readings_ = {readings_.round + 1, std::move(gpus)};
}

void HealthMonitor::Refresh() {
  const auto answered = [this, request = ++requests_]()
                            ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
                              return requests_answered_ >= request;
                            };
  mutex_.AwaitWithTimeout(absl::Condition(&answered), kDriverTimeout);
}

void HealthMonitor::Watch() {
  const auto asked = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return requests_ > requests_answered_;
  };
  while (true) {
    mutex_.LockWhenWithTimeout(absl::Condition(&asked), kInterval);
    const int64_t requests = requests_;
    mutex_.unlock();
    Examine();
    const absl::MutexLock lock(mutex_);
    requests_answered_ = requests;
  }
}

void HealthMonitor::Examine() {
  mutex_.lock();
  const v1::Health before = health_;
  const std::multiset<std::string> in_use = in_use_;
  mutex_.unlock();

  v1::Health health = before;  // A broken GPU stays so.
  health.set_unfit(options_.is_shutting_down()
                       ? "the machine is shutting down, or "
                         "muster-jobs.service was stopped"
                       : DiskTrouble(options_.tasks_directory));
  const std::vector<std::string> cached = options_.cached_inputs();
  health.mutable_cached_inputs()->Assign(cached.begin(), cached.end());
  if (const int64_t room = options_.disk_room_bytes();
      !health.has_disk_room_bytes() ||
      std::abs(room - health.disk_room_bytes()) > room / kDiskRoomSteps)
    health.set_disk_room_bytes(room);
  ExamineAccounts(health);
  if (node_info_.driver != nullptr) {
    ExamineGpus(in_use, health);
    TakeReadings(in_use);
  }
  if (google::protobuf::util::MessageDifferencer::Equals(health, before))
    return;
  health.set_revision(before.revision() + 1);
  listener_(health);
  const absl::MutexLock lock(mutex_);
  health_ = std::move(health);
}

void HealthMonitor::ExamineGpus(const std::multiset<std::string>& in_use,
                                v1::Health& health) {
  const Nvml& driver = *node_info_.driver;
  auto& broken = *health.mutable_broken_gpus();
  for (const Xid& xid : driver.TakeXids()) {
    if (const std::optional<std::string> fault =
            xids_.Classify(xid, driver.NeedsReset(xid.gpu_uuid)))
      broken.emplace(xid.gpu_uuid, *fault);
  }
  auto& held = *health.mutable_held_gpus();
  held.clear();
  size_t without_fabric = 0;
  for (const muster::v1::Gpu& gpu : node_info_.gpus) {
    const absl::StatusOr<std::vector<GpuProcess>> processes =
        driver.ProcessesOn(gpu.uuid());
    if (absl::IsDataLoss(processes.status())) {
      broken.emplace(gpu.uuid(), "is lost: the driver can no longer reach it");
    } else if (absl::IsFailedPrecondition(processes.status()) ||
               driver.NeedsReset(gpu.uuid()).value_or(false)) {
      broken.emplace(gpu.uuid(), "needs a reset, the driver says");
    } else if (driver.AwaitsFabric(gpu.uuid())) {
      held.emplace(gpu.uuid(), kAwaitsFabric);
      ++without_fabric;
    } else if (processes.ok()) {
      if (const std::string holders =
              DescribeHolders(*processes, in_use.contains(gpu.uuid()));
          !holders.empty())
        held.emplace(gpu.uuid(), "is held by " + holders);
    }
  }
  if (without_fabric == node_info_.gpus.size() && health.unfit().empty())
    health.set_unfit(absl::StrCat("every GPU ", kAwaitsFabric));
}

std::string HealthMonitor::DescribeHolders(
    const std::vector<GpuProcess>& processes, bool in_use) const {
  std::vector<std::string> holders;
  int64_t used_bytes = 0;
  for (const GpuProcess& process : processes) {
    if (BelongsToTask(process.pid, options_.tasks_directory) ||
        IsBackground(process) || (in_use && !IsVisible(process.pid)))
      continue;
    holders.push_back(DescribeHolder(process));
    used_bytes += std::max<int64_t>(1, process.memory_bytes.value_or(0));
  }
  return used_bytes > options_.gpu_tolerance_bytes
             ? ListSome(holders, kHoldersNamed)
             : "";
}

}  // namespace muster::agent
