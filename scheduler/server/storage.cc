#include "scheduler/server/storage.h"

#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/options/daemon.h"
#include "scheduler/pools/provider.h"
#include "scheduler/store/postgres_connection.h"
#include "scheduler/store/postgres_database.h"
#include "scheduler/store/schema.h"
#include "scheduler/store/sqlite_database.h"

namespace muster::scheduler {
namespace {

using Stage = PostgresDatabase::Stage;

// Nothing of a leader may stay: no stream, no thread and nothing in memory.
[[noreturn]] void StartOver(const absl::Status& cause) {
  LOG(WARNING) << "No longer the leader, since " << cause.message();
  KillRunningScripts();
  const std::string line = ReadFile("/proc/self/cmdline", kMiB).value_or("");
  std::vector<char*> words;
  for (size_t at = 0; at < line.size(); at = line.find('\0', at) + 1)
    words.push_back(const_cast<char*>(&line[at]));
  words.push_back(nullptr);
  const Path program = ProgramDirectory() / "muster-scheduler";
  execv(program.c_str(), words.data());
  ExitWithError("muster-scheduler", ErrnoError("run", program.native()));
}

// A server that is away may come back, and one that says no will not.
absl::StatusOr<PostgresDatabase::Facts> ExamineOnceUp(const std::string& url) {
  for (bool was_up = false;; absl::SleepFor(absl::Milliseconds(100))) {
    absl::StatusOr<PostgresDatabase::Facts> facts =
        PostgresDatabase::Examine(url);
    if (!absl::IsUnavailable(facts.status())) return facts;
    const bool is_up = IsPostgresUp(url);
    if (is_up && was_up)
      return absl::FailedPreconditionError(absl::StrCat(
          facts.status().message(), "; check --database, and its password"));
    was_up = is_up;
    LOG_IF_EVERY_N_SEC(WARNING, !is_up, 60)
        << "Waiting, since " << facts.status().message();
  }
}

absl::Status CheckBelongTogether(const StateLayout& layout,
                                 const Settings& settings,
                                 const PostgresDatabase::Facts& facts) {
  ASSIGN_OR_RETURN(const std::string name,
                   DescribePostgresUrl(settings.database));
  if (Exists(layout.Database()))
    return absl::FailedPreconditionError(absl::StrCat(
        layout.Database().native(),
        " holds this directory's cluster; leave out --database, or first move "
        "it there with --move-to"));
  // With a bucket, a scheduler needs nothing of the folder of another.
  if ((facts.stage == Stage::kNew || settings.blobs) &&
      !Exists(layout.ClusterId()) && !Exists(layout.Logs()))
    return ReplaceFile(layout.ClusterId(), facts.cluster_id,
                       Durability::kSurvivesPowerCut);
  if (ReadFile(layout.ClusterId(), kKiB).value_or("") == facts.cluster_id)
    return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      layout.root.native(),
      " does not hold the files of the cluster in the "
      "database ",
      name,
      "; check --database, and give every scheduler of a cluster the same "
      "--shared-dir"));
}

absl::StatusOr<std::unique_ptr<PostgresDatabase>> TakeLease(
    const std::string& url, const Settings& settings) {
  const bool serves =
      settings.admin_to_invite.empty() && settings.move_to.empty();
  const auto on_held = [&](const std::string& holder) {
    if (!serves)
      return absl::FailedPreconditionError(absl::StrCat(
          "the scheduler on ", holder,
          " leads the cluster; stop it and every standby first. To set up a "
          "standby: muster init --standby"));
    LOG(INFO) << "Standing by, since the scheduler on " << holder << " leads";
    // By its time, whoever started this one learns that it is ready.
    return ReplaceFile(settings.state_directory / "standby", holder + "\n",
                       Durability::kSurvivesProcess);
  };
  return PostgresDatabase::Open(
      url, {.holder = absl::StrCat(HostName(), ", port ",
                                   settings.listen.address.port),
            .length = settings.lease,
            .on_held = on_held,
            .on_lost = StartOver});
}

absl::StatusOr<std::unique_ptr<Database>> OpenOwnFile(
    const StateLayout& layout) {
  const bool has_file = SizeOrZero(layout.Database()) > 0;
  if (!has_file && Exists(layout.ClusterId()))
    return absl::FailedPreconditionError(
        absl::StrCat("the cluster of ", layout.root.native(),
                     " is in PostgreSQL; name that with --database, or as "
                     "`database` in the file of --config"));
  // A new database would give out the ids again whose logs lie here.
  if (!has_file && Exists(layout.Logs()))
    return absl::DataLossError(absl::StrCat(
        "the database ", layout.Database().native(),
        " is empty or gone, and its jobs' logs are still there; restore a "
        "backup with `muster restore`, or start afresh in an empty state "
        "directory"));
  return OpenSqlite(layout.Database());
}

absl::Status Rename(const Path& from, const Path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0)
    return ErrnoError("rename", from.native());
  return Sync(to.parent_path());
}

