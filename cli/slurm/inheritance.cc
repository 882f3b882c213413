#include "cli/slurm/inheritance.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "absl/strings/match.h"
#include "common/base/text.h"

namespace muster::slurm {
namespace {

constexpr std::pair<std::string_view, int> kResources[] = {
    {"AS", RLIMIT_AS},         {"CORE", RLIMIT_CORE},
    {"CPU", RLIMIT_CPU},       {"DATA", RLIMIT_DATA},
    {"FSIZE", RLIMIT_FSIZE},   {"MEMLOCK", RLIMIT_MEMLOCK},
    {"NOFILE", RLIMIT_NOFILE}, {"NPROC", RLIMIT_NPROC},
    {"RSS", RLIMIT_RSS},       {"STACK", RLIMIT_STACK}};

}  // namespace

absl::StatusOr<steps::v1::Inheritance> OwnInheritance(const Flags& flags) {
  steps::v1::Inheritance inheritance;
  inheritance.set_umask(OwnUmask());
  if (const std::string wanted = GetEnv("SLURM_UMASK"); !wanted.empty())
    inheritance.set_umask(std::strtoul(wanted.c_str(), nullptr, 8) & 0777);
  std::vector<std::string> names = flags.List("propagate");
  if (names.empty()) names = {"ALL"};
  for (const std::string& name : names) {
    bool is_known = absl::EqualsIgnoreCase(name, "NONE");
    for (const auto& [known, resource] : kResources) {
      if (!absl::EqualsIgnoreCase(name, "ALL") &&
          !absl::EqualsIgnoreCase(name, known))
        continue;
      is_known = true;
      if (rlimit limit = {}; getrlimit(resource, &limit) == 0)
        (*inheritance.mutable_limits())[resource] = limit.rlim_cur;
    }
    if (!is_known)
      return Refusal(
          "--propagate: '", Printable(name),
          "' is no limit; write ALL, NONE, or names such as STACK,NOFILE");
  }
  return inheritance;
}

}  // namespace muster::slurm
