#include "common/base/csv.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/csv_scanner.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster {
namespace {

constexpr int64_t kMaxCsvBytes = 256 * kMiB;
constexpr int kMaxLinesAboveHeader = 20;

struct CsvHeader {
  CsvScanner scanner;  // Just past it.
  std::vector<std::string> names;
  std::vector<std::string_view> missing;
};

// The row that comes closest to being one.
CsvHeader FindHeader(std::string_view text,
                     const std::vector<std::string_view>& columns) {
  CsvHeader best = {CsvScanner(text, ','), {}, columns};
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvHeader row = {CsvScanner(text, separator)};
    for (int above = 0; above <= kMaxLinesAboveHeader &&
                        !best.missing.empty() && row.scanner.NextRow(row.names);
         ++above) {
      for (std::string& name : row.names)
        name = absl::StrReplaceAll(absl::AsciiStrToLower(name),
                                   {{" ", "_"}, {"-", "_"}, {"\xC2\xA0", ""}});
      row.missing = columns;
      std::erase_if(row.missing, [&](std::string_view column) {
        return std::ranges::count(row.names, column) > 0;
      });
      if (row.missing.size() < best.missing.size()) best = row;
    }
  }
  return best;
}

absl::Status CheckIsText(std::string_view bytes) {
  const char* problem = nullptr;
  if (absl::StripAsciiWhitespace(bytes).empty()) {
    problem = "it is empty";
  } else if (bytes.starts_with("\x1F\x8B")) {
    problem = "it is compressed; unpack it with gunzip";
  } else if (bytes.starts_with("PK\x03\x04")) {
    problem = "it is a workbook or a zip archive; save the table as CSV";
  } else if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ||
             absl::StrContains(bytes, '\0')) {
    problem = "it is UTF-16, or no text at all; save it as CSV in UTF-8";
  }
  return problem == nullptr ? absl::OkStatus()
                            : absl::InvalidArgumentError(problem);
}

// Leaves `line` at the row that fails.
absl::Status VisitRows(std::string_view text,
                       const std::vector<std::string_view>& columns,
                       absl::FunctionRef<absl::Status(const CsvRow&)> visit,
                       int64_t& line) {
  text = WithoutByteOrderMark(text);
  RETURN_IF_ERROR(CheckIsText(text));
  auto [scanner, names, missing] = FindHeader(text, columns);
  line = scanner.line();
  if (!missing.empty())
    return absl::InvalidArgumentError(absl::StrCat(
        names.empty() ? "there is no header"
                      : "the header lacks " + absl::StrJoin(missing, ", "),
        "; the first row must name the columns ", absl::StrJoin(columns, ", "),
        ", with commas, semicolons or tabs between them"));
  while (names.back().empty()) names.pop_back();
  std::vector<size_t> places;
  for (const std::string_view column : columns) {
    if (std::ranges::count(names, column) > 1)
      return absl::InvalidArgumentError(
          absl::StrCat("two columns are named ", column, "; rename one"));
    places.push_back(std::ranges::find(names, column) - names.begin());
  }
  std::vector<std::string> cells;
  std::vector<std::string> wanted(columns.size());
  while (true) {
    const bool has_row = scanner.NextRow(cells);
    line = scanner.line();
    if (!scanner.problem().empty())
      return absl::InvalidArgumentError(scanner.problem());
    if (!has_row) return absl::OkStatus();
    while (cells.size() > names.size() && cells.back().empty())
      cells.pop_back();
    if (cells.size() > names.size() || cells.size() <= std::ranges::max(places))
      return absl::InvalidArgumentError(
          absl::StrCat("the row has ", Count(std::ssize(cells), "cell"),
                       ", and the header has ", names.size()));
    for (size_t column = 0; column < places.size(); ++column)
      wanted[column] = std::move(cells[places[column]]);
    RETURN_IF_ERROR(visit(CsvRow(scanner.separator(), columns, wanted)));
  }
}

}  // namespace

const std::string& CsvRow::Text(std::string_view column) const {
  return cells_[std::ranges::find(names_, column) - names_.begin()];
}

absl::StatusOr<std::string> CsvRow::Name(std::string_view column) const {
  const std::string& text = Text(column);
  if (text.empty())
    return absl::InvalidArgumentError(absl::StrCat(column, ": is empty"));
  return text;
}

absl::StatusOr<double> CsvRow::Amount(std::string_view column,
                                      double max) const {
  const std::string& text = Text(column);
  // Where semicolons are the custom, so is a point between thousands.
  if (separator_ == ';' && text.size() >= 5 && text.size() <= 7 &&
      text.front() != '0' && text.find('.') == text.size() - 4)
    return absl::InvalidArgumentError(
        absl::StrCat(column, ": the point in '", Printable(text),
                     "' may separate thousands; write it without, or save the "
                     "file with commas between its cells"));
  const absl::StatusOr<double> amount = ParseAmount(text);
  if (amount.ok() && *amount <= max) return amount;
  return absl::InvalidArgumentError(
      absl::StrCat(column, ": '", Printable(Text(column).substr(0, 80)),
                   "' is not a number from 0 to ", std::llround(max),
                   ", written like 1200 or 0.5"));
}

absl::StatusOr<int64_t> CsvRow::Whole(std::string_view column,
                                      int64_t max) const {
  const absl::StatusOr<double> amount =
      Amount(column, static_cast<double>(max));
  if (amount.ok() && *amount == std::floor(*amount))
    return std::llround(*amount);
  return absl::InvalidArgumentError(
      absl::StrCat(column, ": '", Printable(Text(column).substr(0, 80)),
                   "' is not a whole number from 0 to ", max));
}

absl::Status ReadCsv(const Path& path,
                     const std::vector<std::string_view>& columns,
                     absl::FunctionRef<absl::Status(const CsvRow&)> visit) {
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxCsvBytes);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  int64_t line = 0;
  const absl::Status status = VisitRows(*text, columns, visit, line);
  if (status.ok()) return status;
  return absl::InvalidArgumentError(
      absl::StrCat(path.native(), line > 0 ? absl::StrCat(", line ", line) : "",
                   ": ", status.message()));
}

std::string CsvCell(std::string_view text) {
  std::string cell =
      absl::StrCat(text.find_first_of("=+-@\t\r") == 0 ? "'" : "", text);
  if (cell.find_first_of(",;\"\r\n\t") == std::string::npos) return cell;
  return absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

}  // namespace muster
