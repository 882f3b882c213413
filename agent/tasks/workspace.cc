#include "agent/tasks/workspace.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/blob_sender.h"
#include "common/files/manifest.h"
#include "common/files/tree_writer.h"

namespace muster::agent {
namespace {

constexpr size_t kPathsNamed = 20;

// Staged files get this time, so that a look at a file tells whether the job
// has written to it.
timespec StagedTime(const wire::Assignment& assignment) {
  return {.tv_sec = assignment.submit_time().seconds() - 1, .tv_nsec = 0};
}

absl::StatusOr<api::Manifest> FetchTree(Courier& courier,
                                        const std::string& digest,
                                        int64_t checkpoints_of,
                                        const BlobStore& into,
                                        const Interrupted& interrupted) {
  const auto fetch = [&](std::vector<std::string> digests) {
    std::erase_if(digests, [&](const std::string& wanted) {
      return into.Contains(wanted);
    });
    return digests.empty()
               ? absl::OkStatus()
               : courier.Fetch(digests, checkpoints_of, into, interrupted);
  };
  RETURN_IF_ERROR(fetch({digest}));
  ASSIGN_OR_RETURN(api::Manifest manifest, into.ReadManifest(digest));
  RETURN_IF_ERROR(fetch(DigestsIn(manifest)));
  return manifest;
}

// Files are copied, not linked, so that no job can damage the cache.
absl::Status WriteTree(const BlobStore& cache, const api::Manifest& manifest,
                       const Path& root, timespec time,
                       const Interrupted& interrupted) {
  ASSIGN_OR_RETURN(TreeWriter writer, TreeWriter::Open(root));
  const std::array<timespec, 2> times = {time, time};
  for (const api::FileEntry& entry : manifest.entries()) {
    ASSIGN_OR_RETURN(const UniqueFd file, writer.Create(entry));
    const Path path = root / entry.path();
    if (file.valid()) {
      RETURN_IF_ERROR(ForEachChunk(
          cache.PathOf(entry.digest()),
          [&](const std::string& chunk, bool /*last*/) {
            return interrupted() ? absl::CancelledError()
                                 : WriteAll(file.get(), chunk, path);
          }));
    }
    utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  }
  return writer.Finish();
}

absl::Status StageCode(const NodeContext& node,
                       const wire::Assignment& assignment,
                       const TaskDirectory& directory,
                       const Interrupted& interrupted) {
  ASSIGN_OR_RETURN(api::Manifest manifest,
                   FetchTree(*node.courier, assignment.code_digest(), 0,
                             *node.cache, interrupted));
  // Inputs and ./outputs take the place of anything by their names.
  auto& entries = *manifest.mutable_entries();
  entries.erase(
      std::remove_if(entries.begin(), entries.end(),
                     [&](const api::FileEntry& entry) {
                       return IsWithin(entry.path(), "outputs") ||
                              assignment.inputs().contains(entry.path().substr(
                                  0, entry.path().find('/')));
                     }),
      entries.end());
  return WriteTree(*node.cache, manifest, directory.Work(),
                   StagedTime(assignment), interrupted);
}

absl::Status StageInput(const NodeContext& node,
                        const wire::Assignment& assignment,
                        const std::string& name, const TaskDirectory& directory,
                        const Interrupted& interrupted) {
  ASSIGN_OR_RETURN(api::Manifest manifest,
                   FetchTree(*node.courier, assignment.inputs().at(name), 0,
                             *node.cache, interrupted));
  for (api::FileEntry& entry : *manifest.mutable_entries())
    entry.set_mode(entry.mode() & ~0222U);
  const Path input = directory.Input(name);
  RETURN_IF_ERROR(WriteTree(*node.cache, manifest, input,
                            StagedTime(assignment), interrupted));
  chmod(input.c_str(), 0555);
  const Path link = directory.Work() / name;
  return symlink(input.c_str(), link.c_str()) == 0
             ? absl::OkStatus()
             : ErrnoError("create", link.native());
}

// A checkpoint is used once, so it stays out of the cache.
absl::Status StageCheckpoint(const NodeContext& node,
                             const wire::Assignment& assignment,
                             const TaskDirectory& directory,
                             const Interrupted& interrupted) {
  const wire::Checkpoint& checkpoint = assignment.resume_from();
  ASSIGN_OR_RETURN(const BlobStore blobs,
                   BlobStore::Open(directory.Control() / "resume"));
  ASSIGN_OR_RETURN(const api::Manifest manifest,
                   FetchTree(*node.courier, checkpoint.digest(),
                             checkpoint.job(), blobs, interrupted));
  RETURN_IF_ERROR(WriteTree(blobs, manifest, directory.Checkpoints(),
                            StagedTime(assignment), interrupted));
  return RemoveTree(blobs.root());
}

// Sorts what lies in the work folder.
class Harvester {
 public:
  Harvester(const NodeContext& node, const wire::Assignment& assignment)
      : assignment_(assignment),
        staged_ns_(
            absl::ToUnixNanos(absl::TimeFromTimespec(StagedTime(assignment)))) {
    const api::Manifest code =
        node.cache->ReadManifest(assignment.code_digest())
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
      return file.source.filename() == "__pycache__" ? Walk::kSkipFolder
                                                     : Walk::kContinue;
    if (!is_output && file.modified_ns == staged_ns_ && staged_.contains(path))
      return Walk::kContinue;

    if (file.IsSpecial()) {
      Drop("they are sockets, pipes or devices", file);
    } else if (file.IsRegular() && access(file.source.c_str(), R_OK) != 0) {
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
        Drop("./outputs has the same names", file);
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

absl::Status StageWorkspace(const NodeContext& node,
                            const wire::Assignment& assignment,
                            const TaskDirectory& directory,
                            const Interrupted& interrupted) {
  RETURN_IF_ERROR(RemoveTree(directory.root()));
  RETURN_IF_ERROR(MakeDirectories(directory.root()));
  for (const Path& folder :
       {directory.Control(), directory.ClaimedCheckpoints(),
        directory.Checkpoints(), directory.Work(), directory.Outputs()}) {
    RETURN_IF_ERROR(MakeDirectories(folder, 0777));
  }
  RETURN_IF_ERROR(Open(directory.Events(), O_WRONLY | O_CREAT).status());
  if (!assignment.code_digest().empty())
    RETURN_IF_ERROR(At("staging the code",
                       StageCode(node, assignment, directory, interrupted)));
  for (const auto& [name, digest] : assignment.inputs()) {
    RETURN_IF_ERROR(
        At("staging the input " + name,
           StageInput(node, assignment, name, directory, interrupted)));
  }
  if (!assignment.has_resume_from()) return absl::OkStatus();
  return At("staging the checkpoint " + assignment.resume_from().name(),
            StageCheckpoint(node, assignment, directory, interrupted));
}

Harvest HarvestWorkspace(const NodeContext& node,
                         const wire::Assignment& assignment,
                         const TaskDirectory& directory, StrayLimits limits) {
  const absl::StatusOr<LocalFile> work = Inspect(directory.Work(), "");
  if (!work.ok() || !work->IsDirectory())
    return {.notes = {"no outputs were kept, since the job removed or replaced "
                      "its own folder"}};
  Harvester harvester(node, assignment);
  const std::vector<absl::Status> errors =
      WalkTree(directory.Work(),
               [&](const LocalFile& file) { return harvester.Visit(file); });
  Harvest harvest = harvester.Finish(limits);
  if (!errors.empty())
    harvest.notes.push_back(absl::StrCat("not all files were kept: ",
                                         Printable(errors.front().message())));
  if (!assignment.has_resume_from() && !Exists(directory.FrozenCheckpoints()) &&
      !ListDirectory(directory.Checkpoints())
           .value_or(std::vector<std::string>())
           .empty()) {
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
