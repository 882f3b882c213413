#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "agent/curves/log_reader.h"
#include "common/base/csv_scanner.h"
#include "common/base/file.h"
#include "common/base/job_bounds.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/events/param_json.h"
#include "nlohmann/json.hpp"
#include "yaml-cpp/yaml.h"

namespace muster::agent {
namespace {

constexpr int64_t kRowStretchBytes = kMiB;
constexpr int64_t kLargestHparamsBytes = 256 * kKiB;
constexpr int kDeepestHparams = 8;

// Lightning writes the whole file again whenever a metric is new.
class CsvLogReader final : public LogReader {
 public:
  bool ReadSome(int file, LoggedValues& values) override {
    if (!HasSameHeader(file) && !ReadHeader(file)) return false;
    std::string text = ReadAt(file, offset_, kRowStretchBytes, "").value_or("");
    text.resize(text.rfind('\n') + 1);
    if (text.empty() || !HasSameHeader(file)) return false;
    offset_ += std::ssize(text);
    CsvScanner rows(text, ',');
    for (std::vector<std::string> cells; rows.NextRow(cells);) {
      if (TakeRecord()) Take(cells, values);
    }
    return true;
  }

 private:
  bool HasSameHeader(int file) const {
    return !header_.empty() &&
           ReadAt(file, 0, std::ssize(header_), "").value_or("") == header_;
  }

  bool ReadHeader(int file) {
    header_ = ReadAt(file, 0, kRowStretchBytes, "").value_or("");
    header_.resize(header_.find('\n') + 1);
    offset_ = std::ssize(header_);
    Rewind();
    CsvScanner(WithoutByteOrderMark(header_), ',').NextRow(names_);
    step_column_ = std::ranges::find(names_, "step") - names_.begin();
    if (step_column_ == names_.size()) header_.clear();
    return !header_.empty();
  }

  void Take(const std::vector<std::string>& cells, LoggedValues& values) const {
    int64_t step = 0;
    if (cells.size() != names_.size() ||
        !absl::SimpleAtoi(cells[step_column_], &step))
      return;
    for (size_t column = 0; column < cells.size(); ++column) {
      if (double value = 0; column != step_column_ && !names_[column].empty() &&
                            absl::SimpleAtod(cells[column], &value)) {
        Event::Series& series = values.series[names_[column]];
        series.steps.push_back(step);
        series.values.push_back(value);
      }
    }
  }

  std::string header_;
  std::vector<std::string> names_;
  size_t step_column_ = 0;
  int64_t offset_ = 0;
};

// Each new content of the file counts as a record.
class HparamsReader final : public LogReader {
 public:
  bool ReadSome(int file, LoggedValues& values) override {
    std::string text = ReadAt(file, 0, kLargestHparamsBytes, "").value_or("");
    if (text == text_ || !text.ends_with('\n')) return false;
    text_ = std::move(text);
    set_taken(taken() + 1);
    nodes_left_ = 10 * kMaxParams;
    try {
      Add("", YAML::Load(text_), 0, values);
    } catch (const YAML::Exception&) {
      values.params.clear();  // It may be half written.
    }
    return true;
  }

 private:
  static std::string ScalarAsJson(const YAML::Node& scalar) {
    return scalar.Tag() == "!"  // It is in quotes.
               ? nlohmann::json(Printable(scalar.Scalar())).dump()
               : ParamAsJson(Printable(scalar.Scalar()));
  }

  // With dots between the names of nested values.
  void Add(const std::string& name, const YAML::Node& node, int depth,
           LoggedValues& values) {
    if (--nodes_left_ < 0 || depth > kDeepestHparams) return;
    if (node.IsMap()) {
      for (const auto& item : node)
        Add(absl::StrCat(name, name.empty() ? "" : ".", item.first.Scalar()),
            item.second, depth + 1, values);
    } else if (node.IsScalar() && !name.empty()) {
      values.params[name] = ScalarAsJson(node);
    } else if (node.IsSequence() && !name.empty()) {
      std::string items;
      for (const YAML::Node& item : node) {
        if (!item.IsScalar() || --nodes_left_ < 0) return;
        absl::StrAppend(&items, items.empty() ? "" : ",", ScalarAsJson(item));
      }
      values.params[name] = absl::StrCat("[", items, "]");
    }
  }

  std::string text_;
  int nodes_left_ = 0;  // Aliases can make a small file a vast tree.
};

}  // namespace

std::unique_ptr<LogReader> MakeCsvLogReader() {
  return std::make_unique<CsvLogReader>();
}

std::unique_ptr<LogReader> MakeHparamsReader() {
  return std::make_unique<HparamsReader>();
}

}  // namespace muster::agent
