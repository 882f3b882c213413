#include "cli/doctor/checks.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "cli/doctor/protections.h"
#include "cli/local/local_cluster.h"
#include "cli/render/job_text.h"
#include "common/base/job_bounds.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

using Result = Diagnosis::Result;

constexpr int kOldestDriver = 525;  // For CUDA 12.
constexpr absl::Duration kClockTolerance = absl::Seconds(2);
constexpr absl::Duration kCertificateNotice = absl::Hours(14 * 24);

constexpr char kMakeRoom[] =
    "see `muster storage`, and make room with `muster remove`, `muster data "
    "remove` or `muster gc --older-than 90d`";

bool HasRealGpus(const v1::Node& node) {
  return !node.gpus().empty() && !node.gpus(0).fake();
}

Diagnosis CheckTrainer(const v1::Node& node) {
  const auto has = [&](const char* runtime) {
    return std::ranges::count(node.runtimes(), runtime) > 0;
  };
  if (!has(kTrainerRuntime))
    return {"trainer", node.name(), Result::kWarning,
            "there is none, so `muster train` passes it over",
            "run muster-build-trainer there, or with conda install "
            "muster-trainer-cuda or muster-trainer-cpu, and restart its agent"};
  if (!HasRealGpus(node))
    return {"trainer", node.name(), Result::kOk, "installed"};
  if (has(kGpuTrainerRuntime))
    return {"trainer", node.name(), Result::kOk,
            "installed, with CUDA and NCCL"};
  return {
      "trainer", node.name(), Result::kWarning,
      "it has neither CUDA nor NCCL, so `muster train` cannot use its GPUs",
      "run muster-build-trainer there with a PyTorch for CUDA, or with conda "
      "install muster-trainer-cuda, and restart its agent"};
}

Diagnosis CheckVersion(const std::string& subject, const std::string& version,
                       const std::string& schedulers) {
  if (version == schedulers) return {"version", subject, Result::kOk, version};
  return {
      "version", subject, Result::kWarning,
      absl::StrCat(version, ", and the scheduler is ", schedulers),
      "upgrade the older one; a daemon then needs `muster service restart`"};
}

Diagnosis CheckClock(const std::string& subject, absl::Duration offset) {
  if (absl::AbsDuration(offset) <= kClockTolerance)
    return {"clock", subject, Result::kOk, "agrees with the scheduler's"};
  return {"clock", subject, Result::kWarning,
          absl::StrCat(RoundedDuration(absl::AbsDuration(offset)),
                       offset > absl::ZeroDuration() ? " ahead of" : " behind",
                       " the scheduler's"),
          "keep both by NTP: timedatectl set-ntp true"};
}

Diagnosis CheckDisk(const std::string& subject, const v1::Inspection& machine) {
  const int64_t free = machine.free_disk_bytes();
  Diagnosis diagnosis = {"disk", subject, Result::kOk,
                         absl::StrCat(FormatSize(free), " free of ",
                                      FormatSize(machine.disk_bytes()))};
  // A node's cache makes room by itself, and the scheduler needs people to.
  const int64_t enough = machine.name().empty()
                             ? std::min(machine.disk_bytes() / 5, 200 * kGiB)
                             : std::min(machine.disk_bytes() / 10, 20 * kGiB);
  if (free >= enough) return diagnosis;
  diagnosis.result = free < std::min(machine.disk_bytes() / 20, kGiB)
                         ? Result::kFailed
                         : Result::kWarning;
  diagnosis.remedy = machine.name().empty()
                         ? kMakeRoom
                         : "make room, or lower its agent's cache_size";
  return diagnosis;
}

std::vector<Diagnosis> CheckStore(const v1::InspectResponse& inspected) {
  std::vector<Diagnosis> diagnoses;
  std::vector<std::string> jobs;
  for (const int64_t job : inspected.jobs_without_room())
    jobs.push_back(absl::StrCat(job));
  if (!jobs.empty())
    diagnoses.push_back(
        {"files", "scheduler", Result::kFailed,
         absl::StrCat("those of ", jobs.size() == 1 ? "job " : "jobs ",
                      ListSome(jobs, 10),
                      " wait on their nodes for room on its disk"),
         kMakeRoom});
  if (inspected.bucket_url().empty()) return diagnoses;
  if (inspected.bucket_problem().empty()) {
    diagnoses.push_back(
        {"bucket", "scheduler", Result::kOk, inspected.bucket_url()});
  } else {
    diagnoses.push_back(
        {"bucket", "scheduler", Result::kFailed, inspected.bucket_problem(),
         "check the object store, and the scheduler's AWS_* variables; "
         "transfers wait meanwhile"});
  }
  return diagnoses;
}

Diagnosis CheckDriver(const v1::Inspection& node) {
  const std::string& version = node.driver_version();
  if (!node.gpu_problems().empty())
    return {"driver", node.name(), Result::kFailed,
            absl::StrJoin(node.gpu_problems(), "; "),
            "see what nvidia-smi says there; a new driver or a lost GPU needs "
            "a reboot"};
  if (version.empty())
    return {"driver", node.name(), Result::kSkipped,
            "it uses no NVIDIA driver"};
  if (int major = 0;
      absl::SimpleAtoi(version.substr(0, version.find('.')), &major) &&
      major < kOldestDriver)
    return {"driver", node.name(), Result::kFailed,
            version + " is too old for CUDA 12",
            absl::StrCat("install ", kOldestDriver, " or newer")};
  return {"driver", node.name(), Result::kOk, version};
}

