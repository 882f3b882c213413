#include <fcntl.h>

#include <algorithm>

#include "cli/render/replay_text.h"
#include "cli/verbs/verbs.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"
#include "scheduler/policy/default_policy.h"
#include "scheduler/policy/fifo_policy.h"
#include "scheduler/replay/history.h"
#include "scheduler/replay/trace.h"

namespace muster::cli {
namespace {

constexpr int kLeftOutNamed = 5;

struct Simulation {
  Path trace;
  Path cluster;
  bool no_borrowing = false;
  bool elastic = false;
  bool history = false;
  std::optional<absl::Duration> since;
  int add_nodes = 0;
  std::string like;
  std::optional<absl::Duration> boot;
  std::optional<absl::Duration> idle;
  std::string policy = "default";
  bool no_preemption = false;
  Path runs_out;
  bool json = false;
};

CommandLine DescribeSimulate(Simulation& wanted) {
  return {.usages = {"--trace FILE --cluster FILE [OPTIONS]",
                     "--history [--add-nodes N] [OPTIONS]"},
          .summary =
              "Replays jobs through the scheduler's own core and policy, in "
              "simulated time, and prints their completion times and waits. "
              "The policy never sees how long a job will run. A trace needs no "
              "cluster, and --history changes nothing on one.",
          .options =
              {{"trace", "FILE",
                "CSV with the columns job, submit_s, duration_s, gpus, user "
                "and queue.",
                Into(wanted.trace)},
               {"cluster", "FILE",
                "CSV with the columns queue, nodes and gpus_per_node.",
                Into(wanted.cluster)},
               {"no-borrowing", "",
                "Keep each queue of the trace on its own nodes. Default: one "
                "pool, where each is guaranteed its own GPUs.",
                Into(wanted.no_borrowing)},
               {"elastic", "",
                "Let each job of the trace run on half its GPUs, all of them "
                "or twice as many, at 0.55, 1 and 1.8 times its speed.",
                Into(wanted.elastic)},
               {"history", "",
                "Replay the cluster's ended jobs, on today's nodes and queues.",
                Into(wanted.history)},
               {"since", "DURATION",
                "With --history: only the jobs of this last while.",
                ParsedInto(wanted.since, ParseDuration)},
               {"add-nodes", "N", "With --history: compare with N more nodes.",
                Into(wanted.add_nodes, 0, kMaxNodes)},
               {"like", "NODE",
                "What those are copies of. Default: the largest node.",
                Into(wanted.like)},
               {"boot", "DURATION",
                "Compare with the same nodes in pools, where each takes this "
                "long to start.",
                ParsedInto(wanted.boot, ParseDuration)},
               {"idle", "DURATION",
                "With --boot: the pools' idle time. Default: 2m.",
                ParsedInto(wanted.idle, ParseDuration)},
               {"policy", "NAME",
                "`default`, which the scheduler runs, or `fifo`: strict order "
                "of arrival in each queue.",
                Into(wanted.policy)},
               {"no-preemption", "",
                "No job is preemptible, so none borrows. Default: every job of "
                "a trace is.",
                Into(wanted.no_preemption)},
               {"runs-out", "FILE",
                "Write a CSV row for each stay of a job on a node.",
                Into(wanted.runs_out)},
               JsonOption(wanted.json)},
          .examples = {"muster simulate --trace jobs.csv --cluster cluster.csv "
                       "--policy fifo",
                       "muster simulate --history --since 30d --add-nodes 2"}};
}

absl::Status CheckSimulation(const Simulation& wanted) {
  const auto is_runs_out = [&](const Path& input) {
    return !input.empty() && !wanted.runs_out.empty() &&
           Absolute(input) == Absolute(wanted.runs_out);
  };
  const char* problem = nullptr;
  if (wanted.policy != "default" && wanted.policy != "fifo") {
    problem = "--policy is `default` or `fifo`";
  } else if (wanted.history &&
             (!wanted.trace.empty() || !wanted.cluster.empty() ||
              wanted.no_borrowing || wanted.elastic)) {
    problem =
        "--history takes the jobs, nodes and queues from the cluster; leave "
        "out --trace, --cluster, --no-borrowing and --elastic";
  } else if (wanted.elastic && wanted.policy == "fifo") {
    problem = "--policy fifo resizes no job; leave out --elastic";
  } else if (!wanted.history &&
             (wanted.trace.empty() || wanted.cluster.empty())) {
    problem =
        "give both --trace and --cluster, or --history; see `muster simulate "
        "--help`";
  } else if (!wanted.history && (wanted.since || wanted.add_nodes > 0)) {
    problem =
        "--since and --add-nodes go with --history; for a trace, edit its "
        "files";
  } else if (!wanted.like.empty() && wanted.add_nodes == 0) {
    problem = "--like goes with --add-nodes";
  } else if (wanted.boot ? wanted.policy == "fifo" || wanted.add_nodes > 0
                         : wanted.idle.has_value()) {
    problem =
        "--idle goes with --boot, and that with neither --add-nodes nor "
        "--policy fifo";
  } else if (is_runs_out(wanted.trace) || is_runs_out(wanted.cluster)) {
    problem = "--runs-out would overwrite an input; name another file";
  }
  return problem == nullptr ? absl::OkStatus()
                            : absl::InvalidArgumentError(problem);
}

absl::StatusOr<scheduler::Workload> FetchHistory(
    const Invocation& invocation, std::optional<absl::Duration> since) {
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes,
                   client.ListPossibleNodes());
  ASSIGN_OR_RETURN(const std::vector<v1::Queue> queues, client.ListQueues());
  ASSIGN_OR_RETURN(const std::vector<v1::User> users, client.ListUsers());
  ASSIGN_OR_RETURN(std::vector<v1::Job> jobs, client.ListJobs({}, /*limit=*/0));
  const absl::Time start =
      absl::Now() - since.value_or(absl::InfiniteDuration());
  std::erase_if(jobs, [&](const v1::Job& job) {
    return FromMessage(job.submit_time()) < start;
  });
  std::ranges::reverse(jobs);
  scheduler::Workload workload =
      scheduler::ReadHistory(nodes, queues, users, jobs);
  if (nodes.empty())
    return absl::FailedPreconditionError(
        "the cluster has no nodes to replay its jobs on; start an agent");
  if (workload.jobs.empty())
    return absl::FailedPreconditionError(absl::StrCat(
        "no job has run and ended", since ? " in that time" : " yet",
        ", so there is nothing to replay"));
  return workload;
}

void NameThoseLeftOut(const scheduler::Workload& workload,
                      const scheduler::Replay& replay) {
  int64_t count = 0;
  for (size_t place = 0; place < replay.replayed_jobs.size(); ++place) {
    const std::string& obstacle = replay.replayed_jobs[place].obstacle;
    if (!obstacle.empty() && ++count <= kLeftOutNamed)
      Note(absl::StrCat("Job ", workload.jobs[place].name,
                        " is left out, since it can never start: ", obstacle,
                        "."));
  }
  if (count > kLeftOutNamed)
    Note(absl::StrCat("So are ", count - kLeftOutNamed, " more."));
}

}  // namespace

