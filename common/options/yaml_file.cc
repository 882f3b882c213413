#include "common/options/yaml_file.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/options/yaml_documents.h"
#include "yaml-cpp/yaml.h"

namespace muster {

struct YamlSource {
  Path path;
  YAML::Node node;
  // Of all values of the file so far: aliases can make a small file stand for a
  // huge one.
  std::shared_ptr<int64_t> bytes;
};

namespace {

constexpr int64_t kMaxFileBytes = kMiB;

absl::Status Invalid(std::string_view place, std::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat(place, ": ", problem));
}

std::string Line(const Path& path, const YAML::Mark& mark) {
  return mark.is_null() ? path.native()
                        : absl::StrCat(path.native(), ":", mark.line + 1);
}

absl::Status UnknownKey(std::string_view line, const std::string& key,
                        std::span<const std::string> known_options) {
  std::vector<std::string> keys;
  for (const std::string& option : known_options)
    keys.push_back(absl::StrReplaceAll(option, {{"-", "_"}}));
  const std::string nearest = Nearest(key, keys);
  return Invalid(
      line, absl::StrCat(
                "unknown key '", Printable(key.substr(0, 80)), "'; ",
                nearest.empty()
                    ? absl::StrCat("the keys are ", absl::StrJoin(keys, ", "))
                    : absl::StrCat("did you mean '", nearest, "'?")));
}

absl::Status ReadValues(const YAML::Node& node, int64_t& bytes,
                        YamlEntry& entry) {
  const auto add = [&](std::string_view prefix, const YAML::Node& value) {
    if (!value.IsScalar()) {
      return Invalid(
          entry.place,
          absl::StrCat("item ", entry.values.size() + 1,
                       value.IsNull() ? " is empty or null" : " is nested",
                       "; put it in quotes if it is meant as text"));
    }
    bytes += 1 + std::ssize(entry.values.emplace_back(
                     absl::StrCat(prefix, value.Scalar())));

    return bytes > kMaxFileBytes
               ? Invalid(entry.place, absl::StrCat("is larger than ",
                                                   FormatSize(kMaxFileBytes)))
               : absl::OkStatus();
  };
  if (node.IsScalar()) return add("", node);
  entry.shape = node.IsMap() ? YamlEntry::Shape::kMap : YamlEntry::Shape::kList;
  for (const auto& item : node) {
    RETURN_IF_ERROR(node.IsMap() ? add(item.first.Scalar() + "=", item.second)
                                 : add("", item));
  }
  return absl::OkStatus();
}

absl::StatusOr<YAML::Node> ParseOneDocument(const Path& path,
                                            const std::string& text) {
  std::vector<YAML::Node> documents;
  try {
    documents = LoadYamlDocuments(text);
  } catch (const YAML::Exception& error) {
    return Invalid(
        Line(path, error.mark),
        absl::StrCat("this is not valid YAML (", Printable(error.msg), ")",
                     LikelyCauseOfBadYaml(text)));
  }
  if (documents.empty()) return YAML::Node(YAML::NodeType::Map);
  if (documents.size() > 1)
    return Invalid(Line(path, documents[1].Mark()),
                   "a second document begins here; keep one to a file");
  if (!documents[0].IsMap())
    return Invalid(Line(path, documents[0].Mark()),
                   absl::StrCat("expected lines of the form 'key: value'",
                                LikelyCauseOfBadYaml(text)));
  return documents[0];
}

absl::StatusOr<std::vector<YamlEntry>> ReadEntries(const YamlSource& source,
                                                   const YamlKeys& keys) {
  const bool any_key = keys.options.empty();
  std::vector<YamlEntry> entries;
  std::set<std::string> seen;
  for (const auto& item : source.node) {
    const std::string line = Line(source.path, item.first.Mark());
    YamlEntry entry = {.key = item.first.Scalar()};
    entry.option =
        absl::StrReplaceAll(absl::AsciiStrToLower(entry.key), {{"_", "-"}});
    entry.place = absl::StrCat(line, ": ", entry.key);
    if (!any_key && std::ranges::count(keys.options, entry.option) == 0)
      return UnknownKey(line, entry.key, keys.options);
    if (!seen.insert(any_key ? entry.key : entry.option).second)
      return Invalid(entry.place, "appears twice; keep one");
    if (item.second.IsNull() && any_key)
      return Invalid(entry.place, "is empty; give it a value, or remove it");
    if (item.second.IsNull()) continue;
    if (item.second.IsMap() &&
        (any_key || std::ranges::count(keys.nesting, entry.option) > 0)) {
      entry.shape = YamlEntry::Shape::kMap;
      entry.nested = std::make_shared<const YamlSource>(
          source.path, item.second, source.bytes);
    } else {
      RETURN_IF_ERROR(ReadValues(item.second, *source.bytes, entry));
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

std::string_view LikelyCauseOfBadYaml(std::string_view text) {
  if (absl::StrContains(text, "\n\t")) return "; indent with spaces, not tabs";
  if (absl::StrContains(text, "\u00a0"))
    return "; replace its no-break spaces with plain ones";
  if (absl::StrContains(text, "```"))
    return "; remove the ``` lines of Markdown";
  if (absl::StrContains(text, '\r') && !absl::StrContains(text, '\n'))
    return "; its lines end in CR alone, so save it with LF line ends";
  return "";
}

absl::StatusOr<std::vector<YamlEntry>> ReadYamlFile(const Path& path,
                                                    const YamlKeys& keys) {
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxFileBytes);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  ASSIGN_OR_RETURN(const YAML::Node root, ParseOneDocument(path, *text));
  return ReadEntries({path, root, std::make_shared<int64_t>(0)}, keys);
}

absl::StatusOr<std::vector<YamlEntry>> ReadYamlMap(const YamlEntry& entry,
                                                   const YamlKeys& keys,
                                                   std::string_view example) {
  if (entry.nested == nullptr)
    return Invalid(entry.place, absl::StrCat("takes keys and values, as in `",
                                             example, "`"));
  return ReadEntries(*entry.nested, keys);
}

absl::Status SetFromScalars(const std::vector<Option>& options,
                            std::span<const YamlEntry> entries) {
  for (const YamlEntry& entry : entries)
    RETURN_IF_ERROR(SetFromScalar(
        *std::ranges::find(options, entry.option, &Option::name), entry));
  return absl::OkStatus();
}

std::vector<std::string> NamesOf(const std::vector<Option>& options) {
  std::vector<std::string> names;
  names.reserve(options.size());
  for (const Option& option : options) names.push_back(option.name);
  return names;
}

absl::Status SetFromScalar(const Option& option, const YamlEntry& entry) {
  if (entry.shape != YamlEntry::Shape::kScalar)
    return Invalid(entry.place, "takes one value, not a list or a map");
  const absl::Status status = option.set(entry.values.front());
  return status.ok() ? status : Invalid(entry.place, status.message());
}

}  // namespace muster
