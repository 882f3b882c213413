#include "trainer/data/label_table.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <tuple>

#include "common/base/csv_scanner.h"
#include "trainer/data/folder_listing.h"
#include "trainer/data/image_folder.h"
#include "trainer/error.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

using Cells = std::vector<std::string>;

// The columns are told from so much of the table.
constexpr size_t kSampledRows = 2000;
constexpr size_t kSampledCells = 200'000;

// In lower case, and without spaces and the like.
std::string PlainName(std::string_view name) {
  std::string plain = AsciiLower(std::string(name));
  for (size_t at = 0; (at = plain.find("\u00a0", at)) != std::string::npos;)
    plain.erase(at, 2);
  std::erase_if(plain, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return plain;
}

bool NamesImages(std::string_view name) {
  return std::ranges::any_of(WordsIn(name), [](const std::string& word) {
    return IsOneOf(word, {"id", "image", "imageid", "img", "file", "filename",
                          "filepath", "path", "name", "photo"});
  });
}

bool NamesSplit(std::string_view name) {
  return IsOneOf(PlainName(name),
                 {"split", "set", "subset", "dataset", "partition", "usage"});
}

bool IsFraction(std::string_view cell) {
  return cell.find_first_not_of("0123456789.,-") == std::string_view::npos &&
         cell.find_first_of("123456789", cell.find_first_of(".,")) !=
             std::string_view::npos;
}

// pandas writes 12 as 12.0 in a column that has a gap.
void MendWholeNumbers(Cells& cells) {
  for (std::string& cell : cells) {
    if (cell.size() > 2 && cell.ends_with(".0") &&
        cell.find_first_not_of("0123456789") == cell.size() - 2)
      cell.resize(cell.size() - 2);
  }
}

// The first rows of a table, read with one separator.
class Sample {
 public:
  Sample(std::string_view text, char separator, const ImageIndex& images)
      : separator(separator) {
    CsvScanner scanner(text, separator);
    size_t count = 0;
    for (Cells cells; rows.size() < kSampledRows && count < kSampledCells &&
                      scanner.NextRow(cells);) {
      count += cells.size();
      MendWholeNumbers(cells);
      while (cells.back().empty()) cells.pop_back();
      rows.push_back(std::move(cells));
    }
    std::vector<std::set<std::string_view>> named;
    for (const Cells& cells : rows) {
      named.resize(std::max(named.size(), cells.size()));
      for (size_t column = 0; column < cells.size(); ++column) {
        if (images.MayName(cells[column])) named[column].insert(cells[column]);
      }
    }
    for (size_t column = 0; column < named.size(); ++column) {
      // Numbers of rows and of classes may look like the names of images too.
      const size_t first = FirstNaming(column, images);
      const std::string_view title =
          first > 0 && column < rows[first - 1].size()
              ? std::string_view(rows[first - 1][column])
              : "";
      const Fit its = {
          named.size() > 1 && named[column].size() > 1,
          !named[column].empty() && IsImageName(*named[column].begin()),
          NamesImages(title), named[column].size()};
      if (its <= fit) continue;
      fit = its;
      image_column = column;
      first_row = first;
    }
  }

  bool NamesAny() const { return std::get<0>(fit); }

  using Fit = std::tuple<bool, bool, bool, size_t>;

  char separator;
  std::vector<Cells> rows;
  Fit fit;
  size_t image_column = 0;
  size_t first_row = 0;  // That names an image.

 private:
  size_t FirstNaming(size_t column, const ImageIndex& images) const {
    return std::ranges::find_if(rows,
                                [&](const Cells& cells) {
                                  return column < cells.size() &&
                                         images.MayName(cells[column]);
                                }) -
           rows.begin();
  }
};

// What each column of a table means.
class Columns {
 public:
  Columns(const Sample& sample, const std::string& wanted)
      : image_(sample.image_column) {
    FindHeader(sample);
    const std::span<const Cells> body =
        std::span(sample.rows).subspan(rows_above);
    std::vector<size_t> others;
    for (size_t column = 0; column < names_.size(); ++column) {
      if (PlainName(names_[column]) == "isvalid") {
        is_valid_ = column;
      } else if (NamesSplit(names_[column])) {
        if (std::ranges::all_of(body, [&](const Cells& cells) {
              return column < cells.size() &&
                     SplitNamedIn(cells[column]) != nullptr;
            }))
          split_ = column;
      } else if (column != image_ &&
                 (rows_above == 0 || !names_[column].empty())) {
        others.push_back(column);
      }
    }
    label_ = wanted.empty() ? Named({"label", "labels", "classname", "class",
                                     "category", "target", "classid"})
                            : Named({PlainName(wanted)});
    is_guess = wanted.empty() && !label_;
    if (is_guess) GuessLabel(others, body);
    if (label_ || !marks_.empty() || (others.empty() && wanted.empty())) return;
    doubt = Concat("has no column ", wanted.empty() ? "called label" : wanted,
                   ", but only ", ListSome(names_, 12),
                   "; name the one with the classes in --label-column");
  }

  bool HasLabels() const { return label_ || !marks_.empty(); }
  std::string LabelColumn() const { return label_ ? names_[*label_] : ""; }

  LabelTable::Row Read(Cells cells) const {
    while (cells.size() > names_.size() && cells.back().empty())
      cells.pop_back();
    if (cells.size() > names_.size())
      throw InputError(
          Concat("the row has ", cells.size(), " cells, and the table has ",
                 Count(std::ssize(names_), "column"),
                 "; put a label that holds the separator in quotes"));
    cells.resize(names_.size());
    MendWholeNumbers(cells);
    LabelTable::Row row = {.image = cells[image_]};
    // As R, pandas and databases write a gap.
    if (label_ && !IsOneOf(cells[*label_],
                           {"NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null"}))
      row.label = cells[*label_];
    for (const size_t column : marks_) {
      if (cells[column] != "1") continue;
      if (!row.label.empty())
        throw InputError(Concat(
            row.image, " is marked as both ", row.label, " and ",
            names_[column], "; the trainer learns one class for each image"));
      row.label = names_[column];
    }
    if (is_valid_)
      row.split = IsOneOf(AsciiLower(cells[*is_valid_]), {"true", "1"})
                      ? &ImageFolder::validation
                      : &ImageFolder::train;
    if (split_) row.split = SplitNamedIn(cells[*split_]);
    if (split_ && row.split == nullptr)
      throw InputError(
          Concat("the split '", cells[*split_], "' is not train, val or test"));
    return row;
  }

  size_t rows_above = 0;  // The header, and any title.
  bool is_guess = false;
  std::string doubt;

 private:
  // Rows of missing images may lie between it and the first that is found.
  void FindHeader(const Sample& sample) {
    std::tuple<bool, bool> best;
    for (size_t row = 0; row < sample.first_row; ++row) {
      const Cells& cells = sample.rows[row];
      if (cells.size() <= image_ || IsImageName(cells[image_])) continue;
      const std::tuple fit(cells.size() >= sample.rows[sample.first_row].size(),
                           NamesImages(cells[image_]));
      if (fit <= best) continue;
      best = fit;
      names_ = cells;
      rows_above = row + 1;
    }
    if (rows_above == 0) names_.resize(sample.rows[sample.first_row].size());
  }

  // The first of these that there is.
  std::optional<size_t> Named(
      std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      for (size_t column = 0; column < names_.size(); ++column) {
        if (column != image_ && PlainName(names_[column]) == name)
          return column;
      }
    }
    return std::nullopt;
  }

  // The only other column, or a column of 0 and 1 for each class.
  void GuessLabel(const std::vector<size_t>& others,
                  std::span<const Cells> body) {
    const auto all = [&](size_t column, auto is_so) {
      return std::ranges::all_of(body, [&](const Cells& cells) {
        return column >= cells.size() || is_so(cells[column]);
      });
    };
    const auto marks = [&](size_t column) {
      return all(column, [](const std::string& cell) {
        return IsOneOf(cell, {"", "0", "1"});
      });
    };
    if (others.size() == 1 && all(others[0], std::not_fn(IsFraction)))
      label_ = others[0];
    if (others.size() > 1 && rows_above > 0 &&
        std::ranges::all_of(others, marks))
      marks_ = others;
  }

  const size_t image_;
  Cells names_;
  std::optional<size_t> label_;
  std::optional<size_t> split_;
  std::optional<size_t> is_valid_;  // As fastai has it.
  std::vector<size_t> marks_;
};

}  // namespace