Diagnosis CheckCertificate(absl::Duration left) {
  const std::string finding = left > absl::ZeroDuration()
                                  ? "it expires in " + RoundedDuration(left)
                                  : "it has expired";
  if (left > kCertificateNotice)
    return {"certificate", "scheduler", Result::kOk, finding};
  return {"certificate", "scheduler",
          left > absl::ZeroDuration() ? Result::kWarning : Result::kFailed,
          finding,
          "replace the files of tls_cert and tls_key; if it is the cluster's "
          "own, the scheduler's log says why it was not renewed"};
}

}  // namespace

std::vector<Diagnosis> CheckLeftOut(const v1::Inspection& node) {
  std::vector<Diagnosis> diagnoses;
  for (const int index : node.mig_gpus())
    diagnoses.push_back(
        {"gpu", node.name(), Result::kWarning,
         absl::StrCat("GPU ", index, " is left out, since it is in MIG mode"),
         absl::StrCat("to offer it whole, stop the agent, run `nvidia-smi -i ",
                      index, " -mig 0`, and start the agent")});
  if (!node.image_problem().empty())
    diagnoses.push_back(
        {"images", node.name(), Result::kWarning, node.image_problem(),
         "Apptainer needs unprivileged user namespaces; mend that and restart "
         "its agent, since until then it takes no job with --image"});
  return diagnoses;
}

std::vector<Diagnosis> CheckPools(std::span<const v1::Pool> pools) {
  std::vector<Diagnosis> diagnoses;
  for (const v1::Pool& pool : pools) {
    if (pool.error().empty()) continue;
    diagnoses.push_back(
        {"pool", pool.name(), Result::kFailed, pool.error(),
         "mend that, and run `muster pools set " + pool.name() + "`"});
  }
  return diagnoses;
}

std::vector<Diagnosis> CheckNodes(std::span<const v1::Node> nodes) {
  if (nodes.empty())
    return {{"node", "cluster", Result::kFailed, "it has no nodes",
             "run the line of `muster nodes invite` on a machine"}};
  std::vector<Diagnosis> diagnoses;
  for (const v1::Node& node : nodes) {
    const std::string finding =
        absl::StrCat(StateName(node.state()), node.reason().empty() ? "" : ": ",
                     node.reason());
    if (!IsConnected(node)) {
      diagnoses.push_back({"node", node.name(), Result::kFailed, finding,
                           "run `muster service start` there and read its "
                           "agent's log, or `muster nodes remove` it"});
      continue;
    }
    const bool is_well =
        node.state() == v1::NODE_STATE_READY && node.reason().empty();
    diagnoses.push_back(
        {"node", node.name(), is_well ? Result::kOk : Result::kWarning, finding,
         is_well ? ""
                 : "mend that, and if need be run `muster nodes resume " +
                       node.name() + "`"});
    diagnoses.push_back(CheckTrainer(node));
  }
  return diagnoses;
}

std::vector<Diagnosis> CheckMachines(const v1::InspectResponse& inspected,
                                     std::span<const v1::Node> nodes,
                                     bool is_team, absl::Time asked,
                                     absl::Time answered) {
  const std::string& version = inspected.scheduler().version();
  const absl::Time time = FromMessage(inspected.time());
  std::vector<Diagnosis> diagnoses = {
      CheckVersion("client", MUSTER_VERSION, version),
      CheckClock("client",
                 std::clamp(time, asked, std::max(asked, answered)) - time),
      CheckDisk("scheduler", inspected.scheduler())};
  std::ranges::move(CheckStore(inspected), std::back_inserter(diagnoses));
  if (inspected.has_certificate_expire_time())
    diagnoses.push_back(CheckCertificate(
        FromMessage(inspected.certificate_expire_time()) - time));
  for (const v1::Node& node : nodes) {
    if (!IsConnected(node)) continue;
    const auto machine = std::ranges::find(inspected.nodes(), node.name(),
                                           &v1::Inspection::name);
    if (machine == inspected.nodes().end()) {
      diagnoses.push_back({"agent", node.name(), Result::kFailed,
                           "it did not answer",
                           "read its log; a disk or the network may be stuck"});
      continue;
    }
    diagnoses.insert(
        diagnoses.end(),
        {CheckVersion(node.name(), machine->version(), version),
         CheckClock(node.name(), FromMessage(machine->clock_offset())),
         CheckDisk(node.name(), *machine), CheckDriver(*machine)});
    std::ranges::move(CheckLeftOut(*machine), std::back_inserter(diagnoses));
    std::ranges::move(CheckProtections(*machine, !node.gpus().empty(), is_team),
                      std::back_inserter(diagnoses));
  }
  return diagnoses;
}

}  // namespace muster::cli
