#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/render/console.h"
#include "cli/team/daemon_variables.h"
#include "cli/team/service.h"
#include "cli/verbs/verbs.h"
#include "common/base/account.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "common/base/labels.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

std::string DefaultAdmin() {
  const std::string behind_sudo = GetEnv("SUDO_USER");
  const std::string name =
      behind_sudo.empty() ? CurrentAccount().name : behind_sudo;
  return name == "root" ? "admin" : name;
}

absl::Status SetAddresses(const std::string& given_hosts,
                          std::optional<int> port, Service::Config& config) {
  const bool has_new_hosts = !given_hosts.empty() || !config.contains("hosts");
  if (has_new_hosts)
    config["hosts"] = given_hosts.empty() ? HostName() : given_hosts;
  const std::string& hosts = config["hosts"];
  Address listen = {.host = hosts.substr(0, hosts.find(','))};
  const bool is_loopback = listen.IsLoopback();
  if (config.contains("listen")) {
    ASSIGN_OR_RETURN(listen, Address::Parse(config["listen"]));
  }
  if (has_new_hosts) listen.host = is_loopback ? "127.0.0.1" : "0.0.0.0";
  listen.port = port.value_or(listen.port);
  config["listen"] = listen.ToString();
  return absl::OkStatus();
}

// Returns the address, the admin's invitation and the nodes'.
absl::StatusOr<std::vector<std::string>> InviteFirstAdmin(
    const Service& scheduler, const std::string& admin) {
  ASSIGN_OR_RETURN(const std::optional<UnixAccount> account,
                   scheduler.Account());
  const ActingAs acting(account);
  ASSIGN_OR_RETURN(const std::string printed,
                   RunProgram(ProgramDirectory() / "muster-scheduler",
                              {"--config", scheduler.ConfigFile(),
                               "--invite-admin", admin}));
  std::vector<std::string> lines =
      absl::StrSplit(printed, '\n', absl::SkipEmpty());
  if (lines.size() == 3) return lines;
  return absl::InternalError(
      "muster-scheduler is of another version than this muster");
}

}  // namespace

