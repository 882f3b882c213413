#ifndef MUSTER_SCHEDULER_API_TRANSLATE_H_
#define MUSTER_SCHEDULER_API_TRANSLATE_H_

#include "absl/status/statusor.h"
#include "muster/v1/web_service.pb.h"

namespace muster::scheduler {

// Has `muster-translate` do it, so that the scheduler knows none of the
// formats, and no file can crash or hold up more than that process.
absl::StatusOr<v1::TranslateJobFileResponse> TranslateJobFile(
    const v1::TranslateJobFileRequest& request);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_TRANSLATE_H_
