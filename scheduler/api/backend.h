#ifndef MUSTER_SCHEDULER_API_BACKEND_H_
#define MUSTER_SCHEDULER_API_BACKEND_H_

#include <atomic>
#include <cstdint>

#include "scheduler/api/fleet.h"
#include "scheduler/api/state_layout.h"
#include "scheduler/api/tally.h"
#include "scheduler/auth/audit_log.h"
#include "scheduler/auth/invitations.h"
#include "scheduler/auth/tokens.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/blobs/uploads.h"
#include "scheduler/engine/engine.h"
#include "scheduler/engine/job_notifier.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/retention/collector.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"
#include "scheduler/sweeps/trial_results.h"

namespace muster::scheduler {

// What the services work with. It owns none of it, and all of it is safe for
// any number of threads. Changes go through `engine`; jobs are read from
// `store`, which shows only what is durable.
struct Backend {
  const Tokens& tokens;
  Sessions& sessions;
  Roster& roster;
  const AuditLog& audit;
  const Front& front;
  const UserQuota& quota;
  Fleet& fleet;
  const Tally& tally;
  Uploads& uploads;
  Store& store;
  Catalog& catalog;
  Engine& engine;
  JobNotifier& notifier;
  LogStore& logs;
  JobFiles& files;
  SaveStore& saves;
  Collector& collector;
  BestTrials& best_trials;
  const StateLayout& layout;
  const std::atomic<int64_t>& revision;  // As WebService.GetRevision has it.
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_BACKEND_H_
