#ifndef MUSTER_CLI_VERBS_SETTING_OPTIONS_H_
#define MUSTER_CLI_VERBS_SETTING_OPTIONS_H_

#include <string>

#include "common/options/command_line.h"
#include "google/protobuf/field_mask.pb.h"

namespace muster::cli {

// Makes options that each change one field of `settings`, and name it in
// `mask`. The value `none` takes a setting away. All three must outlive the
// parsing.
class SettingOptions {
 public:
  SettingOptions(google::protobuf::Message& settings,
                 google::protobuf::FieldMask& mask)
      : settings_(settings), mask_(mask) {}

  // An option's name is its field's, with dashes.
  Option Number(const std::string& name, std::string help, int max) const;
  Option Duration(const std::string& name, std::string help) const;
  Option Other(Option option, const std::string& field) const;

 private:
  google::protobuf::Message& settings_;
  google::protobuf::FieldMask& mask_;
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_VERBS_SETTING_OPTIONS_H_
