#include "agent/discovery/node_info.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/discovery/nvml.h"
#include "agent/supervisor/command_lookup.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// The numbers in a file of the cgroup that a container sees as its root.
std::vector<int64_t> ContainerLimit(const char* name) {
  const std::string text =
      ReadFile(Path("/sys/fs/cgroup") / name, kKiB).value_or("");
  std::vector<int64_t> numbers;
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (!absl::SimpleAtoi(word, &numbers.emplace_back()) || numbers.back() <= 0)
      return {};
  }
  return numbers;
}

int64_t UsableMillicpus() {
  cpu_set_t cpus;
  const int64_t count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0
                            ? CPU_COUNT(&cpus)
                            : sysconf(_SC_NPROCESSORS_ONLN);
  const std::vector<int64_t> quota_and_period = ContainerLimit("cpu.max");
  return std::min(1000 * count,
                  quota_and_period.size() == 2
                      ? 1000 * quota_and_period[0] / quota_and_period[1]
                      : INT64_MAX);
}

int64_t UsableMemoryBytes() {
  const std::vector<int64_t> limit = ContainerLimit("memory.max");
  return std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                  limit.empty() ? INT64_MAX : limit[0]);
}

std::vector<muster::v1::Gpu> FakeGpus(int count, std::string_view agent_id) {
  std::vector<muster::v1::Gpu> gpus(count);
  for (int index = 0; index < count; ++index) {
    gpus[index].set_index(index);
    gpus[index].set_uuid(absl::StrCat("GPU-fake-", agent_id, "-", index));
    gpus[index].set_model("fake");
    gpus[index].set_fake(true);
  }
  return gpus;
}

// CUDA loads it on first use, but not from a container, where it then fails
// with error 999.
void LoadUnifiedMemoryModule() {
  if (Exists("/dev/nvidia-uvm")) return;
  const absl::StatusOr<Path> helper =
      FindCommand("nvidia-modprobe", GetEnv("PATH") + ":/usr/bin");
  const absl::Status loaded = helper.ok()
                                  ? RunProgram(*helper, {"-u", "-c=0"}).status()
                                  : helper.status();
  LOG_IF(WARNING, !loaded.ok())
      << "The module nvidia_uvm could not be loaded, so CUDA may fail in "
         "images until a job outside one has used a GPU: "
      << loaded.message();
}

void FindRealGpus(Slice slice, NodeInfo& info) {
  absl::StatusOr<std::unique_ptr<Nvml>> driver = Nvml::Load();
  GpuSurvey survey =
      driver.ok()
          ? (*driver)->Survey()
          : GpuSurvey{.problems = {std::string(driver.status().message())}};
  info.installed_gpus = survey.gpus.size() + survey.mig_gpus.size();
  info.mig_gpus = survey.mig_gpus;
  info.driver_version = survey.driver_version;
  info.gpu_minors = survey.minors;
  if (!absl::IsNotFound(driver.status())) info.gpu_problems = survey.problems;
  for (const std::string& problem : survey.problems)
    LOG(WARNING) << "Looking for GPUs: " << problem;
  for (const int index : survey.mig_gpus)
    LOG(WARNING) << "GPU " << index << " is left out: it is in MIG mode";
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr)
    LOG(INFO) << "Offering only the GPUs of CUDA_VISIBLE_DEVICES=" << visible;
  info.gpus =
      SelectGpus(std::move(survey.gpus),
                 visible == nullptr ? std::nullopt
                                    : std::optional<std::string_view>(visible),
                 slice);
  if (info.gpus.empty()) return;
  info.driver = *std::move(driver);
  info.locality = Locality(survey.pci_addresses);
  LoadUnifiedMemoryModule();
}

}  // namespace

absl::StatusOr<Slice> Slice::Parse(std::string_view text) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits('/', 1));
  Slice slice;
  if (absl::SimpleAtoi(parts.first, &slice.number) &&
      absl::SimpleAtoi(parts.second, &slice.count) && slice.number >= 1 &&
      slice.number <= slice.count) {
    return slice;
  }
  return absl::InvalidArgumentError(
      "write which slice and of how many, like 2/4");
}

NodeInfo DiscoverNode(const DiscoveryOptions& options,
                      std::string_view agent_id) {
  NodeInfo info;
  info.labels = options.labels;
  info.gpus = FakeGpus(options.fake_gpus, agent_id);
  for (const muster::v1::Gpu& gpu : info.gpus)
    info.gpu_minors[gpu.uuid()] = gpu.index();
  if (info.gpus.empty()) FindRealGpus(options.slice, info);
  info.real_millicpus =
      std::max<int64_t>(1000, UsableMillicpus() / options.slice.count);
  info.millicpus =
      options.cpus ? std::llround(*options.cpus * 1000) : info.real_millicpus;
  info.memory_bytes =
      options.memory_bytes.value_or(UsableMemoryBytes() / options.slice.count);
  return info;
}

std::vector<muster::v1::Gpu> SelectGpus(std::vector<muster::v1::Gpu> gpus,
                                        std::optional<std::string_view> visible,
                                        Slice slice) {
  if (visible) {
    const std::vector<std::string_view> names =
        absl::StrSplit(*visible, absl::ByAnyChar(", "), absl::SkipEmpty());
    std::erase_if(gpus, [&](const muster::v1::Gpu& gpu) {
      return std::ranges::none_of(names, [&](std::string_view name) {
        return name == absl::StrCat(gpu.index()) ||
               (name.starts_with("GPU-") && gpu.uuid().starts_with(name));
      });
    });
  }
  // Neighbours stay together, and the first slices get what does not divide.
  const auto boundary = [&](int slices) {
    return gpus.begin() +
           (((std::ssize(gpus) * slices) + slice.count - 1) / slice.count);
  };
  return {boundary(slice.number - 1), boundary(slice.number)};
}

}  // namespace muster::agent
