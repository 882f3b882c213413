#include "agent/supervisor/jobs_unit.h"

#include <unistd.h>

#include <csignal>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// Below the unit's cgroup of version 2, beside the tasks'.
constexpr char kSupervisorsCgroup[] = "supervisors";
constexpr absl::Duration kUnitTimeout = absl::Seconds(15);
constexpr absl::Duration kUnitLookInterval = absl::Milliseconds(50);

// Where tasks have no cgroups, their processes are among these.
std::set<pid_t> OtherSupervisorsIn(const Path& cgroup) {
  const auto name_of = [](pid_t pid) {
    return ReadFile(absl::StrCat("/proc/", pid, "/comm"), kKiB).value_or("");
  };
  std::set<pid_t> pids;
  for (const pid_t pid : ProcessesIn(cgroup)) {
    if (pid != getpid() && name_of(pid) == name_of(getpid())) pids.insert(pid);
  }
  return pids;
}

}  // namespace

absl::Status JobsUnit::Hold() const {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
  Cgroups unit = CgroupsOf(getpid());
  Path supervisors = unit["systemd"];
  if (IsUnified(unit[kUnified])) {
    supervisors = unit[kUnified] / kSupervisorsCgroup;
    RETURN_IF_ERROR(MakeDirectories(supervisors, 0755));
    if (!SetCgroupFile(supervisors / "cgroup.procs", 0))
      return ErrnoError("enter", supervisors.native());
    // After a restart of this unit, the agent still counts on them.
    HandDownControllers(unit[kUnified]);
  }
  RETURN_IF_ERROR(ReplaceFile(PidFile(), absl::StrCat(getpid()),
                              Durability::kSurvivesProcess));
  while (sigwaitinfo(&stop, nullptr) < 0) {
  }

  unlink(PidFile().c_str());
  for (std::set<pid_t> told;; absl::SleepFor(kUnitLookInterval)) {
    const std::set<pid_t> left = OtherSupervisorsIn(supervisors);
    if (left.empty()) return absl::OkStatus();
    for (const pid_t pid : left) {
      if (told.insert(pid).second) kill(pid, SIGTERM);
    }
  }
}

absl::StatusOr<Cgroups> JobsUnit::CgroupsOfMainProcess() const {
  pid_t pid = 0;
  if (absl::SimpleAtoi(ReadFile(PidFile(), kKiB).value_or(""), &pid))
    return CgroupsOf(pid);
  return absl::FailedPreconditionError(
      "muster-jobs.service is not running; `systemctl status muster-jobs` says "
      "why, and `muster service restart` starts it");
}

absl::StatusOr<Cgroups> JobsUnit::AwaitCgroups() const {
  for (const absl::Time deadline = SteadyNow() + kUnitTimeout;
       !IsActive() && SteadyNow() < deadline;)
    absl::SleepFor(kUnitLookInterval);
  ASSIGN_OR_RETURN(Cgroups cgroups, CgroupsOfMainProcess());
  if (Path& unified = cgroups[kUnified];
      unified.filename() == kSupervisorsCgroup)
    unified = unified.parent_path();
  return cgroups;
}

absl::Status JobsUnit::Admit(pid_t pid) const {
  ASSIGN_OR_RETURN(const Cgroups cgroups, CgroupsOfMainProcess());
  for (const auto& [controller, cgroup] : cgroups) {
    // The kernel also lists hierarchies that are not mounted.
    if (Exists(cgroup) && !SetCgroupFile(cgroup / "cgroup.procs", pid))
      return ErrnoError("move a process into", cgroup.native());
  }
  return absl::OkStatus();
}

}  // namespace muster::agent
