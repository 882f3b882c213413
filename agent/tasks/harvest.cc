#include "agent/tasks/harvest.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "agent/tasks/workspace.h"
#include "common/base/text.h"
#include "common/files/chunks.h"
#include "common/files/manifest.h"

namespace muster::agent {
namespace {

constexpr size_t kPathsNamed = 20;

// Sorts what lies in the work folder.
class Harvester {
 public:
  Harvester(const NodeContext& node, const wire::Assignment& assignment)
      : assignment_(assignment),
        staged_ns_(
            absl::ToUnixNanos(absl::TimeFromTimespec(StagedTime(assignment)))) {
    const api::Manifest code = node.cache->blobs()
                                   .ReadManifest(assignment.code_digest())
                                   .value_or(api::Manifest());
    for (const api::FileEntry& entry : code.entries())
      staged_.insert(entry.path());
  }

  Walk Visit(LocalFile file) {
    const std::string path = file.path;
    if (file.IsDirectory() && path == "outputs") return Walk::kContinue;
    if (file.IsLink() && assignment_.inputs().contains(path))
      return Walk::kContinue;
    const bool is_output = path.starts_with("outputs/");
    if (!is_output && file.IsDirectory())
      return file.Name() == "__pycache__" ? Walk::kSkipFolder : Walk::kContinue;
    if (!is_output && file.modified_ns == staged_ns_ && staged_.contains(path))
      return Walk::kContinue;

    if (file.IsSpecial()) {
      Drop("they are sockets, pipes or devices", file);
    } else if (file.IsRegular() && !OpenRegularFile(file.source).ok()) {
      Drop("they cannot be read", file);
    } else if (!is_output) {
      strays_.push_back(std::move(file));
    } else {
      file.path = absl::StripPrefix(path, "outputs/");
      is_folder_by_output_[file.path] = file.IsDirectory();
      harvest_.files.push_back(std::move(file));
    }
    return Walk::kContinue;
  }

  Harvest Finish(StrayLimits limits) {
    const std::string too_much = absl::StrCat(
        "files outside ./outputs are kept up to ", FormatSize(limits.bytes),
        " and ", Count(static_cast<int64_t>(limits.files), "file"),
        "; write results to ./outputs");
    std::ranges::stable_sort(strays_, {}, &LocalFile::size_bytes);
    for (LocalFile& file : strays_) {
      if (Collides(file.path)) {
        if (!HasTwinInOutputs(file)) Drop("./outputs has the same names", file);
      } else if (limits.files == 0 || file.size_bytes > limits.bytes) {
        Drop(too_much, file);
      } else {
        --limits.files;
        limits.bytes -= file.size_bytes;
        harvest_.files.push_back(std::move(file));
      }
    }
    for (const auto& [cause, paths] : dropped_)
      harvest_.notes.push_back(absl::StrCat(
          "not kept: ", ListSome(paths, kPathsNamed), " (", cause, ")"));
    return std::move(harvest_);
  }

 private:
  void Drop(const std::string& cause, const LocalFile& file) {
    dropped_[cause].push_back(Printable(file.path));
  }

  // As after the job has copied it there, or had MLflow do so.
  static bool HasTwinInOutputs(const LocalFile& file) {
    const std::string twin = absl::StrCat(
        absl::StripSuffix(file.source, file.path), "outputs/", file.path);
    if (!file.IsRegular() || SizeOrZero(twin) != file.size_bytes) return false;
    const absl::StatusOr<std::string> digest = DigestOfFile(twin);
    return digest.ok() && digest == DigestOfFile(file.source);
  }

  bool Collides(const std::string& path) const {
    for (size_t slash = path.find('/'); slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
      const auto output = is_folder_by_output_.find(path.substr(0, slash));
      if (output != is_folder_by_output_.end() && !output->second) return true;
    }
    return is_folder_by_output_.contains(path);
  }

  const wire::Assignment& assignment_;
  const int64_t staged_ns_;
  std::set<std::string> staged_;
  std::map<std::string, bool> is_folder_by_output_;
  std::vector<LocalFile> strays_;
  std::map<std::string, std::vector<std::string>> dropped_;  // By cause.
  Harvest harvest_;
};

}  // namespace

Harvest HarvestWorkspace(const NodeContext& node,
                         const wire::Assignment& assignment,
                         const TaskDirectory& directory, StrayLimits limits) {
  Harvester harvester(node, assignment);
  const ActingAs owner(directory.owner());
  const absl::StatusOr<LocalFile> work = Inspect(directory.Work(), "");
  if (!work.ok() || !work->IsDirectory())
    return {.notes = {"no outputs were kept, since the job removed or replaced "
                      "its own folder"}};
  const std::vector<absl::Status> errors =
      WalkTree(directory.Work(),
               [&](const LocalFile& file) { return harvester.Visit(file); });
  Harvest harvest = harvester.Finish(limits);
  if (!errors.empty())
    harvest.notes.push_back(absl::StrCat("not all files were kept: ",
                                         Printable(errors.front().message())));
  if (!assignment.has_resume_from() && !Exists(directory.FrozenCheckpoints()) &&
      !NamesIn(directory.Checkpoints()).empty()) {
    harvest.notes.emplace_back(
        R"(not kept: the files in MUSTER_CHECKPOINT_DIR, since none was committed; append {"checkpoint": "NAME"} to MUSTER_EVENTS)");
  }
  if (harvest.files.size() > kMaxManifestEntries) {
    harvest.notes.push_back(absl::StrCat(
        "only ", kMaxManifestEntries, " of ", harvest.files.size(),
        " files were kept; pack many small files into an archive"));
    harvest.files.resize(kMaxManifestEntries);
  }
  return harvest;
}

}  // namespace muster::agent