// Until the last step the cluster is whole where it was, and it can be run
// again.
absl::Status MoveToPostgres(const StateLayout& layout,
                            const Settings& settings) {
  if (!Exists(layout.Database()))
    return absl::FailedPreconditionError(
        absl::StrCat("there is no ", layout.Database().native(),
                     Exists(layout.ClusterId())
                         ? " to move: the cluster is in PostgreSQL already"
                         : " to move; check --state-dir, which for `muster up` "
                           "is local/scheduler in its home"));
  RETURN_IF_ERROR(PostgresDatabase::Examine(settings.move_to).status());
  ASSIGN_OR_RETURN(const auto target, TakeLease(settings.move_to, settings));
  ASSIGN_OR_RETURN(const PostgresDatabase::Facts facts,
                   PostgresDatabase::Examine(settings.move_to));
  {
    ASSIGN_OR_RETURN(const auto source, OpenOwnFile(layout));
    ASSIGN_OR_RETURN(const auto from, source->Connect());
    ASSIGN_OR_RETURN(const std::string id,
                     from->QueryText("SELECT id FROM cluster"));
    if (facts.stage == Stage::kServed ||
        (facts.stage == Stage::kCopiedTo && facts.cluster_id != id))
      return absl::FailedPreconditionError(
          "--move-to: that database holds a cluster, which would be lost; "
          "give an empty one");
    ASSIGN_OR_RETURN(const auto to, target->Connect());
    RETURN_IF_ERROR(to->InTransaction([&] {
      RETURN_IF_ERROR(CopyTables(*from, *to));
      return PostgresDatabase::SetStage(*to, Stage::kCopiedTo);
    }));
    RETURN_IF_ERROR(
        ReplaceFile(layout.ClusterId(), id, Durability::kSurvivesPowerCut));
  }
  return Rename(layout.Database(), layout.Database().native() + ".moved");
}

absl::Status MoveToSqlite(const StateLayout& layout, const Settings& settings) {
  ASSIGN_OR_RETURN(const PostgresDatabase::Facts facts,
                   PostgresDatabase::Examine(settings.database));
  if (Exists(layout.Database()))
    return absl::FailedPreconditionError(absl::StrCat(
        layout.Database().native(), " exists, so there is nothing to move"));
  RETURN_IF_ERROR(CheckBelongTogether(layout, settings, facts));
  ASSIGN_OR_RETURN(const auto source, TakeLease(settings.database, settings));
  const Path copy = absl::StrCat(layout.Database().native(), ".", RandomHex(4));
  RETURN_IF_ERROR(source->CopyTo(copy));
  ASSIGN_OR_RETURN(const auto connection, source->Connect());
  RETURN_IF_ERROR(connection->InTransaction([&] {
    return PostgresDatabase::SetStage(*connection, Stage::kMovedAway);
  }));
  RETURN_IF_ERROR(Rename(copy, layout.Database()));
  return RemoveTree(layout.ClusterId());
}

}  // namespace

absl::StatusOr<Storage> OpenStorage(const StateLayout& layout,
                                    const Settings& settings) {
  const std::string& url = settings.database;
  if (url.empty()) {
    ASSIGN_OR_RETURN(std::unique_ptr<Database> database, OpenOwnFile(layout));
    return Storage{std::move(database)};
  }
  ASSIGN_OR_RETURN(PostgresDatabase::Facts facts,
                   settings.admin_to_invite.empty()
                       ? ExamineOnceUp(url)
                       : PostgresDatabase::Examine(url));
  RETURN_IF_ERROR(CheckBelongTogether(layout, settings, facts));
  ASSIGN_OR_RETURN(std::unique_ptr<PostgresDatabase> database,
                   TakeLease(url, settings));
  ASSIGN_OR_RETURN(facts, PostgresDatabase::Examine(url));
  if (facts.stage == Stage::kMovedAway)
    return absl::FailedPreconditionError(
        "the cluster was moved out of that database; leave out --database, or "
        "if the move was cut short, run it again");
  ASSIGN_OR_RETURN(const auto connection, database->Connect());
  RETURN_IF_ERROR(connection->InTransaction(
      [&] { return PostgresDatabase::SetStage(*connection, Stage::kServed); }));
  Lease& lease = database->lease();
  LOG(INFO) << "Leading, in epoch " << lease.epoch();
  return Storage{std::move(database), &lease};
}

absl::StatusOr<std::string> MoveDatabase(const StateLayout& layout,
                                         const Settings& settings) {
  if (settings.move_to != kSqlite) {
    RETURN_IF_ERROR(MoveToPostgres(layout, settings));
    return absl::StrCat(
        "The cluster is in PostgreSQL. Add `database: URL` to the scheduler's "
        "settings, and start it. The old file is kept as ",
        layout.Database().native(), ".moved.\n");
  }
  if (settings.database.empty())
    return absl::InvalidArgumentError(
        "--move-to sqlite: name the database to move with --database");
  RETURN_IF_ERROR(MoveToSqlite(layout, settings));
  return absl::StrCat("The cluster is in ", layout.Database().native(),
                      ". Take `database` out of the scheduler's settings, and "
                      "start it.\n");
}

}  // namespace muster::scheduler
