#include "scheduler/server/settings.h"

#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/address.h"
#include "common/base/status.h"
#include "common/jobs/notify_address.h"
#include "common/s3/s3.h"
#include "scheduler/notify/delivery.h"
#include "scheduler/store/postgres_connection.h"

namespace muster::scheduler {
namespace {

absl::StatusOr<int64_t> ParseLogLimit(std::string_view text) {
  ASSIGN_OR_RETURN(const int64_t bytes, ParseSize(text));
  if (bytes < 64 * kKiB)
    return absl::InvalidArgumentError("must be at least 64K");
  return bytes;
}

absl::StatusOr<absl::Duration> ParseTimeout(std::string_view text) {
  ASSIGN_OR_RETURN(const absl::Duration timeout, ParseDuration(text));
  if (timeout < absl::Seconds(1))
    return absl::InvalidArgumentError("must be at least 1s");
  return timeout;
}

absl::StatusOr<std::string> ParseWebUrl(std::string_view text) {
  text = absl::StripSuffix(text, "/");
  std::string_view host = text;
  if ((absl::ConsumePrefix(&host, "https://") ||
       absl::ConsumePrefix(&host, "http://")) &&
      !absl::StrContains(host, '/') && Address::Parse(host).ok())
    return std::string(text);
  return absl::InvalidArgumentError(
      "must be like https://muster.example.org, with no path");
}

absl::StatusOr<std::vector<std::string>> ParseHosts(std::string_view text) {
  std::vector<std::string> hosts =
      absl::StrSplit(text, absl::ByAnyChar(", "), absl::SkipEmpty());
  for (const std::string& host : hosts)
    RETURN_IF_ERROR(Address::Parse(Address{.host = host}.ToString()).status());
  return hosts;
}

absl::StatusOr<std::vector<std::string>> ParseNotifyHosts(
    std::string_view text) {
  std::vector<std::string> hosts = absl::StrSplit(
      absl::AsciiStrToLower(text), absl::ByAnyChar(", "), absl::SkipEmpty());
  for (const std::string& host : hosts)
    RETURN_IF_ERROR(Address::Parse(host).status());
  return hosts;
}

absl::StatusOr<std::string> ParseDatabase(std::string_view text) {
  RETURN_IF_ERROR(DescribePostgresUrl(std::string(text)).status());
  return std::string(text);
}

absl::StatusOr<std::string> ParseMove(std::string_view text) {
  return absl::EqualsIgnoreCase(text, kSqlite) ? kSqlite : ParseDatabase(text);
}

}  // namespace

CommandLine DescribeCommandLine(Settings& settings) {
  std::vector<Option> options = {
      {"state-dir", "DIR",
       "Where the database, blobs, logs and tokens are kept. Default: "
       "`scheduler` in $MUSTER_HOME or ~/.local/state/muster.",
       Into(settings.state_directory)},
      {"database", "URL",
       "A PostgreSQL database, such as postgresql://muster@db/muster. Of the "
       "schedulers on one, the first leads and the others stand by. Default: "
       "SQLite, in the state directory.",
       ParsedInto(settings.database, ParseDatabase)},
      {"blobs", "s3://BUCKET/PREFIX",
       "Keep the cluster's files and finished logs there, with the endpoint "
       "and keys of the "
       "usual AWS_* variables. A cluster that has them on its disk is moved as "
       "it starts.",
       ParsedInto(settings.blobs, S3Url::Parse)},
      {"shared-dir", "DIR",
       "Where the blobs, logs and keys are kept instead, on a file system that "
       "a standby has too.",
       Into(settings.shared_directory)},
      {"heads", "HOST:PORT,...",
       "The addresses of the scheduler and its standbys, for invitations and "
       "pools' machines.",
       ParsedInto(settings.heads, ParseAddresses)},
      {"lease", "DURATION",
       "How long a leader may be silent before a standby takes over. Default: "
       "3s.",
       ParsedInto(settings.lease, ParseTimeout)},
      {"listen", "HOST:PORT",
       "Default: 127.0.0.1:7411. Anything but loopback needs TLS.",
       ParsedInto(settings.listen.address, Address::Parse)},
      {"hosts", "NAME,...",
       "The names and addresses by which other machines reach it. Invitations "
       "have the first, and its own certificate has all. Default: the host "
       "name.",
       ParsedInto(settings.hosts, ParseHosts)},
      {"web-listen", "HOST:PORT",
       "Where the web page is served. Default: the port after that of "
       "--listen.",
       ParsedInto(settings.web.address, Address::Parse)},
      {"web-url", "URL",
       "The page's address in links, if users reach it through a proxy.",
       ParsedInto(settings.web.url, ParseWebUrl)},
      {"tls-cert", "FILE",
       "The scheduler's certificate chain, in PEM form. It is read again when "
       "it changes. Default: on a team's cluster, one of its own.",
       Into(settings.listen.tls_certificate)},
      {"tls-key", "FILE", "Its private key.", Into(settings.listen.tls_key)},
      {"log-limit", "SIZE",
       "How much of each process's log is kept: three quarters from its start, "
       "and the rest from its end. Default: 256M.",
       ParsedInto(settings.log_limit_bytes, ParseLogLimit)},
      {"retention", "DURATION",
       "How long an ended job keeps its code, inputs, outputs, checkpoints and "
       "logs, such as 90d. Default: for ever.",
       ParsedInto(settings.retention, ParseTimeout)},
      {"node-timeout", "DURATION",
       "How long a node may be offline before it is lost and its jobs are "
       "requeued. Default: 1m.",
       ParsedInto(settings.timeouts.node, ParseTimeout)},
      {"node-probation", "DURATION",
       "How long a node that failed job after job is set aside. Default: 10m.",
       ParsedInto(settings.timeouts.probation, ParseTimeout)},
      {"user-jobs", "N",
       "The most jobs of one user of a team that wait or run. Default: 200000.",
       Into(settings.quota.unended_jobs, 1, INT32_MAX)},
      {"user-storage", "SIZE",
       "How much code, data and outputs one of them may keep. Default: 4T.",
       ParsedInto(settings.quota.storage_bytes, ParseSize)},
      {"user-rate", "N",
       "The most calls of one of them in a second. Default: 5000.",
       Into(settings.quota.calls_a_second, 1, INT32_MAX)},
      {"user-calls", "N",
       "The most calls and streams that one of them has open. Default: 512.",
       Into(settings.quota.open_calls, 1, INT32_MAX)},
      {"webhook", "URL", "Where to post JSON about each job that ends.",
       [&settings](std::string_view url) {
         settings.notify.webhook = url;
         return CheckWebhook(url);
       }},
      {"notify-hosts", "HOST[:PORT],...",
       "The hosts of the webhooks that users may name with --notify, such as "
       "hooks.slack.com. Default: none.",
       ParsedInto(settings.notify.hosts, ParseNotifyHosts)},
      {"smtp", "URL",
       "The mail server for --notify, such as smtp://localhost or "
       "smtps://USER:PASSWORD@mail.example.org. Default: no mail is sent.",
       [&settings](std::string_view url) {
         settings.notify.smtp = url;
         return CheckSmtpUrl(url);
       }},
      {"mail-from", "ADDRESS",
       "The sender of that mail. Default: muster at the host's name.",
       [&settings](std::string_view address) {
         settings.notify.mail_from = address;
         return CheckMailAddress(address);
       }},
      {"invite-admin", "NAME",
       "Instead of serving, make the cluster a team's and this user its admin, "
       "and print its address and two invitations: theirs, and the nodes'. "
       "`muster init` does this for you.",
       Into(settings.admin_to_invite)},
      {"move-to", "URL",
       "Instead of serving, move the stopped cluster from SQLite to this empty "
       "PostgreSQL database, or with `sqlite` back.",
       ParsedInto(settings.move_to, ParseMove)},
  };
  return {
      .program = "muster-scheduler",
      .usages = {"[OPTIONS]"},
      .summary =
          "Takes jobs, places them on the nodes' agents, and keeps their "
          "state, logs and files. `muster up` starts one for you alone, and "
          "`muster init` one for a team.",
      .options = std::move(options),
      .examples = {
          "muster-scheduler --state-dir /var/lib/muster/scheduler --listen "
          "0.0.0.0:7411 --tls-cert head.pem --tls-key head.key"}};
}

}  // namespace muster::scheduler
