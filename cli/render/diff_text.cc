#include "cli/render/diff_text.h"

#include <map>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/render/console.h"
#include "cli/render/table.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

std::string RenderPatch(int64_t a, int64_t b, const v1::Difference& file) {
  const auto path = [&](bool exists, int64_t job) {
    return exists ? absl::StrCat("job-", job, "/", file.name()) : "/dev/null";
  };
  std::string text = absl::StrCat("--- ", path(file.has_a(), a), "\n+++ ",
                                  path(file.has_b(), b), "\n");
  for (const std::string_view line :
       absl::StrSplit(file.patch(), '\n', absl::SkipEmpty())) {
    Colour colour = line.starts_with('@') ? Colour::kCyan : Colour::kNone;
    if (line.starts_with('-')) colour = Colour::kRed;
    if (line.starts_with('+')) colour = Colour::kGreen;
    // Tabs are harmless, and code has them.
    const std::string shown =
        absl::StrJoin(absl::StrSplit(line, '\t'), "\t",
                      [](std::string* out, std::string_view part) {
                        *out += Printable(part);
                      });
    absl::StrAppend(
        &text, colour == Colour::kNone ? shown : Paint(shown, colour), "\n");
  }
  return text;
}

}  // namespace

std::string RenderDifferences(int64_t a, int64_t b,
                              const v1::DiffJobsResponse& diff) {
  std::map<v1::Difference::Section, Table> tables;
  std::vector<std::string> parts;
  std::vector<std::string> patches;
  for (const v1::Difference& one : diff.differences()) {
    if (!one.patch().empty()) {
      patches.push_back(RenderPatch(a, b, one));
    } else if (one.section() == v1::Difference::SECTION_COMMAND) {
      parts.push_back("COMMAND\n" +
                      RenderTable({{absl::StrCat("job ", a), one.a()},
                                   {absl::StrCat("job ", b), one.b()}}));
    } else {
      Table& table = tables[one.section()];
      if (table.empty())
        table.push_back(
            {absl::StripPrefix(v1::Difference::Section_Name(one.section()),
                               "SECTION_"),
             absl::StrCat("JOB ", a), absl::StrCat("JOB ", b)});
      table.push_back({one.name(), one.has_a() ? one.a() : "-",
                       one.has_b() ? one.b() : "-"});
    }
  }
  for (const auto& [section, table] : tables)
    parts.push_back(RenderTable(table));
  parts.insert(parts.end(), patches.begin(), patches.end());
  return absl::StrJoin(parts, "\n");
}

}  // namespace muster::cli
