#ifndef MUSTER_SCHEDULER_API_JOB_STORAGE_H_
#define MUSTER_SCHEDULER_API_JOB_STORAGE_H_

#include "scheduler/api/user_buckets.h"
#include "scheduler/auth/access_store.h"
#include "scheduler/blobs/disk_room.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/blobs/save_store.h"
#include "scheduler/blobs/uploads.h"
#include "scheduler/logs/log_store.h"
#include "scheduler/store/catalog.h"
#include "scheduler/store/store.h"
#include "scheduler/sweeps/trial_results.h"

namespace muster::scheduler {

// Where jobs' rows, files and logs are kept, and for whom. It owns none of it,
// and all of it is safe for any number of threads. `store` shows only what is
// durable.
struct JobStorage {
  Store& store;
  Catalog& catalog;
  AccessStore& access_store;
  Uploads& uploads;
  JobFiles& files;
  SaveStore& saves;
  LogStore& logs;
  BestTrials& best_trials;
  DiskRoom& room;
  UserBuckets& buckets;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_JOB_STORAGE_H_
