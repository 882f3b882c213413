#include "agent/mlflow/search.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <span>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

using Value = std::variant<double, std::string>;

constexpr size_t kLongestFilter = 64 * kKiB;

struct Field {
  // Nothing if the item lacks it, or it is NaN.
  std::optional<Value> Of(const nlohmann::json& item) const {
    if (!item.contains(group) || !item[group].contains(name))
      return std::nullopt;
    const nlohmann::json& value = item[group][name];
    if (value.is_number()) return value.get<double>();
    if (!value.is_string()) return std::nullopt;
    const std::string text = value;
    double number = 0;
    if (group != "metrics" || !absl::SimpleAtod(text, &number)) return text;
    return std::isnan(number) ? std::nullopt : std::optional<Value>(number);
  }

  std::string group = "attributes";
  std::string name;
};

struct Condition {
  bool Holds(const nlohmann::json& item) const {
    const std::optional<Value> found = field.Of(item);
    if (relation == "IS") return !found;
    if (relation == "IS NOT" || !found) return found.has_value();
    if (relation.ends_with("IN"))
      return (std::ranges::count(values, *found) > 0) == (relation == "IN");
    const Value& given = values.front();
    if (found->index() != given.index()) return relation == "!=";
    if (relation.ends_with("LIKE")) {
      const std::string* text = std::get_if<std::string>(&*found);
      return text != nullptr &&
             fnmatch(absl::StrReplaceAll(std::get<std::string>(given),
                                         {{"%", "*"},
                                          {"_", "?"},
                                          {"*", "\\*"},
                                          {"?", "\\?"},
                                          {"[", "\\["},
                                          {"\\", "\\\\"}})
                         .c_str(),
                     text->c_str(), relation == "LIKE" ? 0 : FNM_CASEFOLD) == 0;
    }
    if (*found == given) return relation.ends_with('=') && relation != "!=";
    return relation == "!=" || relation.starts_with(*found < given ? '<' : '>');
  }

  Field field;
  std::string relation;  // In capitals.
  std::vector<Value> values;
};

class FilterReader {
 public:
  explicit FilterReader(std::string_view text) : text_(text), rest_(text) {}

  absl::StatusOr<std::vector<Condition>> Conditions() {
    std::vector<Condition> conditions;
    while (!AtEnd()) {
      if (!conditions.empty() && !TakeWord("AND")) return Unreadable();
      Condition& condition = conditions.emplace_back();
      ASSIGN_OR_RETURN(condition.field, ReadField());
      RETURN_IF_ERROR(ReadComparison(condition));
    }
    return conditions;
  }

  // Returns it with whether it descends.
  absl::StatusOr<std::pair<Field, bool>> Order() {
    ASSIGN_OR_RETURN(Field field, ReadField());
    const bool descends = TakeWord("DESC");
    if (!descends) TakeWord("ASC");
    if (!AtEnd()) return Unreadable();
    return std::pair(std::move(field), descends);
  }

