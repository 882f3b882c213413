#ifndef MUSTER_SCHEDULER_API_UPDATE_MASK_H_
#define MUSTER_SCHEDULER_API_UPDATE_MASK_H_

#include <initializer_list>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "google/protobuf/field_mask.pb.h"

namespace muster::scheduler {

// Copies into `settings` the fields of `wanted` that `mask` names, or without a
// mask those that it has. Only `names` may change.
absl::Status ApplyChange(const google::protobuf::Message& wanted,
                         google::protobuf::FieldMask mask,
                         const std::vector<std::string_view>& names,
                         google::protobuf::Message& settings);

// Refuses a field of `wanted` that ApplyChange has not brought into `settings`.
absl::Status CheckNothingIsDropped(const google::protobuf::Message& wanted,
                                   const google::protobuf::Message& settings);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_UPDATE_MASK_H_
