#include "scheduler/api/pool_messages.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "scheduler/messages/request_messages.h"
#include "scheduler/pools/provider.h"

namespace muster::scheduler {
namespace {

constexpr size_t kLongestPoolName = 48;
constexpr size_t kMostSettings = 64;
constexpr size_t kLongestSetting = 4096;
constexpr int kMostGpusOfANode = 64;
constexpr int kMostLocalNodes = 256;
constexpr double kHighestPrice = 1e9;

template <typename Number>
absl::Status CheckWithin(std::string_view field, Number value, Number min,
                         Number max) {
  if (value >= min && value <= max) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, ": ", value, " is not from ", min, " to ", max));
}

absl::Status CheckSettings(const std::map<std::string, std::string>& settings) {
  if (settings.size() > kMostSettings)
    return absl::InvalidArgumentError(
        absl::StrCat("a pool has at most ", kMostSettings));
  for (const auto& [key, value] : settings) {
    if (!CheckPlainName(key).ok() || !std::ranges::all_of(key, [](char c) {
          return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_';
        }))
      return absl::InvalidArgumentError(
          absl::StrCat("'", Printable(key.substr(0, 80)),
                       "' is no key; use small letters, digits and '_'"));
    if (value.size() > kLongestSetting || absl::StrContains(value, '\0'))
      return absl::InvalidArgumentError(absl::StrCat(
          key, " must be text of at most ", kLongestSetting, " bytes"));
  }
  return absl::OkStatus();
}

absl::Status CheckProvider(const PoolSettings& pool) {
  if (pool.provider == kCommandProvider)
    return At("scripts", CheckScripts(pool.scripts));
  if (pool.provider != kLocalProvider)
    return absl::InvalidArgumentError(
        "provider: must be `local`; for a cloud, give --scripts, which makes "
        "it `command`");
  if (!pool.scripts.empty())
    return absl::InvalidArgumentError(
        "scripts: the local provider runs none; use --provider command");
  return CheckWithin("max_nodes", pool.max_nodes, 0, kMostLocalNodes);
}

absl::Status CheckNumbers(const v1::Pool& pool) {
  RETURN_IF_ERROR(CheckWithin("max_nodes", pool.max_nodes(), 0, kMaxNodes));
  RETURN_IF_ERROR(CheckWithin("min_nodes", pool.min_nodes(), 0, kMaxNodes));
  if (pool.min_nodes() > pool.max_nodes())
    return absl::InvalidArgumentError(absl::StrCat(
        "the minimum of ", pool.min_nodes(), " would be above the maximum of ",
        pool.max_nodes(), "; raise --max-nodes, or lower --min-nodes"));
  RETURN_IF_ERROR(CheckWithin("price", pool.price(), 0.0, kHighestPrice));
  RETURN_IF_ERROR(CheckWithin("gpus", pool.gpus(), 0, kMostGpusOfANode));
  RETURN_IF_ERROR(
      CheckWithin("fake_gpus", pool.fake_gpus(), 0, kMostGpusOfANode));
  if (pool.gpus() > 0 && pool.fake_gpus() > 0)
    return absl::InvalidArgumentError(
        "a node has either gpus or fake_gpus; set the other to 0");
  RETURN_IF_ERROR(CheckWithin<double>("cpus", pool.cpus(), 0, kMaxCpus));
  RETURN_IF_ERROR(CheckWithin<int64_t>("memory_bytes", pool.memory_bytes(), 0,
                                       kGiB * kMiB));
  return CheckWithin<int64_t>("gpu_memory_bytes", pool.gpu_memory_bytes(), 0,
                              kGiB * kMiB);
}

v1::PoolMachine::State StateOf(const PoolMachine& machine) {
  if (machine.IsStarting()) return v1::PoolMachine::STATE_STARTING;
  if (!machine.IsLeaving()) return v1::PoolMachine::STATE_JOINED;
  return machine.phase == PoolMachine::Phase::kDraining
             ? v1::PoolMachine::STATE_DRAINING
             : v1::PoolMachine::STATE_DELETING;
}

}  // namespace

