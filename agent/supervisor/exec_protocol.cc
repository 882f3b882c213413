#include "agent/supervisor/exec_protocol.h"

#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "agent/supervisor/control_socket.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

// JSON holds only text.
std::vector<std::string> Escaped(std::vector<std::string> words) {
  for (std::string& word : words) word = absl::CEscape(word);
  return words;
}

std::vector<std::string> Unescaped(std::vector<std::string> words) {
  for (std::string& word : words) absl::CUnescape(std::string(word), &word);
  return words;
}

}  // namespace

absl::StatusOr<UniqueFd> RequestExec(const TaskDirectory& directory,
                                     const ExecRequest& request) {
  nlohmann::json json = {{"command", request.command}};
  if (request.terminal_type) json["terminal_type"] = *request.terminal_type;
  if (request.ssh) json["ssh"] = true;
  if (request.rank) json["rank"] = *request.rank;
  if (const std::optional<ExecRequest::Viewer>& viewer = request.viewer)
    json["viewer"] = {{"id", viewer->id},
                      {"received_bytes", viewer->received_bytes},
                      {"rows", viewer->size.ws_row},
                      {"columns", viewer->size.ws_col}};
  if (const std::optional<ExecRequest::Step>& step = request.step) {
    json = {{"command", Escaped(request.command)},
            {"environment", Escaped(step->environment)},
            {"directory", absl::CEscape(step->directory)},
            {"limits", step->limits},
            {"may_leave_processes", step->may_leave_processes}};
    if (step->umask) json["umask"] = *step->umask;
  }
  // In a file, so that the message is one byte however long the command.
  const UniqueFd text(memfd_create("request", MFD_CLOEXEC));
  RETURN_IF_ERROR(WriteAll(text.get(), json.dump(), "a file in memory"));
  absl::StatusOr<UniqueFd> connection =
      ConnectTo(request.step ? directory.StepSocket() : directory.Socket());
  if (connection.ok() &&
      SendMessage(*connection, {&kExecMessage, 1},
                  std::array{text.get(), request.input.get(),
                             request.output.get(), request.error.get()}))
    return connection;
  return absl::FailedPreconditionError(
      "the job's processes on that node have ended");
}

std::optional<ExecResult> ParseExecResult(std::string_view messages) {
  const auto json = nlohmann::json::parse(
      messages.substr(std::min(messages.find('{'), messages.size())), nullptr,
      /*allow_exceptions=*/false);
  if (!json.is_object()) return std::nullopt;
  return ExecResult{json.value("exit_code", 0), json.value("failure", ""),
                    json.value("signal", 0)};
}

absl::StatusOr<ExecRequest> ReadExecRequest(std::vector<UniqueFd> descriptors) {
  if (descriptors.size() != 4)
    return absl::ResourceExhaustedError(
        "the supervisor has no descriptors left");
  ASSIGN_OR_RETURN(const std::string text,
                   ReadAt(descriptors[0].get(), 0, 4 * kMiB, "the request"));
  ExecRequest request = {.input = std::move(descriptors[1]),
                         .output = std::move(descriptors[2]),
                         .error = std::move(descriptors[3])};
  try {
    const auto json = nlohmann::json::parse(text);
    json.at("command").get_to(request.command);
    if (json.contains("terminal_type"))
      request.terminal_type = json.at("terminal_type").get<std::string>();
    request.ssh = json.value("ssh", false);
    if (json.contains("rank")) request.rank = json.at("rank").get<int>();
    if (const auto viewer = json.find("viewer"); viewer != json.end())
      request.viewer = {viewer->at("id"),
                        viewer->at("received_bytes"),
                        {viewer->at("rows"), viewer->at("columns"), 0, 0}};
    if (json.contains("environment")) {
      request.command = Unescaped(std::move(request.command));
      request.step = {
          Unescaped(json.at("environment")),
          Unescaped({json.at("directory").get<std::string>()}).front()};
      json.at("limits").get_to(request.step->limits);
      request.step->may_leave_processes =
          json.value("may_leave_processes", false);
      if (json.contains("umask"))
        request.step->umask = json.at("umask").get<mode_t>();
    }
  } catch (const nlohmann::json::exception& error) {
    return absl::InternalError(
        absl::StrCat("the supervisor cannot read the request: ", error.what()));
  }
  return request;
}

void SendExecResult(const UniqueFd& connection, const ExecResult& ending) {
  const std::string text =
      nlohmann::json({{"exit_code", ending.exit_code},
                      {"failure", ending.failure},
                      {"signal", ending.signal}})
          .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  send(connection.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

}  // namespace muster::agent
