// The provider whose machines are agents on the scheduler's own.

#include <csignal>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "common/base/local_daemon.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "scheduler/pools/provider.h"

namespace muster::scheduler {
namespace {

// They outlive their agent, and must not outlive its machine.
void StopSupervisorsIn(const Path& folder) {
  const std::string mark = absl::StrCat(
      "muster-supervisor", std::string(1, '\0'), folder.native(), "/");
  for (const std::string& name : NamesIn("/proc")) {
    pid_t pid = 0;
    if (absl::SimpleAtoi(name, &pid) &&
        ReadFile(Path("/proc") / name / "cmdline", 16 * kKiB)
                .value_or("")
                .find(mark) != std::string::npos)
      kill(pid, SIGTERM);
  }
}

class LocalProvider final : public Provider {
 public:
  LocalProvider(PoolSettings pool, Path root)
      : pool_(std::move(pool)), root_(std::move(root)) {}

  absl::Status Create(const std::string& node,
                      const JoinConfig& join_config) override {
    RETURN_IF_ERROR(Delete(node));
    LocalDaemon agent = AgentOf(node);
    RETURN_IF_ERROR(MakeDirectories(agent.directory()));
    std::vector<std::string> flags = FlagsFor(node, join_config);
    for (const auto& [flag, content] :
         {std::pair("token-file", join_config.token),
          {"ca-file", join_config.authority}}) {
      if (content.empty()) continue;
      const Path file = agent.directory() / flag;
      RETURN_IF_ERROR(ReplaceFile(file, content, Durability::kSurvivesProcess));
      flags.push_back(absl::StrCat("--", flag, "=", file.native()));
    }
    // Real GPUs may be other agents', unless the pool is said to have some.
    if (pool_.gpus == 0) agent.SetVariables({"CUDA_VISIBLE_DEVICES="});
    const absl::Time deadline = SteadyNow() + pool_.boot_timeout;
    do {
      RETURN_IF_ERROR(agent.Ensure(flags));
      absl::SleepFor(absl::Milliseconds(5));
    } while (!agent.IsRunning() && SteadyNow() < deadline);
    return absl::OkStatus();
  }

  absl::StatusOr<std::set<std::string>> List() override {
    std::set<std::string> nodes;
    for (const std::string& name : NamesIn(root_)) {
      if (IsDirectory(root_ / name) && AgentOf(name).IsRunning())
        nodes.insert(name);
    }
    return nodes;
  }

  absl::Status Delete(const std::string& node) override {
    LocalDaemon agent = AgentOf(node);
    RETURN_IF_ERROR(agent.Stop());
    if (!NamesIn(agent.directory() / "tasks").empty())
      StopSupervisorsIn(agent.directory());
    return RemoveTree(agent.directory());
  }

 private:
  LocalDaemon AgentOf(const std::string& node) const {
    return {"muster-agent", root_ / node, root_ / node};
  }

  std::vector<std::string> FlagsFor(const std::string& node,
                                    const JoinConfig& join_config) const {
    std::vector<std::string> flags = {
        "--scheduler=" + join_config.address, "--name=" + node,
        absl::StrCat("--slice=", node.substr(node.rfind('-') + 1), "/",
                     pool_.max_nodes),
        absl::StrCat("--fake-gpus=", pool_.fake_gpus ? pool_.gpus : 0)};
    if (pool_.millicpus > 0)
      flags.push_back("--cpus=" +
                      ExactNumber(static_cast<double>(pool_.millicpus) / 1000));
    if (pool_.memory_bytes > 0)
      flags.push_back("--memory=" + TypedSize(pool_.memory_bytes));
    return flags;
  }

  const PoolSettings pool_;
  const Path root_;
};

}  // namespace

std::unique_ptr<Provider> MakeLocalProvider(PoolSettings pool, Path root) {
  return std::make_unique<LocalProvider>(std::move(pool), std::move(root));
}

}  // namespace muster::scheduler
