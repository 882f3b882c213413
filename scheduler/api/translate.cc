#include "scheduler/api/translate.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <cerrno>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::scheduler {
namespace {

constexpr int kMostPaths = 2000;
constexpr size_t kMostPathParts = 32;

absl::StatusOr<Path> PlaceBelow(const Path& root, std::string_view path) {
  const std::vector<std::string_view> parts = absl::StrSplit(path, '/');
  for (const std::string_view part : parts) {
    if (part.empty() || part == "." || part == ".." ||
        part.find('\0') != std::string_view::npos ||
        parts.size() > kMostPathParts)
      return absl::InvalidArgumentError(absl::StrCat(
          "'", Printable(path), "' is not a plain relative path of up to ",
          kMostPathParts, " parts"));
  }
  return root / path;
}

absl::Status LayOut(const v1::TranslateJobFileRequest& request,
                    const Path& root) {
  if (request.files_size() + request.folders_size() > kMostPaths)
    return absl::InvalidArgumentError(
        absl::StrCat("send at most ", kMostPaths, " files and folders"));
  RETURN_IF_ERROR(PlaceBelow(root, request.path()).status());
  RETURN_IF_ERROR(MakeDirectories(root));
  for (const std::string& folder : request.folders()) {
    ASSIGN_OR_RETURN(const Path place, PlaceBelow(root, folder));
    RETURN_IF_ERROR(MakeDirectories(place));
  }
  for (const v1::InlineFile& file : request.files()) {
    ASSIGN_OR_RETURN(const Path place, PlaceBelow(root, file.path()));
    RETURN_IF_ERROR(MakeDirectories(place.parent_path()));
    RETURN_IF_ERROR(
        ReplaceFile(place, file.content(), Durability::kSurvivesProcess));
  }
  return absl::OkStatus();
}

// Returns its status, as waitpid has it.
absl::StatusOr<int> RunTranslator(const v1::TranslateJobFileRequest& request,
                                  const Path& scratch) {
  RETURN_IF_ERROR(ReplaceFile(scratch / "request", request.SerializeAsString(),
                              Durability::kSurvivesProcess));
  ASSIGN_OR_RETURN(const UniqueFd asked, Open(scratch / "request", O_RDONLY));
  ASSIGN_OR_RETURN(const UniqueFd result,
                   Open(scratch / "result", O_WRONLY | O_CREAT));
  ASSIGN_OR_RETURN(const UniqueFd notes,
                   Open(scratch / "notes", O_WRONLY | O_CREAT));
  const SpawnOptions translator = {
      .program = ProgramDirectory() / "muster-translate",
      .argv = {"muster-translate", "--for-scheduler"},
      .environment = std::vector<std::string>(),
      .output_fd = result.get(),
      .error_fd = notes.get(),
      .input_fd = asked.get(),
      .directory = scratch / "files"};
  const pid_t pid = Spawn(translator);
  if (pid < 0) return ErrnoError("start", translator.program.native());
  int status = 0;
  while (waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) return ErrnoError("wait for", "muster-translate");
  }
  return status;
}

}  // namespace

absl::StatusOr<v1::TranslateJobFileResponse> TranslateJobFile(
    const v1::TranslateJobFileRequest& request) {
  std::error_code error;
  const Path scratch = Absolute(std::filesystem::temp_directory_path(error)) /
                       ("muster-translate-" + RandomHex(8));
  const absl::Cleanup remove = [&] { RemoveTree(scratch).IgnoreError(); };
  RETURN_IF_ERROR(LayOut(request, scratch / "files"));
  ASSIGN_OR_RETURN(const int status, RunTranslator(request, scratch));
  if (!WIFEXITED(status))
    return absl::InvalidArgumentError(absl::StrCat(
        Printable(request.path()),
        " takes too much time or memory to read here; use `muster submit`"));

  ASSIGN_OR_RETURN(const std::string said, ReadFile(scratch / "notes", kMiB));
  const std::string root = scratch / "files";
  const std::vector<std::string> notes =
      absl::StrSplit(absl::StrReplaceAll(said, {{root + "/", ""}, {root, "."}}),
                     '\n', absl::SkipEmpty());
  if (WEXITSTATUS(status) != EXIT_SUCCESS)
    return absl::InvalidArgumentError(
        notes.empty()
            ? "the file cannot be read; `muster submit --dry-run` says why"
            : notes.back());
  ASSIGN_OR_RETURN(const std::string result,
                   ReadFile(scratch / "result", 3 * kMiB));
  v1::TranslateJobFileResponse response;
  if (!response.ParseFromString(result))
    return absl::InternalError(
        "muster-translate gave an answer that cannot be read; install the one "
        "of the scheduler's version");
  response.mutable_notes()->Assign(notes.begin(), notes.end());
  return response;
}

}  // namespace muster::scheduler
