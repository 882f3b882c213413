#include "scheduler/api/update_mask.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "google/protobuf/util/field_mask_util.h"
#include "google/protobuf/util/message_differencer.h"

namespace muster::scheduler {

absl::Status ApplyChange(const google::protobuf::Message& wanted,
                         google::protobuf::FieldMask mask,
                         const std::vector<std::string_view>& names,
                         google::protobuf::Message& settings) {
  using google::protobuf::util::FieldMaskUtil;
  const auto is_setting = [&](std::string_view name) {
    return std::ranges::count(names, name) > 0;
  };
  for (const std::string& path : mask.paths()) {
    if (!is_setting(path))
      return absl::InvalidArgumentError(
          absl::StrCat("update_mask: '", Printable(path.substr(0, 80)),
                       "' is none of ", absl::StrJoin(names, ", ")));
  }
  if (mask.paths().empty()) {
    std::vector<const google::protobuf::FieldDescriptor*> given;
    wanted.GetReflection()->ListFields(wanted, &given);
    for (const google::protobuf::FieldDescriptor* field : given) {
      if (is_setting(field->name())) mask.add_paths(field->name());
    }
  }
  FieldMaskUtil::MergeOptions replace;
  replace.set_replace_message_fields(true);
  replace.set_replace_repeated_fields(true);
  if (!mask.paths().empty())
    FieldMaskUtil::MergeMessageTo(wanted, mask, replace, &settings);
  return absl::OkStatus();
}

absl::Status CheckNothingIsDropped(const google::protobuf::Message& wanted,
                                   const google::protobuf::Message& settings) {
  std::vector<const google::protobuf::FieldDescriptor*> given;
  wanted.GetReflection()->ListFields(wanted, &given);
  for (const google::protobuf::FieldDescriptor* field : given) {
    if (!google::protobuf::util::MessageDifferencer().CompareWithFields(
            wanted, settings, {field}, {field}))
      return absl::InvalidArgumentError(absl::StrCat(
          field->name(), ": cannot be changed; leave it out, or as it is"));
  }
  return absl::OkStatus();
}

}  // namespace muster::scheduler
