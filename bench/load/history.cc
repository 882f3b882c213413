#include "bench/load/history.h"

#include "absl/time/clock.h"
#include "bench/load/workload.h"
#include "common/base/account.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/jobs/job_spec.h"
#include "scheduler/core/cluster.h"
#include "scheduler/messages/request_messages.h"
#include "scheduler/policy/fifo_policy.h"
#include "scheduler/store/sql_store.h"
#include "scheduler/store/sqlite_database.h"

namespace muster::bench {
namespace {

using scheduler::Changes;
using scheduler::Cluster;
using scheduler::StreamId;

constexpr int kNodesOfHistory = 32;
constexpr int kJobsOfCommit = 20'000;

absl::Status AttachNodes(Cluster& cluster) {
  for (int number = 0; number < kNodesOfHistory; ++number) {
    const agent::v1::Hello hello = HelloOfNode(number);
    scheduler::NodeInfo info = {.name = hello.node(),
                                .agent_id = hello.agent_id(),
                                .address = hello.address(),
                                .millicpus = hello.millicpus(),
                                .memory_bytes = hello.memory_bytes()};
    for (const v1::Gpu& gpu : hello.gpus())
      info.gpus.push_back(scheduler::FromApi(gpu));
    RETURN_IF_ERROR(
        cluster.nodes().Attach(StreamId(number + 1), {.info = info}));
  }
  return absl::OkStatus();
}

// Each task is over as soon as it is assigned. Returns all that changed.
std::vector<Changes> RunAll(Cluster& cluster) {
  std::vector<Changes> batches;
  while (!cluster.state().jobs.empty()) {
    for (const scheduler::Orders& orders :
         std::exchange(batches.emplace_back(cluster.Settle()).orders, {})) {
      for (const scheduler::Assignment& assignment : orders.assignments)
        cluster.nodes().Report(orders.stream_id,
                               {.id = assignment.id,
                                .status = {.phase = scheduler::Phase::kFinished,
                                           .completed = true}});
    }
  }
  return batches;
}

}  // namespace

absl::Status WriteHistory(const Path& database, int jobs) {
  ASSIGN_OR_RETURN(const std::unique_ptr<scheduler::Database> opened,
                   scheduler::OpenSqlite(database));
  ASSIGN_OR_RETURN(const std::unique_ptr<scheduler::Store> store,
                   scheduler::OpenStore(*opened));
  Cluster cluster({}, std::make_unique<scheduler::FifoPolicy>(), {},
                  {.wall = absl::Now() - absl::Hours(24)});
  RETURN_IF_ERROR(AttachNodes(cluster));
  const std::string owner = CurrentAccount().name;
  Workload workload;
  for (int made = 1; made <= jobs; ++made) {
    v1::JobSpec spec = workload();
    RETURN_IF_ERROR(CompleteJobSpec(spec));
    RETURN_IF_ERROR(cluster.jobs()
                        .Submit({.spec = scheduler::JobSpec::Of(spec),
                                 .owner = owner,
                                 .request_id = RandomHex(16)})
                        .status());
    if (made % kJobsOfCommit != 0 && made < jobs) continue;
    const std::vector<Changes> batches = RunAll(cluster);
    std::vector<const Changes*> rows;
    rows.reserve(batches.size());
    for (const Changes& changes : batches) rows.push_back(&changes);
    RETURN_IF_ERROR(store->Commit(rows));
  }
  return absl::OkStatus();
}

}  // namespace muster::bench
