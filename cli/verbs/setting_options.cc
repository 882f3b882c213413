#include "cli/verbs/setting_options.h"

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {
namespace {

const google::protobuf::FieldDescriptor* FieldOf(
    const google::protobuf::Message& message, const std::string& name) {
  return message.GetDescriptor()->FindFieldByName(
      absl::StrReplaceAll(name, {{"-", "_"}}));
}

}  // namespace

Option SettingOptions::Number(const std::string& name, std::string help,
                              int max) const {
  return Other(
      {name, "N", std::move(help),
       [=, this](std::string_view text) {
         ASSIGN_OR_RETURN(const int64_t number, ParseInteger(text, 0, max));
         settings_.GetReflection()->SetInt32(
             &settings_, FieldOf(settings_, name), static_cast<int>(number));
         return absl::OkStatus();
       }},
      name);
}

Option SettingOptions::Duration(const std::string& name,
                                std::string help) const {
  return Other({name, "DURATION", std::move(help),
                [=, this](std::string_view text) {
                  ASSIGN_OR_RETURN(const absl::Duration duration,
                                   ParseDuration(text));
                  settings_.GetReflection()
                      ->MutableMessage(&settings_, FieldOf(settings_, name))
                      ->CopyFrom(ToMessage(duration));
                  return absl::OkStatus();
                }},
               name);
}

Option SettingOptions::Other(Option option, const std::string& field) const {
  option.set = [this, set = std::move(option.set),
                field = FieldOf(settings_, field)](std::string_view text) {
    mask_.add_paths(field->name());
    if (!absl::EqualsIgnoreCase(text, "none")) return set(text);
    settings_.GetReflection()->ClearField(&settings_, field);
    return absl::OkStatus();
  };
  return option;
}

}  // namespace muster::cli
