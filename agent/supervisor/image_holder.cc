#include "agent/supervisor/image_holder.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "agent/supervisor/scratch.h"
#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::agent {
namespace {

constexpr absl::Duration kStartTimeout = absl::Seconds(30);
constexpr std::string_view kReady = "muster-ready\n";

// Returns all that was said until then, or until the writer had gone.
std::string AwaitReady(const UniqueFd& output) {
  std::string said;
  pollfd watched = {output.get(), POLLIN, 0};
  const absl::Time deadline = SteadyNow() + kStartTimeout;
  while (!absl::StrContains(said, kReady) && SteadyNow() < deadline) {
    if (poll(&watched, 1, /*timeout=*/1000) <= 0) continue;
    std::array<char, 4096> buffer;
    const ssize_t count = read(output.get(), buffer.data(), buffer.size());
    if (count <= 0 || said.size() > 16 * buffer.size()) break;
    said.append(buffer.data(), count);
  }
  return said;
}

}  // namespace

ImageHolder::~ImageHolder() {
  if (!lock_.empty()) unlink(lock_.c_str());  // A killed runtime leaves it.
}

absl::Status ImageHolder::MakeLayer(const TaskDirectory& directory) {
  const Path layer = directory.ImageChanges();
  const std::optional<UnixAccount>& owner = directory.owner();
  return mkdir(layer.c_str(), 0700) == 0 &&
                 (!owner || lchown(layer.c_str(), owner->uid, owner->gid) == 0)
             ? absl::OkStatus()
             : ErrnoError("make", layer.native());
}

absl::Status ImageHolder::Start(const TaskDirectory& directory,
                                Launch& launch) {
  const auto image = launch.wrapper.begin() + launch.image_place;
  if (image + 1 == launch.wrapper.end())
    return absl::FailedPreconditionError("it has no /bin/sh");
  // So Apptainer names what --sharens starts. Unlike other instances, that has
  // the node's pids.
  const std::string name = absl::StrCat("sharens_instance_", getpid());
  lock_ = Path(kSharedMemoryFolder) / name;
  unlink(lock_.c_str());
  std::vector<std::string> variables = launch.wrapper_environment;
  // It would record the instance in the account's home.
  variables.push_back(absl::StrCat(
      absl::StripSuffix(launch.variable_prefix, "ENV_"),
      "_CONFIGDIR=", (directory.ImageChanges() / "config").native()));
  std::vector<std::string> command(launch.wrapper.begin(), image);
  command.insert(command.end(),
                 {"--sharens", "--overlay=" + directory.ImageChanges().native(),
                  *image, "/bin/sh", "-c", "echo muster-ready; read -r line"});
  std::array<int, 2> input = {};
  std::array<int, 2> output = {};
  if (pipe2(input.data(), O_CLOEXEC) != 0) return ErrnoError("make", "a pipe");
  const UniqueFd its_input(input[0]);
  input_ = UniqueFd(input[1]);
  if (pipe2(output.data(), O_CLOEXEC) != 0) return ErrnoError("make", "a pipe");
  const UniqueFd from_it(output[0]);
  const pid_t pid = Spawn({.program = command.front(),
                           .argv = command,
                           .environment = variables,
                           .output_fd = UniqueFd(output[1]).get(),
                           .input_fd = its_input.get()});
  if (pid < 0) return ErrnoError("start", command.front());
  if (const std::string said = AwaitReady(from_it);
      !absl::StrContains(said, kReady)) {
    kill(-pid, SIGKILL);
    return absl::FailedPreconditionError(
        Printable(absl::StripAsciiWhitespace(said).substr(0, 300)));
  }
  pid_ = pid;
  launch.wrapper_environment = std::move(variables);
  *image = "instance://" + name;
  // The container has these already.
  launch.wrapper.erase(std::remove_if(launch.wrapper.begin(), image,
                                      [](const std::string& word) {
                                        return word.starts_with("--mount=") ||
                                               word == "--nv";
                                      }),
                       image);
  return absl::OkStatus();
}

}  // namespace muster::agent
