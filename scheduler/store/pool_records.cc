// The records of pools and their machines.

#include "common/base/status.h"
#include "muster/store/v1/records.pb.h"
#include "scheduler/store/checksum.h"
#include "scheduler/store/records.h"

namespace muster::scheduler {

std::string EncodePool(const PoolRecord& pool) {
  store::v1::Pool out;
  out.set_name(pool.name);
  out.set_provider(pool.provider);
  out.set_scripts(pool.scripts);
  out.mutable_settings()->insert(pool.settings.begin(), pool.settings.end());
  out.set_min_nodes(pool.min_nodes);
  out.set_max_nodes(pool.max_nodes);
  out.set_idle_ns(absl::ToInt64Nanoseconds(pool.idle));
  out.set_boot_timeout_ns(absl::ToInt64Nanoseconds(pool.boot_timeout));
  out.set_price(pool.price);
  out.set_gpus(pool.gpus);
  out.set_fake_gpus(pool.fake_gpus);
  out.set_gpu_model(pool.gpu_model);
  out.set_gpu_memory_bytes(pool.gpu_memory_bytes);
  out.set_millicpus(pool.millicpus);
  out.set_memory_bytes(pool.memory_bytes);
  out.mutable_labels()->insert(pool.labels.begin(), pool.labels.end());
  out.set_removing(pool.removing);
  out.set_suspended(pool.suspended);
  if (pool.seen) out.set_seen(EncodeNode({*pool.seen}));
  out.mutable_missing_accounts()->Assign(pool.missing_accounts.begin(),
                                         pool.missing_accounts.end());
  out.set_error(pool.error);
  out.set_failures(pool.failures);
  out.set_failure_time_ns(absl::ToUnixNanos(pool.failure_time));
  return SerializeWithChecksum(out);
}

absl::StatusOr<PoolRecord> DecodePool(std::string_view bytes) {
  store::v1::Pool in;
  if (!ParseWithChecksum(bytes, in)) return DamagedRecord();
  PoolRecord pool = {{.name = in.name(),
                      .provider = in.provider(),
                      .scripts = in.scripts(),
                      .settings = {in.settings().begin(), in.settings().end()},
                      .min_nodes = in.min_nodes(),
                      .max_nodes = in.max_nodes(),
                      .idle = absl::Nanoseconds(in.idle_ns()),
                      .boot_timeout = absl::Nanoseconds(in.boot_timeout_ns()),
                      .price = in.price(),
                      .gpus = in.gpus(),
                      .fake_gpus = in.fake_gpus(),
                      .gpu_model = in.gpu_model(),
                      .gpu_memory_bytes = in.gpu_memory_bytes(),
                      .millicpus = in.millicpus(),
                      .memory_bytes = in.memory_bytes(),
                      .labels = {in.labels().begin(), in.labels().end()}}};
  pool.removing = in.removing();
  pool.suspended = in.suspended();
  if (!in.seen().empty()) {
    ASSIGN_OR_RETURN(const NodeRecord seen, DecodeNode(in.seen()));
    pool.seen = seen.info;
  }
  pool.missing_accounts = {in.missing_accounts().begin(),
                           in.missing_accounts().end()};
  pool.error = in.error();
  pool.failures = in.failures();
  pool.failure_time = absl::FromUnixNanos(in.failure_time_ns());
  return pool;
}

std::string EncodePoolMachine(const PoolMachine& machine) {
  store::v1::PoolMachine out;
  out.set_node(machine.node);
  out.set_pool(machine.pool);
  out.set_phase(static_cast<int>(machine.phase));
  out.set_start_time_ns(absl::ToUnixNanos(machine.start_time));
  if (machine.end_time)
    out.set_end_time_ns(absl::ToUnixNanos(*machine.end_time));
  out.set_price(machine.price);
  out.set_gpus(machine.gpus);
  return SerializeWithChecksum(out);
}

absl::StatusOr<PoolMachine> DecodePoolMachine(std::string_view bytes) {
  store::v1::PoolMachine in;
  if (!ParseWithChecksum(bytes, in)) return DamagedRecord();
  PoolMachine machine = {.node = in.node(),
                         .pool = in.pool(),
                         .phase = static_cast<PoolMachine::Phase>(in.phase()),
                         .start_time = absl::FromUnixNanos(in.start_time_ns()),
                         .price = in.price(),
                         .gpus = in.gpus()};
  if (in.has_end_time_ns())
    machine.end_time = absl::FromUnixNanos(in.end_time_ns());
  return machine;
}

}  // namespace muster::scheduler
