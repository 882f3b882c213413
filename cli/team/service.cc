#include "cli/team/service.h"

#include <sys/stat.h>
#include <unistd.h>

#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "cli/render/json.h"
#include "cli/team/daemon_variables.h"
#include "cli/team/units.h"
#include "common/base/address.h"
#include "common/base/clock.h"
#include "common/base/home.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/options/yaml_file.h"

namespace muster::cli {
namespace {

constexpr char kSchedulerAccount[] = "muster";
constexpr absl::Duration kServiceTimeout = absl::Seconds(20);

bool IsSystems() { return geteuid() == 0 && GetEnv("MUSTER_HOME").empty(); }

bool UsesSystemd() { return IsSystems() && IsDirectory("/run/systemd/system"); }

Path StateRoot() {
  return IsSystems() ? "/var/lib/muster" : StateDirectory() / "team";
}

absl::Status RunSystemTool(const std::string& name,
                           std::vector<std::string> arguments) {
  for (const char* folder : {"/usr/sbin", "/usr/bin", "/sbin", "/bin"}) {
    if (const Path program = Path(folder) / name; Exists(program)) {
      const absl::Status status =
          RunProgram(program, std::move(arguments)).status();
      return status.ok()
                 ? status
                 : absl::FailedPreconditionError(At(name, status).message());
    }
  }
  return absl::FailedPreconditionError("this machine has no " + name);
}

absl::Status MakeOpenDirectory(const Path& path, mode_t mode) {
  RETURN_IF_ERROR(MakeDirectories(path));
  return chmod(path.c_str(), mode) == 0
             ? absl::OkStatus()
             : ErrnoError("set the mode of", path.native());
}

absl::Status InstallUnit(const std::string& name, std::string_view text) {
  const Path path = Path("/etc/systemd/system") / name;
  if (!Exists(path.parent_path()))
    RETURN_IF_ERROR(MakeOpenDirectory(path.parent_path(), 0755));
  RETURN_IF_ERROR(ReplaceFile(
      path,
      absl::StrReplaceAll(text, {{"@PROGRAMS@", ProgramDirectory().native()}}),
      Durability::kSurvivesPowerCut));
  chmod(path.c_str(), 0644);
  return absl::OkStatus();
}

absl::Time ModifyTime(const Path& path) {
  struct stat info = {};
  stat(path.c_str(), &info);
  return absl::TimeFromTimespec(info.st_mtim);
}

}  // namespace

Service::Service(std::string name)
    : name_(std::move(name)),
      settings_directory_(IsSystems() ? "/etc/muster" : StateRoot()),
      daemon_(Program(), StateRoot() / name_, StateRoot() / name_) {}

std::string Service::DescribeKeeping() const {
  if (UsesSystemd())
    return absl::StrCat("systemd keeps the ", name_,
                        " running; for its log: journalctl -u ", Program());
  return absl::StrCat("The ", name_, " runs detached, and logs to ",
                      directory().native(),
                      ".log. After a reboot, run `muster service start`.");
}

absl::Status Service::Prepare() const {
  // Jobs of other accounts pass through these.
  RETURN_IF_ERROR(MakeOpenDirectory(settings_directory_, 0755));
  RETURN_IF_ERROR(MakeOpenDirectory(StateRoot(), geteuid() == 0 ? 0755 : 0700));
  RETURN_IF_ERROR(MakeDirectories(directory()));
  if (absl::IsNotFound(Account().status()))
    RETURN_IF_ERROR(
        At("making the system account muster, for the scheduler",
           RunSystemTool("useradd",
                         {"--system", "--user-group", "--home-dir", directory(),
                          "--shell", "/usr/sbin/nologin", kSchedulerAccount})));
  ASSIGN_OR_RETURN(const std::optional<UnixAccount> account, Account());
  if (!account) return absl::OkStatus();
  if (lchown(directory().c_str(), account->uid, account->gid) != 0)
    return ErrnoError("hand over", directory().native());
  const ActingAs acting(account);
  if (Exists(ProgramDirectory() / Program())) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the scheduler runs as the account muster, which cannot reach ",
      ProgramDirectory().native(),
      "; install Muster where all may read it, such as in /opt/muster"));
}

absl::StatusOr<std::optional<UnixAccount>> Service::Account() const {
  if (!IsScheduler() || !IsSystems()) return std::nullopt;
  return FindAccount(kSchedulerAccount);
}

absl::StatusOr<Service::Config> Service::ReadConfig() const {
  Config config;
  if (!IsSetUp()) return config;
  ASSIGN_OR_RETURN(const std::vector<YamlEntry> entries,
                   ReadYamlFile(ConfigFile(), {}));
  for (const YamlEntry& entry : entries)
    RETURN_IF_ERROR(SetFromScalar({.set = Into(config[entry.option])}, entry));
  return config;
}

