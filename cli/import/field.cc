#include "cli/import/field.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/options/yaml_documents.h"
#include "common/options/yaml_file.h"
#include "nlohmann/json.hpp"
#include "yaml-cpp/yaml.h"

namespace muster::cli {
namespace {

constexpr int kDeepestField = 32;
// Aliases can make a small file stand for a huge tree.
constexpr size_t kMaxFieldBytes = size_t{16} << 20;

Field ChildField(const Field& parent, const std::string& key) {
  Field child;
  child.file = parent.file;
  child.key = key;
  child.keys = absl::StrCat(parent.keys, parent.keys.empty() ? "" : ".", key);
  return child;
}

absl::Status CountField(const Field& field, int depth, size_t& bytes) {
  bytes += sizeof(Field) + field.file.size() + field.keys.size() +
           field.scalar.size();
  if (depth > kDeepestField)
    return field.Error("is nested more than ", kDeepestField,
                       " deep; flatten it");
  if (bytes > kMaxFieldBytes)
    return field.Error("makes the file too large; put the bulk elsewhere");
  return absl::OkStatus();
}

absl::Status FillFromYaml(const YAML::Node& node, int depth, size_t& bytes,
                          Field& field) {
  if (node.IsScalar()) {
    field.kind = Field::Kind::kText;
    field.scalar = node.Scalar();
  }
  RETURN_IF_ERROR(CountField(field, depth, bytes));
  if (!node.IsMap() && !node.IsSequence()) return absl::OkStatus();
  const bool is_map = node.IsMap();
  field.kind = is_map ? Field::Kind::kMap : Field::Kind::kList;
  std::set<std::string> seen;
  Field merged;
  for (const auto& item : node) {
    Field child = ChildField(
        field, is_map ? item.first.Scalar() : absl::StrCat(field.items.size()));
    if (!seen.insert(child.key).second)
      return child.Error("appears twice; keep one");
    const YAML::Node& value =
        is_map ? item.second : static_cast<const YAML::Node&>(item);
    RETURN_IF_ERROR(FillFromYaml(value, depth + 1, bytes, child));
    if (child.key != "<<") {
      field.items.push_back(std::move(child));
    } else if (child.kind == Field::Kind::kMap) {
      merged = std::move(child);
    } else {
      return child.Error("can merge one map only; write the others out");
    }
  }
  for (Field& child : merged.items) {
    if (!seen.contains(child.key)) field.items.push_back(std::move(child));
  }
  return absl::OkStatus();
}

absl::Status FillFromJson(const nlohmann::json& node, int depth, size_t& bytes,
                          Field& field) {
  if (node.is_primitive() && !node.is_null()) {
    field.kind = Field::Kind::kText;
    field.scalar = node.is_string() ? node.get<std::string>() : node.dump();
  }
  RETURN_IF_ERROR(CountField(field, depth, bytes));
  if (!node.is_structured()) return absl::OkStatus();
  field.kind = node.is_object() ? Field::Kind::kMap : Field::Kind::kList;
  for (const auto& item : node.items()) {
    Field child = ChildField(field, item.key());
    RETURN_IF_ERROR(FillFromJson(item.value(), depth + 1, bytes, child));
    field.items.push_back(std::move(child));
  }
  return absl::OkStatus();
}

bool HasReadPart(const Field& field) {
  return field.was_read || std::ranges::any_of(field.items, HasReadPart);
}

bool HasAnyValue(const Field& field) {
  return !field.scalar.empty() || std::ranges::any_of(field.items, HasAnyValue);
}

}  // namespace

const Field& Field::operator[](std::string_view name) const {
  static const Field* const kNone = new Field;
  for (const Field& item : items) {
    if (absl::EqualsIgnoreCase(item.key, name)) return item;
  }
  return *kNone;
}

const std::string& Field::Text() const {
  if (is_text()) was_read = true;
  return scalar;
}

absl::StatusOr<int> Field::Whole(int min, int max, int if_absent) const {
  if (!present()) return if_absent;
  const absl::StatusOr<int64_t> number = ParseInteger(Text(), min, max);
  RETURN_IF_ERROR(At(Place(), number.status()));
  return static_cast<int>(*number);
}

void Field::MarkRead() const {
  if (present()) was_read = true;
}

std::vector<std::string> Field::Unread() const {
  if (was_read || !HasAnyValue(*this)) return {};
  if (!keys.empty() && !HasReadPart(*this)) return {keys};
  std::vector<std::string> unread;
  for (const Field& item : items) {
    for (std::string& name : item.Unread()) unread.push_back(std::move(name));
  }
  return unread;
}

std::string Field::Place() const {
  return absl::StrCat(file, keys.empty() ? "" : ": ",
                      Printable(keys.substr(0, 200)));
}

Path Field::Locate(std::string_view path) const {
  absl::ConsumePrefix(&path, "file:");
  return Absolute(Path(".") / Path(file).parent_path() / Path(path));
}

absl::StatusOr<std::string> ReadDocumentText(const Path& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, kMiB);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  return AsUnixText(*text);
}

absl::StatusOr<Field> ParseDocument(const Path& path, const std::string& text) {
  Field root;
  root.file = path.native();
  size_t bytes = 0;
  if (absl::StripLeadingAsciiWhitespace(text).starts_with('{')) {
    const nlohmann::json json =
        nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false,
                              /*ignore_comments=*/true);
    if (!json.is_discarded()) {
      RETURN_IF_ERROR(FillFromJson(json, 0, bytes, root));
      return root;
    }
  }
  std::vector<YAML::Node> documents;
  try {
    documents = LoadYamlDocuments(text);
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(root.file, ":", error.mark.line + 1,
                     ": this is not valid YAML or JSON (", Printable(error.msg),
                     ")", LikelyCauseOfBadYaml(text)));
  }
  if (documents.empty()) return root.Error("is empty");
  if (documents.size() > 1) return root.Error("must hold exactly one document");
  RETURN_IF_ERROR(FillFromYaml(documents.front(), 0, bytes, root));
  return root;
}

}  // namespace muster::cli
