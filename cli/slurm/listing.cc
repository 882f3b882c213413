#include "cli/slurm/listing.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/slurm/flags.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

constexpr int kMaxWidth = 10'000;

absl::Status NoSuchField(std::string_view name, std::span<const Field> fields,
                         bool letters) {
  std::vector<std::string> known;
  for (const Field& field : fields) {
    if (!letters || field.letter != 0)
      known.push_back(letters ? std::string{'%', field.letter} : field.name);
  }
  return Refusal("Invalid format specification: ", Printable(name),
                 "; Muster has ", absl::StrJoin(known, " "));
}

// Reads ".12" or "12" from the start of the text.
void TakeWidth(std::string_view& text, Column& column) {
  column.right = absl::ConsumePrefix(&text, ".");
  const size_t digits =
      std::min(text.find_first_not_of("0123456789"), text.size());
  if (!absl::SimpleAtoi(text.substr(0, digits), &column.width))
    column.width = 0;
  column.width = std::min(column.width, kMaxWidth);
  text.remove_prefix(digits);
}

// Numbers by their value, also within "12_3".
auto SortKeyOf(const std::string& value) {
  char* rest = nullptr;
  const int64_t first = std::strtoll(value.c_str(), &rest, 10);
  return std::tuple(
      first,
      *rest == '_'
          ? std::strtoll(rest + 1 + (rest[1] == '[' ? 1 : 0), nullptr, 10)
          : 0,
      value);
}

}  // namespace

absl::StatusOr<Columns> ColumnsOfFormat(std::string_view format,
                                        std::span<const Field> fields) {
  Columns columns(1);
  while (!format.empty()) {
    if (!absl::ConsumePrefix(&format, "%") || format.starts_with('%')) {
      columns.back().before += format.front();
      format.remove_prefix(1);
      continue;
    }
    absl::ConsumePrefix(&format, "-");
    TakeWidth(format, columns.back());
    const auto field = std::ranges::find(
        fields, format.empty() ? '%' : format.front(), &Field::letter);
    if (field == fields.end())
      return NoSuchField(format.substr(0, 1), fields, /*letters=*/true);
    columns.back().field = &*field;
    columns.emplace_back();
    format.remove_prefix(1);
  }
  return columns;
}

absl::StatusOr<Columns> ColumnsOfNames(std::string_view names,
                                       std::span<const Field> fields) {
  Columns columns(1);
  for (std::string_view item :
       absl::StrSplit(names, ',', absl::SkipWhitespace())) {
    const size_t end = std::min(item.find_first_of(":%"), item.size());
    const std::string name =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(item.substr(0, end)));
    auto field = std::ranges::find(fields, name, &Field::name);
    if (field == fields.end())
      field = std::ranges::find_if(fields, [&](const Field& each) {
        return std::string_view(each.name).starts_with(name);
      });
    if (field == fields.end())
      return NoSuchField(name, fields, /*letters=*/false);
    Column& column = columns.back();
    column = {column.before, &*field, std::abs(field->width), field->width < 0};
    item.remove_prefix(end);
    if (!item.empty()) {
      const bool is_sacct =
          absl::ConsumePrefix(&item, "%") || !absl::ConsumePrefix(&item, ":");
      const bool left = absl::ConsumePrefix(&item, "-");
      TakeWidth(item, column);
      if (is_sacct) column.right = !left;
    }
    columns.push_back({std::string(item)});
  }
  return columns;
}

std::string RenderRow(const Columns& columns, const Row& row) {
  std::string line;
  for (const Column& column : columns) {
    line += column.before;
    if (column.field == nullptr) continue;
    const auto found = row.find(column.field->name);
    std::string value = found == row.end() ? "" : Printable(found->second);
    const auto width = static_cast<size_t>(column.width);
    if (width > 0 && value.size() > width) value.resize(width);
    const std::string padding(width > value.size() ? width - value.size() : 0,
                              ' ');
    line += column.right ? padding + value : value + padding;
  }
  return line + "\n";
}

Row HeadingsOf(std::span<const Field> fields) {
  Row row;
  for (const Field& field : fields) row[field.name] = field.heading;
  return row;
}

void SortRows(std::string_view order, std::span<const Field> fields,
              std::vector<Row>& rows) {
  const std::vector<std::string_view> keys =
      absl::StrSplit(order, ',', absl::SkipEmpty());
  for (const std::string_view key : keys | std::views::reverse) {
    const auto field = std::ranges::find(fields, key.back(), &Field::letter);
    if (field == fields.end()) continue;
    std::ranges::stable_sort(rows, [&](const Row& a, const Row& b) {
      const auto key_of = [&](const Row& row) {
        return SortKeyOf(row.at(field->name));
      };
      return key.starts_with('-') ? key_of(b) < key_of(a)
                                  : key_of(a) < key_of(b);
    });
  }
}

}  // namespace muster::slurm