absl::StatusOr<PoolSettings> FromApi(const v1::Pool& pool) {
  RETURN_IF_ERROR(At("a pool's name", CheckPlainName(pool.name())));
  if (pool.name().size() > kLongestPoolName)
    return absl::InvalidArgumentError(absl::StrCat(
        "a pool's name has at most ", kLongestPoolName, " characters"));
  RETURN_IF_ERROR(CheckNumbers(pool));
  PoolSettings settings = {
      .name = pool.name(),
      .provider = pool.provider().empty() && !pool.scripts().empty()
                      ? kCommandProvider
                      : pool.provider(),
      .scripts = pool.scripts(),
      .settings = {pool.settings().begin(), pool.settings().end()},
      .min_nodes = pool.min_nodes(),
      .max_nodes = pool.max_nodes(),
      .price = pool.price(),
      .gpus = pool.gpus() + pool.fake_gpus(),
      .fake_gpus = pool.fake_gpus() > 0,
      .gpu_model = Printable(pool.gpu_model().substr(0, 128)),
      .gpu_memory_bytes = pool.gpu_memory_bytes(),
      .millicpus = ToThousandths(pool.cpus()),
      .memory_bytes = pool.memory_bytes(),
      .labels = {pool.labels().begin(), pool.labels().end()}};
  for (auto* entries : {&settings.settings, &settings.labels})
    std::erase_if(*entries,
                  [](const auto& entry) { return entry.second.empty(); });
  if (pool.has_idle()) settings.idle = FromMessage(pool.idle());
  if (pool.has_boot_timeout())
    settings.boot_timeout = FromMessage(pool.boot_timeout());
  if (settings.idle < absl::ZeroDuration() || settings.idle > kLongestTimeLimit)
    return absl::InvalidArgumentError("idle: must be from 0s to " +
                                      TypedDuration(kLongestTimeLimit));
  if (settings.boot_timeout < absl::Seconds(1) ||
      settings.boot_timeout > absl::Hours(24))
    return absl::InvalidArgumentError("boot_timeout: must be from 1s to 1d");
  if (settings.labels.contains(kPoolLabel))
    return absl::InvalidArgumentError(
        "labels: `pool` is the pool's name; choose another key");
  RETURN_IF_ERROR(At("labels", CheckLabels(settings.labels)));
  RETURN_IF_ERROR(At("settings", CheckSettings(settings.settings)));
  RETURN_IF_ERROR(CheckProvider(settings));
  return settings;
}

void Fill(const PoolSettings& pool, v1::Pool& out) {
  out.set_name(pool.name);
  out.set_provider(pool.provider);
  out.set_scripts(pool.scripts);
  out.mutable_settings()->insert(pool.settings.begin(), pool.settings.end());
  out.set_min_nodes(pool.min_nodes);
  out.set_max_nodes(pool.max_nodes);
  *out.mutable_idle() = ToMessage(pool.idle);
  *out.mutable_boot_timeout() = ToMessage(pool.boot_timeout);
  out.set_price(pool.price);
  pool.fake_gpus ? out.set_fake_gpus(pool.gpus) : out.set_gpus(pool.gpus);
  out.set_gpu_model(pool.gpu_model);
  out.set_gpu_memory_bytes(pool.gpu_memory_bytes);
  out.set_cpus(FromThousandths(pool.millicpus));
  out.set_memory_bytes(pool.memory_bytes);
  out.mutable_labels()->insert(pool.labels.begin(), pool.labels.end());
}

v1::Pool ToApi(const Pool& pool) {
  v1::Pool out;
  Fill(pool, out);
  for (const auto& [name, machine] : pool.machines) {
    v1::PoolMachine& info = *out.add_machines();
    info.set_name(name);
    info.set_state(StateOf(machine));
    *info.mutable_start_time() = ToMessage(machine.start_time);
    info.set_price(machine.price);
    if (machine.phase == PoolMachine::Phase::kJoined)
      out.set_nodes(out.nodes() + 1);
  }
  out.set_error(pool.error.empty() ? pool.upkeep_error : pool.error);
  if (pool.is_pausing)
    *out.mutable_retry_time() = ToMessage(pool.failure_time + pool.Backoff());
  out.set_removing(pool.removing);

  const Slot slot = pool.MakeSlot(1);
  v1::Node& node = *out.mutable_typical_node();
  for (const Gpu& gpu : slot.info.gpus) Fill(gpu, *node.add_gpus());
  if (pool.KnowsCpus()) node.set_cpus(FromThousandths(slot.info.millicpus));
  if (pool.seen || pool.memory_bytes > 0)
    node.set_memory_bytes(slot.info.memory_bytes);
  node.mutable_labels()->insert(slot.labels.begin(), slot.labels.end());
  return out;
}

}  // namespace muster::scheduler
