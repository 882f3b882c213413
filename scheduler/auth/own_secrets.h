// The secrets that come with one job. They are stored apart from it, so that
// neither the core nor a job's row ever holds one.
#ifndef MUSTER_SCHEDULER_AUTH_OWN_SECRETS_H_
#define MUSTER_SCHEDULER_AUTH_OWN_SECRETS_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "muster/store/v1/access.pb.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {

using OwnSecrets = store::v1::OwnSecrets;

// Returns the key for the job's spec.
absl::StatusOr<std::string> StoreOwnSecrets(Catalog& catalog,
                                            const std::string& owner,
                                            const OwnSecrets& secrets);

// NOT_FOUND if they have expired with their job, or their owner was removed.
absl::StatusOr<OwnSecrets> LoadOwnSecrets(Catalog& catalog,
                                          const std::string& key);

absl::Status RemoveOwnSecrets(Catalog& catalog,
                              std::span<const std::string> keys);
// Removes those for which `is_unused` holds.
absl::Status RemoveOwnSecrets(
    Catalog& catalog,
    absl::FunctionRef<bool(const std::string& key, std::string_view owner,
                           absl::Time store_time)>
        is_unused);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_AUTH_OWN_SECRETS_H_
