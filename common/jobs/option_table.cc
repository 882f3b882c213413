#include "common/jobs/option_table.h"

#include <algorithm>
#include <map>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/array_shape.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/jobs/job_spec.h"
#include "common/rpc/time_messages.h"

namespace muster {
namespace {

using google::protobuf::DownCastMessage;
using google::protobuf::Duration;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using google::protobuf::Timestamp;

const Reflection& Fields() { return *v1::JobSpec::GetReflection(); }

template <typename Type>
bool Holds(const OptionField& option) {
  return option.field->message_type() == Type::descriptor();
}

bool IsSet(const OptionField& option, const v1::JobSpec& spec) {
  return option.field->is_repeated()
             ? Fields().FieldSize(spec, option.field) > 0
             : Fields().HasField(spec, option.field);
}

int64_t Bound(const std::string& text, int64_t otherwise) {
  return ParseInteger(text, INT64_MIN, INT64_MAX).value_or(otherwise);
}

// Takes "12" or "12,13".
OptionSetter AddDependencies(v1::JobSpec* spec, const JobNames* names,
                             v1::Dependency::Condition condition) {
  return [=](std::string_view ids) {
    for (const std::string_view word : absl::StrSplit(ids, ',')) {
      ASSIGN_OR_RETURN(
          const JobReference job,
          ParseJobReference(absl::StripAsciiWhitespace(word), *names));
      v1::Dependency& after = *spec->add_after();
      after.set_job(job.id);
      after.set_job_name(job.name);
      after.set_condition(condition);
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<absl::Time> BeginTime(std::string_view text) {
  if (text == "now") return absl::Now();
  if (const absl::StatusOr<absl::Duration> wait = ParseDuration(text);
      wait.ok())
    return absl::Now() + *wait;
  for (const char* form : {"%H:%M", "%H:%M:%S"}) {
    absl::Time time;
    if (!absl::ParseTime(form, text, &time, nullptr)) continue;
    const absl::TimeZone zone = absl::LocalTimeZone();
    const absl::CivilSecond today =
        absl::CivilSecond(absl::ToCivilDay(absl::Now(), zone)) +
        absl::ToUnixSeconds(time);
    time = absl::FromCivil(today, zone);
    return time > absl::Now() ? time
                              : absl::FromCivil(today + 24 * 60 * 60, zone);
  }
  for (const char* form :
       {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%S", "%Y-%m-%d%ET%H:%M",
        "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    if (absl::Time time;
        absl::ParseTime(form, text, absl::LocalTimeZone(), &time, nullptr))
      return time;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "'", Printable(text),
      "' is no time; write it like 2h, 02:00 or 2030-01-31T18:00:00"));
}

// Returns the text in its usual form.
absl::StatusOr<std::string> ParseText(const OptionField& option,
                                      std::string_view text) {
  const v1::JobOption::Format format = option.about->format();
  if (format == v1::JobOption::FORMAT_INDICES) {
    ASSIGN_OR_RETURN(const ArrayShape shape, ArrayShape::Parse(text));
    return shape.ToString();
  }
  if (format == v1::JobOption::FORMAT_NAME)
    RETURN_IF_ERROR(CheckPlainName(text));
  if (format == v1::JobOption::FORMAT_SECRET_NAME)
    RETURN_IF_ERROR(CheckSecretName(text));
  return std::string(text);
}

// Sets the field, or adds to it a value that it lacks.
template <typename Value>
absl::Status Store(const OptionField& option, absl::StatusOr<Value> value,
                   void (Reflection::*set)(Message*, const FieldDescriptor*,
                                           Value) const,
                   v1::JobSpec& spec) {
  RETURN_IF_ERROR(value.status());
  if (!option.field->is_repeated()) {
    (Fields().*set)(&spec, option.field, *std::move(value));
  } else if (const auto known =
                 Fields().GetRepeatedFieldRef<Value>(spec, option.field);
             std::find(known.begin(), known.end(), *value) == known.end()) {
    Fields().GetMutableRepeatedFieldRef<Value>(&spec, option.field).Add(*value);
  }
  return absl::OkStatus();
}

absl::Status AddEntry(const OptionField& option, std::string_view text,
                      v1::JobSpec& spec) {
  if (Labels label; option.about->format() == v1::JobOption::FORMAT_NAME)
    RETURN_IF_ERROR(AddLabel(text, label));
  ASSIGN_OR_RETURN(const auto pair, NameAndValue(text));
  // Of two entries with one key, the map keeps the later.
  Message* entry = Fields().AddMessage(&spec, option.field);
  const google::protobuf::Descriptor& type = *entry->GetDescriptor();
  entry->GetReflection()->SetString(entry, type.map_key(), pair.first);
  entry->GetReflection()->SetString(entry, type.map_value(), pair.second);
  return absl::OkStatus();
}

absl::Status SetMessage(const OptionField& option, std::string_view text,
                        v1::JobSpec& spec) {
  if (option.field->is_map()) return AddEntry(option, text, spec);
  if (Holds<Timestamp>(option)) {
    ASSIGN_OR_RETURN(const absl::Time time, BeginTime(text));
    Fields().MutableMessage(&spec, option.field)->CopyFrom(ToMessage(time));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const absl::Duration duration, ParseDuration(text));
  Fields().MutableMessage(&spec, option.field)->CopyFrom(ToMessage(duration));
  if (duration == absl::ZeroDuration() && option.about->default_value().empty())
    Fields().ClearField(&spec, option.field);
  return absl::OkStatus();
}

// Takes the `-MAX` off `text`, if it has one.
absl::Status SetRangeEnd(const OptionField& option, std::string_view& text,
                         v1::JobSpec& spec) {
  int64_t end = 0;
  if (const size_t dash = text.find_first_not_of("0123456789.");
      dash > 0 && dash < text.size() && text[dash] == '-') {
    end = ParseInteger(text.substr(dash + 1), 1,
                       Bound(option.about->max(), INT32_MAX))
              .value_or(0);
    if (end == 0)
      return absl::InvalidArgumentError(absl::StrCat(
          "'", Printable(text), "' is not a range; write it like 2-8, up to ",
          option.about->max()));
    text = text.substr(0, dash);
  }
  Fields().SetInt32(&spec, option.range_end, static_cast<int32_t>(end));
  return absl::OkStatus();
}

absl::Status SetOption(const OptionField& option, std::string_view text,
                       v1::JobSpec& spec) {
  const v1::JobOption& about = *option.about;
  if (option.range_end != nullptr)
    RETURN_IF_ERROR(SetRangeEnd(option, text, spec));
  switch (option.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL: {
      bool value = false;
      RETURN_IF_ERROR(Into(value)(text));
      return Store<bool>(option, value, &Reflection::SetBool, spec);
    }
    case FieldDescriptor::CPPTYPE_INT32:
      return Store<int32_t>(option,
                            ParseInteger(text, Bound(about.min(), 0),
                                         Bound(about.max(), INT32_MAX)),
                            &Reflection::SetInt32, spec);
    case FieldDescriptor::CPPTYPE_INT64:
      return Store<int64_t>(option,
                            about.format() == v1::JobOption::FORMAT_SIZE
                                ? ParseSize(text)
                                : ParseInteger(text, INT64_MIN, INT64_MAX),
                            &Reflection::SetInt64, spec);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return Store<double>(option, ParseAmount(text), &Reflection::SetDouble,
                           spec);
    case FieldDescriptor::CPPTYPE_STRING:
      return Store<std::string>(option, ParseText(option, text),
                                &Reflection::SetString, spec);
    default:
      return SetMessage(option, text, spec);
  }
}

// For a field that is set.
template <typename Value>
std::vector<Value> ValuesOf(const OptionField& option, const v1::JobSpec& spec,
                            Value (Reflection::*get)(const Message&,
                                                     const FieldDescriptor*)
                                const) {
  if (!option.field->is_repeated())
    return {(Fields().*get)(spec, option.field)};
  const auto values = Fields().GetRepeatedFieldRef<Value>(spec, option.field);
  return {values.begin(), values.end()};
}

std::map<std::string, std::string> EntriesOf(const OptionField& option,
                                             const v1::JobSpec& spec) {
  std::map<std::string, std::string> entries;
  const google::protobuf::Descriptor& type = *option.field->message_type();
  if (type.map_value()->message_type() != nullptr) return entries;
  for (const Message& entry :
       Fields().GetRepeatedFieldRef<Message>(spec, option.field))
    entries[entry.GetReflection()->GetString(entry, type.map_key())] =
        entry.GetReflection()->GetString(entry, type.map_value());
  return entries;
}

template <typename Type>
auto TimeOf(const OptionField& option, const v1::JobSpec& spec) {
  return FromMessage(
      DownCastMessage<Type>(Fields().GetMessage(spec, option.field)));
}

template <typename Number>
absl::Status CheckNumbers(const OptionField& option,
                          const std::vector<Number>& numbers) {
  const v1::JobOption& about = *option.about;
  const bool is_size = about.format() == v1::JobOption::FORMAT_SIZE;
  const int64_t min =
      is_size ? ParseSize(about.min()).value_or(0) : Bound(about.min(), 0);
  const int64_t max = is_size ? ParseSize(about.max()).value_or(INT64_MAX)
                              : Bound(about.max(), INT64_MAX);
  for (const Number number : numbers) {
    if (!(number >= min && number <= max))
      return absl::InvalidArgumentError(
          about.max().empty() && min == 0
              ? "must not be negative"
              : absl::StrCat(number, " is not from ", min, " to ", max));
  }
  return absl::OkStatus();
}

absl::Status CheckTime(const OptionField& option, const v1::JobSpec& spec) {
  if (Holds<Timestamp>(option)) {
    const absl::Time time = TimeOf<Timestamp>(option, spec);
    return time < absl::UnixEpoch() ||
                   time > absl::FromUnixSeconds(int64_t{1} << 32)
               ? absl::InvalidArgumentError("must be from 1970 to 2105")
               : absl::OkStatus();
  }
  const v1::JobOption& about = *option.about;
  const absl::Duration duration = TimeOf<Duration>(option, spec);
  const absl::Duration min =
      ParseDuration(about.min()).value_or(absl::ZeroDuration());
  const absl::Duration max =
      ParseDuration(about.max()).value_or(kLongestTimeLimit);
  if (duration >= min && duration <= max) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("must be from ", TypedDuration(min), " to ",
                   about.max().empty() ? TypedDuration(max) : about.max()));
}

// For a field that is set.
absl::Status CheckOption(const OptionField& option, const v1::JobSpec& spec) {
  switch (option.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return CheckNumbers(option,
                          ValuesOf(option, spec, &Reflection::GetInt32));
    case FieldDescriptor::CPPTYPE_INT64:
      return CheckNumbers(option,
                          ValuesOf(option, spec, &Reflection::GetInt64));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return CheckNumbers(option,
                          ValuesOf(option, spec, &Reflection::GetDouble));
    case FieldDescriptor::CPPTYPE_STRING:
      for (const std::string& text :
           ValuesOf(option, spec, &Reflection::GetString)) {
        RETURN_IF_ERROR(ParseText(option, text).status());
        RETURN_IF_ERROR(CheckArgument(text));
      }
      return absl::OkStatus();
    default:
      if (Holds<Duration>(option) || Holds<Timestamp>(option))
        return CheckTime(option, spec);
      return option.about->format() == v1::JobOption::FORMAT_NAME
                 ? CheckLabels(EntriesOf(option, spec))
                 : absl::OkStatus();
  }
}

}  // namespace

const std::vector<OptionField>& OptionFields() {
  static const absl::NoDestructor<std::vector<OptionField>> kOptions([] {
    std::vector<OptionField> options;
    const google::protobuf::Descriptor& type = *v1::JobSpec::descriptor();
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor* field = type.field(i);
      if (!field->options().HasExtension(v1::job_option)) continue;
      const v1::JobOption& about =
          field->options().GetExtension(v1::job_option);
      options.push_back(
          {field, &about,
           about.name().empty() ? std::string(field->name()) : about.name(),
           type.FindFieldByName(about.range_end())});
    }
    return options;
  }());
  return *kOptions;
}

std::vector<Option> SpecOptions(v1::JobSpec& spec, const JobNames& names) {
  std::vector<Option> options;
  for (const OptionField& option : OptionFields()) {
    const std::string flag = absl::StrReplaceAll(option.name, {{"_", "-"}});
    options.push_back(
        {flag, option.about->value_name(), option.about->help(),
         [&](std::string_view text) { return SetOption(option, text, spec); }});
    if (option.about->negatable())
      options.push_back(
          {"no-" + flag, "",
           "The opposite, which overrides a job file or an old job.",
           [&](std::string_view text) {
             RETURN_IF_ERROR(SetOption(option, text, spec));
             Fields().SetBool(&spec, option.field,
                              !Fields().GetBool(spec, option.field));
             return absl::OkStatus();
           }});
    if (flag == "input")
      options.back().set = [&](std::string_view text) {
        ASSIGN_OR_RETURN(const auto pair, NameAndValue(text));
        ASSIGN_OR_RETURN((*spec.mutable_inputs())[pair.first],
                         ParseInput(pair.second, names));
        return absl::OkStatus();
      };
    if (flag != "after") continue;
    options.back().set =
        AddDependencies(&spec, &names, v1::Dependency::CONDITION_SUCCESS);
    options.push_back(
        {"after-failure", "ID", "Start once it has failed or been cancelled.",
         AddDependencies(&spec, &names, v1::Dependency::CONDITION_FAILURE)});
    options.push_back(
        {"after-any", "ID", "Start once it has ended, in any way.",
         AddDependencies(&spec, &names, v1::Dependency::CONDITION_ANY)});
    options.push_back(
        {"after-start", "ID", "Start once it has started.",
         AddDependencies(&spec, &names, v1::Dependency::CONDITION_START)});
    options.push_back(
        {"after-each", "ID",
         "Start each element once that array's element of the same index has "
         "succeeded.",
         AddDependencies(&spec, &names, v1::Dependency::CONDITION_EACH)});
  }
  return options;
}

std::vector<std::string> TypedValues(const OptionField& option,
                                     const v1::JobSpec& spec) {
  std::vector<std::string> typed;
  if (!IsSet(option, spec)) return typed;
  switch (option.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return {"true"};
    case FieldDescriptor::CPPTYPE_INT32:
      for (const int number : ValuesOf(option, spec, &Reflection::GetInt32))
        typed.push_back(absl::StrCat(number));
      return typed;
    case FieldDescriptor::CPPTYPE_INT64:
      for (const int64_t number : ValuesOf(option, spec, &Reflection::GetInt64))
        typed.push_back(option.about->format() == v1::JobOption::FORMAT_SIZE
                            ? TypedSize(number)
                            : absl::StrCat(number));
      return typed;
    case FieldDescriptor::CPPTYPE_DOUBLE:
      for (const double number : ValuesOf(option, spec, &Reflection::GetDouble))
        typed.push_back(absl::StrCat(number));
      if (option.range_end != nullptr &&
          Fields().HasField(spec, option.range_end))
        absl::StrAppend(&typed.back(), "-",
                        Fields().GetInt32(spec, option.range_end));
      return typed;
    case FieldDescriptor::CPPTYPE_STRING:
      return ValuesOf(option, spec, &Reflection::GetString);
    default:
      if (Holds<Duration>(option))
        return {TypedDuration(TimeOf<Duration>(option, spec))};
      if (Holds<Timestamp>(option))
        return {absl::FormatTime(absl::RFC3339_sec,
                                 TimeOf<Timestamp>(option, spec),
                                 absl::LocalTimeZone())};
      if (!option.field->is_map()) return typed;
      for (const auto& [name, value] : EntriesOf(option, spec))
        typed.push_back(absl::StrCat(name, "=", value));
      return typed;
  }
}

absl::Status CompleteOptions(v1::JobSpec& spec) {
  for (const OptionField& option : OptionFields()) {
    const std::string& usual = option.about->default_value();
    if (!IsSet(option, spec)) {
      if (!usual.empty()) RETURN_IF_ERROR(SetOption(option, usual, spec));
    } else if (usual.empty() && Holds<Duration>(option) &&
               TimeOf<Duration>(option, spec) == absl::ZeroDuration()) {
      Fields().ClearField(&spec, option.field);
    } else {
      RETURN_IF_ERROR(AtField(option.name, CheckOption(option, spec)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::pair<std::string, std::string>> NameAndValue(
    std::string_view text) {
  if (!absl::StrContains(text, '=') || text.starts_with('=')) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", Printable(text), "' is not of the form NAME=VALUE"));
  }
  return std::pair<std::string, std::string>(
      absl::StrSplit(text, absl::MaxSplits('=', 1)));
}

void ClearReplacedLists(std::string_view option, v1::JobSpec& spec) {
  if (option.starts_with("after")) spec.clear_after();
  if (option == "only-node") spec.clear_only_nodes();
}

const Option& Named(const std::vector<Option>& options,
                    const std::string& name) {
  return *std::ranges::find(options, name, &Option::name);
}

}  // namespace muster