absl::StatusOr<int> SimulateVerb(Invocation& invocation) {
  Simulation wanted;
  ASSIGN_OR_RETURN(const Arguments arguments,
                   invocation.Parse(DescribeSimulate(wanted)));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));
  RETURN_IF_ERROR(CheckSimulation(wanted));
  ASSIGN_OR_RETURN(
      scheduler::Workload workload,
      wanted.history ? FetchHistory(invocation, wanted.since)
                     : scheduler::ReadTrace(wanted.trace, wanted.cluster,
                                            {.borrowing = !wanted.no_borrowing,
                                             .elastic = wanted.elastic}));
  for (scheduler::RecordedJob& job : workload.jobs)
    job.spec.preemptible &= !wanted.no_preemption;

  std::vector<scheduler::Summary> summaries;
  const auto run = [&] {
    scheduler::Replay replay =
        wanted.policy == "fifo"
            ? RunReplay(workload, std::make_unique<scheduler::FifoPolicy>())
            : RunReplay(workload, std::make_unique<scheduler::DefaultPolicy>());
    summaries.push_back(Summarise(workload, replay));
    return replay;
  };
  if (wanted.add_nodes > 0) {
    run();
    RETURN_IF_ERROR(
        scheduler::AddNodes(wanted.add_nodes, wanted.like, workload));
  }
  if (wanted.boot) {
    run();
    workload.autoscaling = {
        *wanted.boot, wanted.idle.value_or(scheduler::PoolSettings().idle)};
  }
  const scheduler::Replay replay = run();
  NameThoseLeftOut(workload, replay);
  if (!wanted.runs_out.empty()) {
    ASSIGN_OR_RETURN(const UniqueFd file,
                     Open(wanted.runs_out, O_WRONLY | O_CREAT | O_TRUNC, 0666));
    RETURN_IF_ERROR(WriteAll(file.get(), RenderIntervalsAsCsv(workload, replay),
                             wanted.runs_out));
  }
  return Finish(wanted.json ? RenderSummariesAsJson(summaries)
                            : RenderSummaries(summaries,
                                              wanted.boot ? "In pools"
                                                          : "With more nodes"));
}

}  // namespace muster::cli