absl::StatusOr<int> InitVerb(Invocation& invocation) {
  std::string hosts;
  std::optional<int> port;
  std::string admin = DefaultAdmin();
  Path certificate;
  Path key;
  Service::Config given;
  bool is_standby = false;
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.ParseLocal(
          {.usages = {"[OPTIONS]"},
           .summary = "Makes this machine the head of a team's cluster: its "
                      "state, a certificate authority and the first admin. "
                      "It starts the scheduler, and prints the line that joins "
                      "a node and the line that signs the admin in. "
                      "Run it as root. Run again, it keeps all that there is, "
                      "and prints new lines.",
           .options =
               {{"hosts", "NAME,...",
                 "The names or addresses by which other machines reach this "
                 "one. The first goes into invitations. Default: the host "
                 "name.",
                 Into(hosts)},
                {"port", "P", "Default: 7411. The web page takes the next.",
                 Into(port, 1, 65534)},
                {"admin", "NAME",
                 "The first user, who is an admin. Default: you, or for root "
                 "`admin`.",
                 Into(admin)},
                {"tls-cert", "FILE",
                 "A certificate chain of your own, in place of the cluster's.",
                 Into(certificate)},
                {"tls-key", "FILE", "Its private key.", Into(key)},
                {"database", "URL",
                 "Keep the cluster in this PostgreSQL database. Default: "
                 "SQLite.",
                 Into(given["database"])},
                {"shared-dir", "DIR",
                 "Keep its files in this folder, which a standby has too.",
                 Into(given["shared-dir"])},
                {"blobs", "s3://BUCKET/PREFIX",
                 "Keep its files and finished logs there, and move any that it "
                 "has. The AWS_* variables are kept for the scheduler. With "
                 "--database, a standby then needs no --shared-dir.",
                 Into(given["blobs"])},
                {"heads", "HOST:PORT,...",
                 "The addresses of the head and of every standby, for "
                 "invitations.",
                 Into(given["heads"])},
                {"standby", "",
                 "With those as on the head: make this machine a standby.",
                 Into(is_standby)}},
           .examples = {"sudo muster init --hosts head.example.org"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  RETURN_IF_ERROR(At("--admin", CheckPlainName(admin)));
  if (certificate.empty() != key.empty())
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together");

  Service scheduler = Service::Scheduler();
  ASSIGN_OR_RETURN(const Service::Config before, scheduler.ReadConfig());
  Service::Config config = before;
  config["state-dir"] = scheduler.directory();
  for (const auto& [flag, value] : given) {
    if (!value.empty())
      config[flag] = flag == "shared-dir" ? Absolute(value).native() : value;
  }
  if (is_standby &&
      !(config.contains("database") &&
        (config.contains("shared-dir") || config.contains("blobs"))))
    return absl::InvalidArgumentError(
        "--standby needs the --database and the --shared-dir of the head, or "
        "its --blobs in place of that folder");
  RETURN_IF_ERROR(SetAddresses(hosts, port, config));
  if (!certificate.empty()) {
    // Links stay, since renewals move them.
    config["tls-cert"] = std::filesystem::absolute(certificate);
    config["tls-key"] = std::filesystem::absolute(key);
  }
  const std::string variables_before = scheduler.ReadVariables();
  std::string variables = variables_before;
  if (!given["blobs"].empty()) {
    ASSIGN_OR_RETURN(variables,
                     RenewAwsVariables(given["blobs"], variables_before));
  }
  const bool was_running = scheduler.IsRunning();
  RETURN_IF_ERROR(scheduler.Prepare());
  RETURN_IF_ERROR(scheduler.WriteConfig(config));
  RETURN_IF_ERROR(scheduler.WriteVariables(variables));
  RETURN_IF_ERROR(scheduler.Stop());
  const absl::StatusOr<std::vector<std::string>> lines =
      is_standby ? std::vector<std::string>()
                 : InviteFirstAdmin(scheduler, admin);
  if (const absl::Status status =
          lines.ok() ? scheduler.Start() : lines.status();
      !status.ok()) {
    // A move to a bucket takes as long as it takes.
    if (absl::IsDeadlineExceeded(status) && !given["blobs"].empty())
      return absl::DeadlineExceededError(
          absl::StrCat("the scheduler serves once it has moved its files to ",
                       given["blobs"], ", and its log says how far it is. ",
                       scheduler.DescribeKeeping()));
    scheduler.WriteVariables(variables_before).IgnoreError();
    // A bad flag must not be remembered, or take a working cluster down.
    (before.empty() ? RemoveTree(scheduler.ConfigFile())
                    : scheduler.WriteConfig(before))
        .IgnoreError();
    if (was_running) scheduler.Start().IgnoreError();
    return status;
  }

  if (is_standby) {
    Note(absl::StrCat(
        "The scheduler leads whenever no other does. Its settings are in ",
        scheduler.ConfigFile().native(), "."));
    Note(scheduler.DescribeKeeping());
    return EXIT_SUCCESS;
  }
  const std::string& address = lines->front();
  const auto line = [&](const char* verb, const std::string& invitation) {
    return Print(ShellLine(std::vector<std::string>{"muster", verb, address,
                                                    invitation}) +
                 "\n");
  };
  Note(absl::StrCat("The scheduler serves at ", address,
                    ", with TLS. Its settings are in ",
                    scheduler.ConfigFile().native(), "."));
  Note(scheduler.DescribeKeeping());
  Note("");
  Note("On each machine that is to run jobs, as root, within a day:");
  RETURN_IF_ERROR(line("join", (*lines)[2]));
  Note("");
  Note(absl::StrCat("To sign in as the admin ", admin,
                    ", on any machine, once and within a week:"));
  RETURN_IF_ERROR(line("login", (*lines)[1]));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
