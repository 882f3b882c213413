// Splits text into rows and cells. It needs only the standard library, since
// the trainer uses it too.
#ifndef MUSTER_COMMON_BASE_CSV_SCANNER_H_
#define MUSTER_COMMON_BASE_CSV_SCANNER_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

class CsvScanner {
 public:
  CsvScanner(std::string_view text, char separator)
      : rest_(text), separator_(separator) {}

  char separator() const { return separator_; }
  // Where the last row began.
  int64_t line() const { return line_; }
  // Why NextRow has stopped before the end, or else empty.
  std::string_view problem() const { return problem_; }

  // Passes over blank rows. Returns false at the end, or at a problem.
  bool NextRow(std::vector<std::string>& cells) {
    for (cells.clear(); !rest_.empty(); cells.clear()) {
      line_ = next_line_++;
      do {
        if (cells.size() == 10'000)
          problem_ = "the row has more than 10000 cells";
        if (problem_.empty()) NextCell(cells.emplace_back());
        if (!problem_.empty()) return false;
      } while (Skip(separator_));
      Skip('\r');
      Skip('\n');
      if (!std::ranges::all_of(cells, &std::string::empty)) return true;
    }
    return false;
  }

 private:
  bool Skip(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void NextCell(std::string& cell) {
    while (Skip(' ')) {
    }
    for (bool quoted = Skip('"'); quoted;) {
      const size_t quote = rest_.find('"');
      if (quote == std::string_view::npos) {
        problem_ = "a quote is opened and never closed";
        return;
      }
      next_line_ += std::ranges::count(rest_.substr(0, quote), '\n');
      cell += rest_.substr(0, quote);
      rest_.remove_prefix(quote + 1);
      quoted = Skip('"');
      if (quoted) cell += '"';
    }
    const size_t length =
        std::ranges::find_if(
            rest_,
            [&](char c) { return c == separator_ || c == '\r' || c == '\n'; }) -
        rest_.begin();
    cell += rest_.substr(0, length);
    rest_.remove_prefix(length);
    constexpr std::string_view kSpaces = " \t\r\n\v\f";
    cell.erase(cell.find_last_not_of(kSpaces) + 1);
    cell.erase(0, cell.find_first_not_of(kSpaces));
  }

  std::string_view rest_;
  char separator_;
  std::string_view problem_;
  int64_t line_ = 0;
  int64_t next_line_ = 1;
};

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_CSV_SCANNER_H_
