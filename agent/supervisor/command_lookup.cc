#include "agent/supervisor/command_lookup.h"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace muster::agent {
namespace {

std::string Quoted(std::string_view command) {
  return absl::StrCat("'", Printable(command.substr(0, 200)), "'");
}

absl::Status CannotExecute(std::string_view command, std::string_view cause) {
  return absl::FailedPreconditionError(
      absl::StrCat(Quoted(command), " ", cause));
}

std::string FirstLine(const Path& program) {
  const absl::StatusOr<UniqueFd> file = OpenRegularFile(Absolute(program));
  const std::string start =
      file.ok() ? ReadAt(file->get(), 0, 256, program).value_or("") : "";
  return start.substr(0, start.find('\n'));
}

bool IsExecutable(const Path& path) {
  return faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0 &&
         !IsDirectory(path);
}

absl::StatusOr<Path> Locate(const std::string& command,
                            std::string_view search_path) {
  if (absl::StrContains(command, '/')) {
    if (Exists(command)) return Path(command);
    return absl::NotFoundError(absl::StrCat(
        "the command ", Quoted(command),
        " was not found: there is no such file",
        command.starts_with('/') ? " on this node" : " in the job's folder"));
  }
  Path unusable;
  for (const std::string_view folder : absl::StrSplit(search_path, ':')) {
    const Path candidate = Path(folder.empty() ? "." : folder) / command;
    if (IsExecutable(candidate)) return candidate;
    if (unusable.empty() && Exists(candidate) && !IsDirectory(candidate))
      unusable = candidate;
  }
  if (!unusable.empty()) return unusable;
  std::string remedy = "install it there, or give its full path";
  if (Exists(command))
    remedy = absl::StrCat("for the file in the job's folder, write ./",
                          Printable(command));
  if (absl::StrContains(command, ' '))
    remedy =
        "no shell reads the command, so give each word as its own argument, or "
        "use sh -c";
  return absl::NotFoundError(absl::StrCat("the command ", Quoted(command),
                                          " was not found on the job's PATH; ",
                                          remedy));
}

}  // namespace

absl::StatusOr<Path> FindCommand(const std::string& command,
                                 std::string_view search_path) {
  absl::StatusOr<Path> program = Locate(command, search_path);
  if (!program.ok()) return program;
  if (IsDirectory(*program))
    return CannotExecute(command, "is a folder, not a program");
  if (!IsExecutable(*program))
    return CannotExecute(command,
                         "is not executable (permission denied); run chmod +x "
                         "on it, or name its interpreter before it");
  // Checked first, since after `#!/usr/bin/env` the exec itself would succeed.
  const std::string first_line = FirstLine(*program);
  if (first_line.starts_with("#!") && first_line.ends_with('\r')) {
    return CannotExecute(command,
                         "has Windows line ends (CRLF), so its #! line ends in "
                         "a carriage return; convert it with dos2unix");
  }
  return program;
}

absl::Status ExplainExecError(const std::string& command, const Path& program,
                              int error) {
  const std::string first_line = FirstLine(program);
  if (error == ENOENT && first_line.starts_with("#!")) {
    return CannotExecute(
        command,
        absl::StrCat("needs the interpreter ",
                     Quoted(absl::StripAsciiWhitespace(first_line.substr(2))),
                     ", which this node lacks"));
  }
  if (error == ENOEXEC && WithoutByteOrderMark(first_line) != first_line)
    return CannotExecute(
        command, "begins with a byte order mark (BOM); save it without one");
  if (error == ENOEXEC)
    return CannotExecute(command,
                         "is no program for this node and has no #! line; add "
                         "one, or name its interpreter before it");
  return CannotExecute(
      command, absl::StrCat("cannot be executed: ", std::strerror(error)));
}

}  // namespace muster::agent
