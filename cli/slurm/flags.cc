#include "cli/slurm/flags.h"

#include <getopt.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

constexpr int kFirstLongCode = 256;

struct FlagForm {
  char letter = 0;
  std::string name;
  int argument = no_argument;
};

std::vector<FlagForm> FormsIn(std::string_view table) {
  std::vector<FlagForm> forms;
  for (std::string_view word : absl::StrSplit(table, ' ', absl::SkipEmpty())) {
    FlagForm& form = forms.emplace_back();
    if (word.size() > 2 && word[1] == ',') {
      form.letter = word[0];
      word.remove_prefix(2);
    }
    if (absl::ConsumeSuffix(&word, "=")) form.argument = required_argument;
    if (absl::ConsumeSuffix(&word, "?")) form.argument = optional_argument;
    form.name = word;
  }
  return forms;
}

}  // namespace

std::string Flags::Get(std::string_view name, std::string_view fallback) const {
  const auto found = values.find(name);
  return found == values.end() ? std::string(fallback) : found->second;
}

absl::StatusOr<int> Flags::Count(std::string_view name) const {
  if (!Has(name)) return 0;
  const absl::StatusOr<int64_t> count = ParseInteger(Get(name), 1, 1'000'000);
  RETURN_IF_ERROR(At(absl::StrCat("--", name), count.status()));
  return static_cast<int>(*count);
}

std::vector<std::string> Flags::List(std::string_view name) const {
  return absl::StrSplit(Get(name), ',', absl::SkipEmpty());
}

absl::StatusOr<Flags> ReadFlags(std::string_view table,
                                std::vector<std::string> words,
                                Operands operands) {
  const std::vector<FlagForm> forms = FormsIn(table);
  std::string letters = operands == Operands::kEndTheFlags ? "+:" : ":";
  std::vector<option> options;
  for (const FlagForm& form : forms) {
    const int code = form.letter != 0
                         ? form.letter
                         : kFirstLongCode + static_cast<int>(options.size());
    options.push_back({form.name.c_str(), form.argument, nullptr, code});
    if (form.letter != 0)
      letters.append(1, form.letter).append(form.argument, ':');
  }
  options.push_back({});
  words.insert(words.begin(), "");
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());

  Flags flags;
  optind = 0;  // Makes it start afresh.
  for (int code = 0;
       (code = getopt_long(static_cast<int>(argv.size()), argv.data(),
                           letters.c_str(), options.data(), nullptr)) != -1;) {
    const std::string word =
        optopt > 0 && optopt < kFirstLongCode && code == '?'
            ? std::string{'-', static_cast<char>(optopt)}
            : argv[optind - 1];
    if (code == ':')
      return Refusal("option '", Printable(word), "' requires an argument");
    if (code == '?') {
      const std::string nearest =
          Nearest(absl::StripPrefix(word.substr(0, word.find('=')), "--"),
                  NamesInTable(table));
      return Refusal("unrecognized option '", Printable(word), "'; ",
                     nearest.empty() ? "--help lists the options"
                                     : "did you mean --" + nearest + "?");
    }
    flags.values[std::ranges::find(options, code, &option::val)->name] =
        optarg == nullptr ? "" : optarg;
  }
  flags.operands.assign(argv.begin() + optind, argv.end());
  return flags;
}

std::vector<std::string> NamesInTable(std::string_view table) {
  std::vector<std::string> names;
  for (const FlagForm& form : FormsIn(table)) names.push_back(form.name);
  return names;
}

}  // namespace muster::slurm
