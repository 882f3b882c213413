#include <algorithm>
#include <semaphore>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "agent/stacks/stack_reader.h"
#include "agent/supervisor/command_lookup.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

// A read can meet a frame that the interpreter is just replacing.
constexpr int kTries = 4;
// Each py-spy holds the symbols of its Python.
std::counting_semaphore free_runs(16);

class PythonReader final : public StackReader {
 public:
  PythonReader(pid_t pid, Path folder)
      : pid_(pid), folder_(std::move(folder)) {}

  absl::StatusOr<std::vector<ThreadStack>> Read(Threads /*wanted*/) override {
    const absl::StatusOr<Path> program = FindCommand(
        "py-spy",
        absl::StrCat(ProgramDirectory().native(), ":", GetEnv("PATH")));
    if (!program.ok())
      return absl::NotFoundError("the node has no py-spy; install it there");
    absl::StatusOr<std::string> text;
    free_runs.acquire();
    for (int tries = 0; tries < kTries && !text.ok(); ++tries)
      text = RunProgram(*program, {"dump", "--json", "--nonblocking", "--pid",
                                   absl::StrCat(pid_)});
    free_runs.release();
    RETURN_IF_ERROR(At("py-spy", text.status()));
    try {
      return Convert(nlohmann::json::parse(*text));
    } catch (const nlohmann::json::exception& error) {
      return absl::DataLossError(absl::StrCat("py-spy: ", error.what()));
    }
  }

 private:
  std::vector<ThreadStack> Convert(const nlohmann::json& dump) const {
    std::vector<ThreadStack> threads;
    size_t main = dump.size() - 1;  // Python lists the newest first.
    for (const nlohmann::json& thread : dump) {
      if (thread.at("os_thread_id") == pid_) main = threads.size();
      ThreadStack& stack = threads.emplace_back();
      if (const nlohmann::json& name = thread.at("thread_name");
          name.is_string())
        stack.set_name(name);
      for (const nlohmann::json& frame : thread.at("frames")) {
        if (stack.frames_size() == kMostFrames) break;
        muster::v1::StackGroup::Frame& out = *stack.add_frames();
        const std::string file = frame.at("filename");
        out.set_function(frame.at("name"));
        out.set_file(Shorten(file));
        out.set_line(std::max(1, frame.at("line").get<int>()));
      }
    }
    if (!threads.empty()) std::swap(threads.front(), threads[main]);
    return threads;
  }

  // The job may have reached its folder through a link.
  std::string_view Shorten(std::string_view file) const {
    for (const Path& folder : {folder_, Absolute(folder_)})
      file = absl::StripPrefix(file, folder.native() + "/");
    return file;
  }

  const pid_t pid_;
  const Path folder_;
};

}  // namespace

std::unique_ptr<StackReader> ReadPython(pid_t pid, Path folder) {
  return std::make_unique<PythonReader>(pid, std::move(folder));
}

}  // namespace muster::agent
