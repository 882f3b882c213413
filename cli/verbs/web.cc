#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/render/console.h"
#include "cli/verbs/verbs.h"
#include "common/base/process.h"

namespace muster::cli {
namespace {

absl::Status OpenInBrowser(const std::string& link) {
  const std::string chosen = GetEnv("BROWSER");
  if (chosen.empty() && GetEnv("DISPLAY").empty() &&
      GetEnv("WAYLAND_DISPLAY").empty())
    return absl::UnavailableError("there is no display");
  ASSIGN_OR_RETURN(const UniqueFd nowhere, Open("/dev/null", O_WRONLY));
  const std::string opener = chosen.empty() ? "xdg-open" : chosen;
  const std::string folders = opener.starts_with('/') ? "/" : GetEnv("PATH");
  for (const std::string_view folder : absl::StrSplit(folders, ':')) {
    if (Spawn({.program = Path(folder) / opener,
               .argv = {opener, link},
               .output_fd = nowhere.get()}) > 0)
      return absl::OkStatus();
  }
  return absl::NotFoundError(absl::StrCat("there is no ", opener));
}

}  // namespace

absl::StatusOr<int> WebVerb(Invocation& invocation) {
  bool only_print = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"[ID] [OPTIONS]"},
           .summary = "Opens the web page, signed in, at the recent jobs or at "
                      "one. The link works once, within five minutes; the "
                      "browser stays signed in for 30 days.",
           .options = {{"url", "", "Print the link instead of opening it.",
                        Into(only_print)}},
           .examples = {"muster web", "muster web 12 --url"}}));
  std::string route = "/jobs";
  if (!arguments.operands.empty()) {
    ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
    absl::StrAppend(&route, "/", id);
  }
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const std::string url, client.WebUrl());
  ASSIGN_OR_RETURN(const std::string code, client.CreateSignInCode());
  const std::string link = absl::StrCat(url, route, "#sign-in=", code);
  if (only_print) return Finish(link + "\n");
  const absl::Status opened = OpenInBrowser(link);
  if (opened.ok()) {
    Note(absl::StrCat("Opening ", url, route,
                      " in your browser. If nothing appears, `muster web "
                      "--url` prints a link."));
    return EXIT_SUCCESS;
  }
  Note(absl::StrCat("No browser was opened, since ", opened.message(),
                    ". Open this link."));
  if (url.starts_with("http://127.0.0.1:")) {
    const std::string port = url.substr(url.rfind(':') + 1);
    Note(absl::StrCat("From another machine, first run: ssh -N -L ", port,
                      ":127.0.0.1:", port, " ", HostName()));
  }
  return Finish(link + "\n");
}

}  // namespace muster::cli
