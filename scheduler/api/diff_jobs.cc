#include "scheduler/api/diff_jobs.h"

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/line_diff.h"
#include "common/base/params.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/events/param_json.h"
#include "common/jobs/input_source.h"
#include "common/jobs/option_table.h"
#include "scheduler/api/folders.h"
#include "scheduler/api/job_calls.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/rights.h"
#include "scheduler/metrics/job_events.h"
#include "scheduler/retention/stored_job.h"

namespace muster::scheduler {
namespace {

constexpr int kMostFilesListed = 1000;
constexpr int64_t kLargestFileCompared = kMiB;
// For a reply that fits a message, and a call that is over soon.
constexpr int64_t kMostPatchBytes = 2 * kMiB;
constexpr int64_t kMostBytesCompared = 32 * kMiB;

using Facts = std::map<std::string, std::string>;
using Section = v1::Difference::Section;

// All that is compared of one job.
struct Side {
  std::map<Section, Facts> facts;
  // Unset where they are not known.
  std::optional<Facts> packages;
  std::optional<Entries> code;
};

Facts OptionsOf(const v1::JobSpec& spec) {
  Facts options;
  for (const OptionField& option : OptionFields()) {
    if (option.name == "param") continue;
    const std::string flag = absl::StrReplaceAll(option.name, {{"_", "-"}});
    const std::vector<std::string> values = TypedValues(option, spec);
    if (!option.field->is_map() && !values.empty())
      options[flag] = absl::StrJoin(values, ", ");
    for (size_t i = 0; option.field->is_map() && i < values.size(); ++i) {
      const auto [name, value] = *NameAndValue(values[i]);
      options[absl::StrCat(flag, " ", name)] = value;
    }
  }
  for (const auto& [name, value] : {std::pair("conda", spec.conda_file()),
                                    {"in-place", spec.in_place_directory()},
                                    {"python", spec.python_environment()}}) {
    if (!value.empty()) options[name] = value;
  }
  return options;
}

std::string DescribeSource(const v1::Input& input) {
  if (input.digest().empty() || !input.dataset().empty())
    return TypedSource(input);
  return absl::StrCat(input.bucket_url(),
                      input.bucket_url().empty() ? "" : ", ",
                      FormatSize(input.size_bytes()), ", digest ",
                      input.digest().substr(0, 12));
}

absl::Status ReadStoredParts(const JobStorage& storage, const Job& job,
                             Side& side) {
  const v1::JobSpec& spec = job.spec->message;
  RETURN_IF_ERROR(CheckNotExpired(storage.store, storage.catalog, job));
  if (const std::string& digest = spec.provenance().packages_digest();
      !digest.empty()) {
    ASSIGN_OR_RETURN(const std::string lines,
                     storage.files.blobs().ReadWhole(digest, kMiB));
    side.packages.emplace();
    for (const std::string_view line :
         absl::StrSplit(lines, '\n', absl::SkipEmpty()))
      side.packages->insert(std::pair<std::string, std::string>(
          absl::StrSplit(Printable(line), "==")));
  }
  if (!spec.in_place_directory().empty())
    return absl::FailedPreconditionError(absl::StrCat(
        "job ", Number(job.id), " ran in place, with no snapshot"));
  ASSIGN_OR_RETURN(side.code,
                   ReadEntries(storage.files.blobs(), spec.code_digest()));
  return absl::OkStatus();
}

absl::StatusOr<Side> ReadSide(const JobStorage& storage, const Caller& caller,
                              int64_t id, v1::DiffJobsResponse& response) {
  RETURN_IF_ERROR(CheckMayRead(storage.store, caller, id));
  ASSIGN_OR_RETURN(const Job job, RequireJob(storage.store, id));
  v1::Job shown = ToApi(job);
  Restrict(caller, shown);
  const v1::JobSpec& spec = shown.spec();
  Side side;
  std::vector<std::string> command;
  for (const std::string& word : spec.command())
    command.push_back(
        FillParams(word, {spec.params().begin(), spec.params().end()}));
  side.facts[v1::Difference::SECTION_COMMAND]["command"] = ShellLine(command);
  Facts& options = side.facts[v1::Difference::SECTION_OPTIONS] =
      OptionsOf(spec);
  if (!shown.attempts().empty() &&
      !shown.attempts().rbegin()->tasks(0).image_digest().empty())
    options["image digest"] =
        shown.attempts().rbegin()->tasks(0).image_digest();
  ASSIGN_OR_RETURN(const JobEvents events, JobEvents::Read(storage.logs, job));
  for (const auto& [name, value] : events.ParamsOfJob())
    side.facts[v1::Difference::SECTION_PARAMETERS][name] = ParamAsText(value);
  for (const auto& [name, input] : spec.inputs())
    side.facts[v1::Difference::SECTION_DATA][name] = DescribeSource(input);
  if (const v1::Provenance& git = spec.provenance(); !git.git_commit().empty())
    side.facts[v1::Difference::SECTION_CODE]["git commit"] = absl::StrCat(
        git.git_commit(), git.git_dirty() ? ", with uncommitted changes" : "");
  const absl::Status read = ReadStoredParts(storage, job, side);
  if (!absl::IsFailedPrecondition(read)) RETURN_IF_ERROR(read);
  if (!read.ok())
    response.add_notes(
        absl::StrCat("The files were not compared: ", read.message(), "."));
  return side;
}

// With what each map has under a key of either, or null.
template <typename Map, typename Visitor>
void ForEachKey(const Map& a, const Map& b, Visitor visit) {
  std::set<std::string> keys;
  for (const Map* map : {&a, &b}) {
    for (const auto& [key, value] : *map) keys.insert(key);
  }
  for (const std::string& key : keys)
    visit(key, a.contains(key) ? &a.at(key) : nullptr,
          b.contains(key) ? &b.at(key) : nullptr);
}

void CompareFacts(Section section, const Facts& a, const Facts& b,
                  v1::DiffJobsResponse& response) {
  ForEachKey(a, b,
             [&](const std::string& name, const std::string* of_a,
                 const std::string* of_b) {
               if (of_a != nullptr && of_b != nullptr && *of_a == *of_b) return;
               v1::Difference& difference = *response.add_differences();
               difference.set_section(section);
               difference.set_name(name);
               if (of_a != nullptr) difference.set_a(*of_a);
               if (of_b != nullptr) difference.set_b(*of_b);
             });
}

// Empty for a folder, which counts only by its files.
std::string IdentityOf(const v1::FileEntry* entry) {
  if (entry == nullptr || entry->kind() == v1::FILE_KIND_DIRECTORY) return "";
  if (entry->kind() == v1::FILE_KIND_LINK)
    return "a link to " + Printable(entry->link_target());
  return absl::StrCat(FormatSize(entry->size_bytes()),
                      (entry->mode() & 0100) != 0 ? ", executable" : "",
                      ", digest ", entry->digest().substr(0, 12));
}

// Unset unless it is text. A file that is absent is empty.
std::optional<std::string> TextOf(const BlobReader& blobs,
                                  const v1::FileEntry* entry) {
  if (entry == nullptr || entry->size_bytes() == 0) return "";
  const absl::StatusOr<std::string> text =
      entry->size_bytes() > kLargestFileCompared
          ? absl::OutOfRangeError("")
          : blobs.ReadWhole(entry->digest(), kLargestFileCompared);
  if (!text.ok() || !IsUtf8(*text) || absl::StrContains(*text, '\0'))
    return std::nullopt;
  return *text;
}

void CompareCode(const BlobReader& blobs, const Entries& a, const Entries& b,
                 v1::DiffJobsResponse& response) {
  int files = 0;
  int64_t patch_bytes = 0;
  int64_t bytes_compared = 0;
  int without_patch = 0;
  ForEachKey(
      a, b,
      [&](const std::string& path, const v1::FileEntry* of_a,
          const v1::FileEntry* of_b) {
        const std::array identities = {IdentityOf(of_a), IdentityOf(of_b)};
        if (identities[0] == identities[1] || ++files > kMostFilesListed)
          return;
        v1::Difference& difference = *response.add_differences();
        difference.set_section(v1::Difference::SECTION_CODE);
        difference.set_name(Printable(path));
        if (!identities[0].empty()) difference.set_a(identities[0]);
        if (!identities[1].empty()) difference.set_b(identities[1]);
        if (bytes_compared > kMostBytesCompared) return void(++without_patch);
        for (const v1::FileEntry* entry : {of_a, of_b}) {
          if (entry != nullptr && entry->size_bytes() <= kLargestFileCompared)
            bytes_compared += entry->size_bytes();
        }
        const std::array texts = {TextOf(blobs, of_a), TextOf(blobs, of_b)};
        if (!texts[0] || !texts[1]) return;
        std::optional<std::string> patch = UnifiedDiff(*texts[0], *texts[1]);
        if (!patch || patch_bytes + std::ssize(*patch) > kMostPatchBytes)
          return void(++without_patch);
        patch_bytes += std::ssize(*patch);
        difference.set_patch(*std::move(patch));
      });
  if (files > kMostFilesListed)
    response.add_notes(
        absl::StrCat(files - kMostFilesListed, " more files differ."));
  if (without_patch > 0 || files > kMostFilesListed)
    response.add_notes(
        "Some changes are too large to show; `muster get ID --code` fetches a "
        "job's snapshot.");
}

}  // namespace

absl::StatusOr<v1::DiffJobsResponse> DiffJobs(
    const JobStorage& storage, const Caller& caller,
    const v1::DiffJobsRequest& request) {
  v1::DiffJobsResponse response;
  ASSIGN_OR_RETURN(Side a, ReadSide(storage, caller, request.a(), response));
  ASSIGN_OR_RETURN(Side b, ReadSide(storage, caller, request.b(), response));
  if (a.packages && b.packages) {
    a.facts[v1::Difference::SECTION_PACKAGES] = *a.packages;
    b.facts[v1::Difference::SECTION_PACKAGES] = *b.packages;
  } else if (a.packages || b.packages) {
    response.add_notes(absl::StrCat("The packages were not compared: job ",
                                    a.packages ? request.b() : request.a(),
                                    " has no record of them."));
  }
  for (int number = v1::Difference::SECTION_COMMAND;
       number <= v1::Difference::SECTION_CODE; ++number) {
    const auto section = static_cast<Section>(number);
    CompareFacts(section, a.facts[section], b.facts[section], response);
  }
  if (a.code && b.code)
    CompareCode(storage.files.blobs(), *a.code, *b.code, response);
  return response;
}

}  // namespace muster::scheduler