absl::Status Service::WriteConfig(const Config& config) const {
  if (ReadConfig().value_or(Config()) == config) return absl::OkStatus();
  std::string text =
      absl::StrCat("# The keys are the flags of `", Program(),
                   " --help`. After a change: muster service restart\n");
  for (const auto& [flag, value] : config)
    absl::StrAppend(&text, absl::StrReplaceAll(flag, {{"-", "_"}}), ": ",
                    JsonString(value), "\n");
  RETURN_IF_ERROR(
      ReplaceFile(ConfigFile(), text, Durability::kSurvivesPowerCut));
  ASSIGN_OR_RETURN(const std::optional<UnixAccount> account, Account());
  if (account && (chown(ConfigFile().c_str(), 0, account->gid) != 0 ||
                  chmod(ConfigFile().c_str(), 0640) != 0))
    return ErrnoError("hand over", ConfigFile().native());
  return absl::OkStatus();
}

std::string Service::ReadVariables() const {
  return ReadFile(VariablesFile(), kMiB).value_or("");
}

absl::Status Service::WriteVariables(std::string_view text) const {
  return text.empty() ? RemoveTree(VariablesFile())
                      : ReplaceFile(VariablesFile(), text,
                                    Durability::kSurvivesPowerCut);
}

absl::Status Service::CheckConfig() const {
  return RunProgram(ProgramDirectory() / Program(),
                    {"--config", ConfigFile(), "--version"})
      .status();
}

absl::Status Service::StartUnit() const {
  std::string text(IsScheduler() ? SchedulerUnit() : AgentUnit());
  ASSIGN_OR_RETURN(const Config config, ReadConfig());
  if (const auto shared = config.find("shared-dir"); shared != config.end()) {
    const std::string path =
        JsonString(absl::StrReplaceAll(shared->second, {{"%", "%%"}}));
    absl::StrAppend(&text, "\n[Unit]\nRequiresMountsFor=", path,
                    "\n[Service]\nReadWritePaths=", path, "\n");
  }
  RETURN_IF_ERROR(InstallUnit(Program() + ".service", text));
  if (!IsScheduler()) {
    RETURN_IF_ERROR(InstallUnit("muster-jobs.service", JobsUnit()));
    RETURN_IF_ERROR(InstallUnit("mount.d/muster.conf", MountsDropIn()));
  }
  RETURN_IF_ERROR(RunSystemTool("systemctl", {"daemon-reload"}));
  return RunSystemTool("systemctl", {"enable", "--now", Program()});
}

absl::Status Service::Start() {
  if (IsRunning()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<UnixAccount> account, Account());
  ASSIGN_OR_RETURN(Config config, ReadConfig());
  const Address listen =
      Address::Parse(config["listen"]).value_or(Address{"127.0.0.1"});
  if (IsScheduler() && !IsPortFree(listen.port))
    return absl::FailedPreconditionError(
        absl::StrCat("port ", listen.port,
                     " is in use by another program; choose another with "
                     "`muster init --port P`"));
  const Path sign = directory() / (IsScheduler() ? "standby" : "cluster-id");
  const auto is_ready = [&, before = ModifyTime(sign)] {
    if (ModifyTime(sign) != before) return true;
    if (!IsScheduler()) return false;
    return listen.IsLoopback() || listen.host == "0.0.0.0"
               ? IsListening(listen.port)
               : IsRunning();
  };
  const auto entries = EntriesOfEnvFile(ReadVariables());
  RETURN_IF_ERROR(At(VariablesFile().native(), entries.status()));
  daemon_.SetVariables(*entries);
  if (UsesSystemd()) RETURN_IF_ERROR(StartUnit());
  // It must not keep the caller's folder busy.
  if (chdir("/") != 0) return ErrnoError("enter", "/");
  for (const absl::Time deadline = SteadyNow() + kServiceTimeout;
       SteadyNow() < deadline; absl::SleepFor(absl::Milliseconds(20))) {
    if (!UsesSystemd())
      RETURN_IF_ERROR(daemon_.Ensure({"--config", ConfigFile()}, account));
    if (is_ready()) return absl::OkStatus();
  }
  return absl::DeadlineExceededError(absl::StrCat(
      "the ", name_, IsScheduler() ? " does not serve" : " has not joined",
      " after ", TypedDuration(kServiceTimeout), ", and its log says why. ",
      DescribeKeeping()));
}

absl::Status Service::Stop() {
  if (UsesSystemd() &&
      Exists(absl::StrCat("/etc/systemd/system/", Program(), ".service")))
    RETURN_IF_ERROR(RunSystemTool("systemctl", {"stop", Program()}));
  return daemon_.Stop();
}

}  // namespace muster::cli