 private:
  absl::Status Unreadable() const {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", Printable(text_.substr(0, 200)), "' cannot be read from '",
        Printable(rest_.substr(0, 40)),
        "' on; write it like metrics.loss < 1 AND params.fold = '2'"));
  }

  bool AtEnd() {
    return (rest_ = absl::StripLeadingAsciiWhitespace(rest_)).empty();
  }

  bool TakeWord(std::string_view word) {
    if (AtEnd() || !absl::StartsWithIgnoreCase(rest_, word) ||
        (absl::ascii_isalpha(word.back()) && rest_.size() > word.size() &&
         absl::ascii_isalnum(rest_[word.size()])))
      return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool AtQuote() {
    return !AtEnd() && absl::StrContains("'\"`", rest_.front());
  }

  // What is in quotes, or else up to a blank or one of `stops`.
  absl::StatusOr<std::string> ReadToken(std::string_view stops) {
    const bool quoted = AtQuote();
    const size_t end =
        quoted ? rest_.find(rest_.front(), 1)
               : std::min(rest_.find_first_of(absl::StrCat(" \t\n", stops)),
                          rest_.size());
    if (end == std::string_view::npos || end == 0) return Unreadable();
    std::string token(quoted ? rest_.substr(1, end - 1) : rest_.substr(0, end));
    rest_.remove_prefix(quoted ? end + 1 : end);
    return token;
  }

  absl::StatusOr<Field> ReadField() {
    Field field;
    for (const auto& [word, group] : {std::pair("metrics.", "metrics"),
                                      {"metric.", "metrics"},
                                      {"params.", "params"},
                                      {"param.", "params"},
                                      {"parameters.", "params"},
                                      {"tags.", "tags"},
                                      {"tag.", "tags"},
                                      {"attributes.", "attributes"},
                                      {"attribute.", "attributes"},
                                      {"attr.", "attributes"},
                                      {"run.", "attributes"}}) {
      if (!TakeWord(word)) continue;
      field.group = group;
      break;
    }
    ASSIGN_OR_RETURN(field.name, ReadToken("=!<>"));
    return field;
  }

  absl::Status ReadValue(Condition& condition) {
    const bool quoted = AtQuote();
    ASSIGN_OR_RETURN(std::string token, ReadToken(",)"));
    double number = 0;
    if (!quoted && !absl::SimpleAtod(token, &number)) return Unreadable();
    condition.values.push_back(quoted ? Value(std::move(token))
                                      : Value(number));
    return absl::OkStatus();
  }

  absl::Status ReadComparison(Condition& condition) {
    for (const char* relation : {"!=", "<=", ">=", "=", "<", ">", "LIKE",
                                 "ILIKE", "IN", "NOT IN", "IS NOT", "IS"}) {
      if (condition.relation.empty() && TakeWord(relation))
        condition.relation = relation;
    }
    if (condition.relation.empty()) return Unreadable();
    if (condition.relation.starts_with("IS"))
      return TakeWord("NULL") ? absl::OkStatus() : Unreadable();
    if (!condition.relation.ends_with("IN")) return ReadValue(condition);
    if (!TakeWord("(")) return Unreadable();
    while (!TakeWord(")")) {
      RETURN_IF_ERROR(ReadValue(condition));
      TakeWord(",");
    }
    return absl::OkStatus();
  }

  const std::string_view text_;
  std::string_view rest_;
};

}  // namespace

absl::StatusOr<std::vector<size_t>> Search(
    std::span<const nlohmann::json> items, std::string_view filter,
    std::span<const std::string> order_by) {
  if (filter.size() > kLongestFilter || order_by.size() > 100)
    return absl::InvalidArgumentError(absl::StrCat("a filter has at most ",
                                                   FormatSize(kLongestFilter),
                                                   ", and an order 100 keys"));
  ASSIGN_OR_RETURN(const std::vector<Condition> conditions,
                   FilterReader(filter).Conditions());
  std::vector<size_t> places;
  for (size_t i = 0; i < items.size(); ++i) {
    if (std::ranges::all_of(conditions, [&](const Condition& each) {
          return each.Holds(items[i]);
        }))
      places.push_back(i);
  }
  std::vector<std::string> keys(order_by.begin(), order_by.end());
  keys.emplace_back("time DESC");
  std::vector<std::optional<Value>> values(items.size());
  for (const std::string& key : std::views::reverse(keys)) {
    ASSIGN_OR_RETURN(const auto order, FilterReader(key).Order());
    for (const size_t i : places) values[i] = order.first.Of(items[i]);
    std::ranges::stable_sort(places, [&](size_t a, size_t b) {
      if (!values[a] || !values[b]) return values[a] && !values[b];
      return order.second ? *values[b] < *values[a] : *values[a] < *values[b];
    });
  }
  return places;
}

}  // namespace muster::agent
