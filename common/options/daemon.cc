#include "common/options/daemon.h"

#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "common/base/buffer_pool.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/options/log_output.h"
#include "common/options/yaml_file.h"

namespace muster {
namespace {

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

// Each node and each task costs descriptors, and the usual soft limit is 1024.
void RaiseDescriptorLimit() {
  constexpr rlim_t kWanted = 65536;
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kWanted)
    return;
  limit.rlim_cur = std::min(kWanted, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

std::optional<int> StartDaemon(CommandLine command_line, int argc,
                               char** argv) {
  bool wants_version = false;
  bool logs_json = false;
  command_line.options.push_back(
      {"log-format", "FORMAT",
       "`text`, or `json` for an object on each line. Default: text.",
       [&](std::string_view format) {
         logs_json = format == "json";
         return logs_json || format == "text"
                    ? absl::OkStatus()
                    : absl::InvalidArgumentError("must be text or json");
       }});
  command_line.options.push_back(
      {"config", "FILE",
       "A YAML file with any of the above as keys, such as `log_format: json`. "
       "Flags after it override it.",
       [options = command_line.options](std::string_view path) {
         ASSIGN_OR_RETURN(const std::vector<YamlEntry> entries,
                          ReadYamlFile(path, {NamesOf(options)}));
         return SetFromScalars(options, entries);
       }});
  command_line.options.push_back(
      {"version", "", "Print the version.", Into(wants_version)});
  const absl::StatusOr<Arguments> arguments =
      Parse(command_line, std::vector<std::string>(argv + 1, argv + argc));
  if (!arguments.ok() || !arguments->operands.empty()) {
    WriteToLog(absl::LogSeverity::kError,
               absl::StrCat(command_line.program, ": ",
                            arguments.ok()
                                ? "unexpected argument '" +
                                      Printable(arguments->operands.front()) +
                                      "'; see --help"
                                : std::string(arguments.status().message())));
    return kExitUsage;
  }
  if (arguments->wants_help || wants_version) {
    std::cout << (wants_version ? command_line.program + " " MUSTER_VERSION "\n"
                                : Help(command_line));
    return EXIT_SUCCESS;
  }

  CloseInheritedDescriptors(3);
  RaiseDescriptorLimit();
  // Left alone, this rises with the largest message, and each thread's heap
  // keeps that much, beyond the reach of malloc_trim.
  mallopt(M_TRIM_THRESHOLD, 256 << 10);
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  StartLogging(logs_json);
  return std::nullopt;
}

void ExitOnStopSignal(const std::function<void()>& before) {
  const sigset_t signals = StopSignals();
  // Meanwhile, what a burst of uploads or logs left free goes back to the
  // system.
  const timespec trim_interval = {.tv_sec = 5, .tv_nsec = 0};
  while (sigtimedwait(&signals, nullptr, &trim_interval) < 0) {
    FreeSpareBuffers();
    malloc_trim(0);
  }
  if (before) before();
  std::_Exit(EXIT_SUCCESS);
}

StoppableWait::StoppableWait()
    : over_(eventfd(0, EFD_CLOEXEC)), thread_([this] {
        const sigset_t signals = StopSignals();
        const UniqueFd stop(signalfd(-1, &signals, SFD_CLOEXEC));
        std::array<pollfd, 2> events = {
            {{stop.get(), POLLIN, 0}, {over_.get(), POLLIN, 0}}};
        while (poll(events.data(), events.size(), -1) < 0) {
        }
        if (events[0].revents != 0) std::_Exit(EXIT_SUCCESS);
      }) {}

StoppableWait::~StoppableWait() {
  eventfd_write(over_.get(), 1);
  thread_.join();
}

void ExitWithError(std::string_view program, const absl::Status& error) {
  WriteToLog(absl::LogSeverity::kError,
             absl::StrCat(program, ": ", error.message()));
  std::_Exit(absl::IsInvalidArgument(error) ? kExitUsage : kExitFailure);
}

}  // namespace muster
