// What the command lines of `ssh` and `pdsh` ask for.

#ifndef MUSTER_AGENT_EXEC_REMOTE_COMMAND_H_
#define MUSTER_AGENT_EXEC_REMOTE_COMMAND_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace muster::agent {

struct RemoteCommand {
  struct Part {
    std::string host;
    std::string line;  // For a shell.
  };

  std::vector<Part> parts;
  bool passes_input = false;
  bool labels_output = false;
  bool keeps_status = true;  // Or else it is 0, whatever the commands' are.
};

// Unset if only the real program can do it, as with a tunnel, a terminal, or
// another user or port.
std::optional<RemoteCommand> ReadSshLine(std::span<const std::string> words,
                                         std::string_view own_user);
std::optional<RemoteCommand> ReadPdshLine(std::span<const std::string> words,
                                          std::string_view own_user);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_EXEC_REMOTE_COMMAND_H_
