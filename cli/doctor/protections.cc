#include "cli/doctor/protections.h"

#include "common/base/text.h"

namespace muster::cli {
namespace {

constexpr char kGetCgroups[] =
    "run `muster join` or `muster service restart` there as root, under "
    "systemd, and with no no_cgroups in its settings";

struct Protection {
  const char* check;
  bool is_in_force;
  const char* with;
  const char* without;
  const char* remedy;
};

Diagnosis CheckIsolation(const v1::Inspection& node, bool has_gpus) {
  if (!node.runs_as_owner())
    return {"isolation", node.name(), Diagnosis::Result::kWarning,
            "its agent is not root, so all jobs there share one account",
            "to keep users apart, run `muster join` there as root"};
  if (const auto& missing = node.missing_accounts(); !missing.empty())
    return {"isolation", node.name(), Diagnosis::Result::kWarning,
            "it lacks the Unix accounts " +
                ListSome(std::vector(missing.begin(), missing.end()), 10) +
                ", and is passed over for their jobs",
            "make them there, or name others with `muster users set NAME "
            "--account A`; root is never used"};
  if (has_gpus && !node.fences_gpus())
    return {"isolation", node.name(), Diagnosis::Result::kWarning,
            "a job there can open other jobs' GPUs",
            "its agent needs cgroup v2, and no no_cgroups in its settings"};
  return {"isolation", node.name(), Diagnosis::Result::kOk,
          has_gpus
              ? "jobs run as their owners, and can open only their own GPUs"
              : "jobs run as their owners"};
}

}  // namespace

std::vector<Diagnosis> CheckProtections(const v1::Inspection& node,
                                        bool has_gpus, bool is_team) {
  const Protection protections[] = {
      {"memory", node.limits_memory(),
       "the kernel enforces limits, and a job over its share dies first",
       "limits are checked by polling, which misses brief peaks and files in "
       "/dev/shm",
       kGetCgroups},
      {"cpu", node.shares_cpus(), "shares follow the jobs' reservations",
       "a job with more threads gets more, whatever it reserved", kGetCgroups},
      {"scratch", node.gives_shared_memory(),
       "each task has its own TMPDIR and /dev/shm",
       "each task has its own TMPDIR, but all share the node's /dev/shm",
       "its agent must be root, with CAP_SYS_ADMIN"}};
  std::vector<Diagnosis> diagnoses;
  for (const Protection& each : protections) {
    if (each.is_in_force) {
      diagnoses.push_back(
          {each.check, node.name(), Diagnosis::Result::kOk, each.with});
    } else if (is_team) {
      diagnoses.push_back({each.check, node.name(), Diagnosis::Result::kWarning,
                           each.without, each.remedy});
    } else {
      // One person's cluster is meant to need no root.
      diagnoses.push_back(
          {each.check, node.name(), Diagnosis::Result::kSkipped, each.without});
    }
  }
  if (node.binds_ranks())
    diagnoses.push_back({"locality", node.name(), Diagnosis::Result::kOk,
                         "ranks run on the CPUs nearest to their GPUs"});
  if (is_team) diagnoses.push_back(CheckIsolation(node, has_gpus));
  return diagnoses;
}

}  // namespace muster::cli