LabelTable ParseLabelTable(std::string_view text, const ImageIndex& images,
                           const std::string& label_column) {
  if (text.starts_with("PK\3\4") || text.starts_with("\xd0\xcf") ||
      text.find('\0') != std::string_view::npos)
    return {.doubt = "is a workbook, or UTF-16; save it as CSV in UTF-8"};
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  Sample sample(text, ',', images);
  for (const char separator : {';', '\t', '|'}) {
    if (Sample other(text, separator, images); other.fit > sample.fit)
      sample = std::move(other);
  }
  if (!sample.NamesAny()) return {};
  const Columns columns(sample, label_column);
  LabelTable table = {.label_column = columns.LabelColumn(),
                      .is_guess = columns.is_guess,
                      .doubt = columns.doubt};
  if (!columns.HasLabels()) return table;
  CsvScanner scanner(text, sample.separator);
  try {
    Cells cells;
    for (size_t row = 0; scanner.NextRow(cells); ++row) {
      if (row < columns.rows_above) continue;
      table.rows.push_back(columns.Read(std::move(cells)));
      table.rows.back().line = scanner.line();
    }
    if (!scanner.problem().empty())
      throw InputError(std::string(scanner.problem()));
  } catch (const InputError& error) {
    throw InputError(Concat("line ", scanner.line(), ": ", error.what()));
  }
  return table;
}

}  // namespace muster::trainer
