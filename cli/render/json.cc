#include "cli/render/json.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/rpc/time_messages.h"
#include "nlohmann/json.hpp"

namespace muster::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Json = nlohmann::ordered_json;

Json FromNumber(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  if (number == std::floor(number) && std::abs(number) < 0x1p53)
    return static_cast<int64_t>(number);
  return number;
}

Json FromEnum(const google::protobuf::EnumValueDescriptor& value) {
  if (value.number() == 0) return nullptr;
  return absl::StripPrefix(
      value.name(),
      absl::StripSuffix(value.type()->value(0)->name(), "UNSPECIFIED"));
}

Json FromAnyMessage(const Message& message);

// One value of the field: its only one if `index` is negative.
Json FromValue(const Message& message, const FieldDescriptor* field,
               int index) {
  const google::protobuf::Reflection& in = *message.GetReflection();
  const bool single = index < 0;
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return single ? in.GetInt32(message, field)
                    : in.GetRepeatedInt32(message, field, index);
    case FieldDescriptor::CPPTYPE_INT64:
      return single ? in.GetInt64(message, field)
                    : in.GetRepeatedInt64(message, field, index);
    case FieldDescriptor::CPPTYPE_UINT32:
      return single ? in.GetUInt32(message, field)
                    : in.GetRepeatedUInt32(message, field, index);
    case FieldDescriptor::CPPTYPE_UINT64:
      return single ? in.GetUInt64(message, field)
                    : in.GetRepeatedUInt64(message, field, index);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return FromNumber(single ? in.GetDouble(message, field)
                               : in.GetRepeatedDouble(message, field, index));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return FromNumber(single ? in.GetFloat(message, field)
                               : in.GetRepeatedFloat(message, field, index));
    case FieldDescriptor::CPPTYPE_BOOL:
      return single ? in.GetBool(message, field)
                    : in.GetRepeatedBool(message, field, index);
    case FieldDescriptor::CPPTYPE_ENUM:
      return FromEnum(single ? *in.GetEnum(message, field)
                             : *in.GetRepeatedEnum(message, field, index));
    case FieldDescriptor::CPPTYPE_STRING:
      return single ? in.GetString(message, field)
                    : in.GetRepeatedString(message, field, index);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return FromAnyMessage(single
                                ? in.GetMessage(message, field)
                                : in.GetRepeatedMessage(message, field, index));
  }
  return nullptr;
}

Json FromField(const Message& message, const FieldDescriptor* field) {
  const google::protobuf::Reflection& in = *message.GetReflection();
  if (!field->is_repeated())
    return field->has_presence() && !in.HasField(message, field)
               ? Json()
               : FromValue(message, field, -1);
  Json items = Json::array();
  for (int index = 0; index < in.FieldSize(message, field); ++index)
    items.push_back(FromValue(message, field, index));
  if (!field->is_map()) return items;
  std::map<std::string, Json> sorted;
  for (Json& entry : items)
    sorted[entry["key"].is_string() ? entry["key"].get<std::string>()
                                    : entry["key"].dump()] =
        std::move(entry["value"]);
  return sorted;
}

Json FromAnyMessage(const Message& message) {
  if (const auto* time =
          google::protobuf::DynamicCastMessage<google::protobuf::Timestamp>(
              &message)) {
    return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", FromMessage(*time),
                            absl::UTCTimeZone());
  }
  if (const auto* duration =
          google::protobuf::DynamicCastMessage<google::protobuf::Duration>(
              &message)) {
    return FromNumber(absl::ToDoubleSeconds(FromMessage(*duration)));
  }
  Json object = Json::object();
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i)
    object[std::string(type.field(i)->name())] =
        FromField(message, type.field(i));
  return object;
}

// Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true,
                   Json::error_handler_t::replace);
}

}  // namespace

std::string JsonString(const std::string& text) { return Dump(text, -1); }

std::string JsonNumber(double number) { return Dump(FromNumber(number), -1); }

std::string RenderJson(const Message& message) {
  return Dump(FromAnyMessage(message), 2) + "\n";
}

std::string RenderJsonArray(const std::vector<const Message*>& messages) {
  Json array = Json::array();
  for (const Message* message : messages)
    array.push_back(FromAnyMessage(*message));
  return Dump(array, 2) + "\n";
}

std::string RenderJson(const std::map<std::string, v1::MetricSeries>& metrics) {
  // A point a line, and as text: a tree of a million points would be huge.
  std::string text;
  for (const auto& [name, series] : metrics) {
    absl::StrAppend(&text, text.empty() ? "{" : ",", "\n  ", JsonString(name),
                    ": [");
    for (int i = 0; i < series.steps_size(); ++i) {
      absl::StrAppend(&text, i == 0 ? "" : ",",
                      "\n    {\"step\": ", series.steps(i),
                      ", \"value\": ", JsonNumber(series.values(i)), "}");
    }
    text += "\n  ]";
  }
  return text.empty() ? "{}\n" : text + "\n}\n";
}

}  // namespace muster::cli
