#include "agent/supervisor/process_tree.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

// The same on every architecture, and missing from older headers.
constexpr int kPidfdSendSignal = 424;

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  std::string start_time;  // Tells it from a later one with its pid.
  int64_t cpu_ticks = 0;
  bool named_starter = false;
  bool is_blocked = false;  // In the kernel, where no signal reaches it.
};

std::optional<Process> InspectProcess(pid_t pid) {
  const absl::StatusOr<std::string> stat =
      ReadFile(absl::StrCat("/proc/", pid, "/stat"), 4 * kKiB);
  if (!stat.ok()) return std::nullopt;
  // The name, in brackets, may hold anything. From the state on, fields are
  // plain.
  const std::vector<std::string_view> fields =
      absl::StrSplit(std::string_view(*stat).substr(stat->rfind(')') + 1), ' ',
                     absl::SkipEmpty());
  Process process = {.pid = pid};
  if (fields.size() < 20 || !absl::SimpleAtoi(fields[1], &process.parent))
    return std::nullopt;
  if (fields[0] == "Z" && fields[17] == "1")
    return std::nullopt;  // Dead, with no thread left.
  process.start_time = fields[19];
  process.is_blocked = fields[0] == "D";
  process.named_starter = absl::StrContains(*stat, " (starter");
  for (const std::string_view field : std::span(fields).subspan(11, 4)) {
    if (int64_t ticks = 0; absl::SimpleAtoi(field, &ticks))
      process.cpu_ticks += ticks;
  }
  return process;
}

// The processes that `is_root` picks, and all below them.
template <typename Predicate>
std::vector<Process> FindTrees(Predicate is_root) {
  std::vector<Process> found;
  std::multimap<pid_t, Process> others_by_parent;
  for (const std::string& name : NamesIn("/proc")) {
    pid_t pid = 0;
    const std::optional<Process> process =
        absl::SimpleAtoi(name, &pid) ? InspectProcess(pid) : std::nullopt;
    if (!process) continue;
    if (is_root(*process)) {
      found.push_back(*process);
    } else {
      others_by_parent.emplace(process->parent, *process);
    }
  }
  for (size_t i = 0; i < found.size(); ++i) {
    while (const auto child = others_by_parent.extract(found[i].pid))
      found.push_back(child.mapped());
  }
  return found;
}

std::vector<Process> FindDescendants(pid_t except = 0) {
  return FindTrees([self = getpid(), except](const Process& process) {
    return process.parent == self && process.pid != except;
  });
}

// As PyTorch's launchers, Open MPI, MPICH and Slurm give it.
std::optional<int> RankInEnvironment(pid_t pid) {
  // In a Slurm script, MPI's daemons are tasks of srun, but no ranks.
  if (const std::string name =
          ReadFile(absl::StrCat("/proc/", pid, "/comm"), kKiB).value_or("");
      name == "prted\n" || name == "orted\n" || name == "hydra_pmi_proxy\n")
    return std::nullopt;
  const std::string environment =
      '\0' +
      ReadFile(absl::StrCat("/proc/", pid, "/environ"), 16 * kMiB).value_or("");
  for (const char* name :
       {"RANK=", "OMPI_COMM_WORLD_RANK=", "PMI_RANK=", "SLURM_PROCID="}) {
    const std::string key = std::string(1, '\0') + name;
    const size_t place = environment.find(key);
    if (int rank = 0;
        place != std::string::npos &&
        absl::SimpleAtoi(&environment[place + key.size()], &rank) && rank >= 0)
      return rank;
  }
  return std::nullopt;
}

// Apptainer and Singularity stay as the parent of a container's first process,
// and pass every signal on to it.
bool RelaysSignals(const Process& process) {
  return process.named_starter &&
         absl::StrContains(
             ReadFile(absl::StrCat("/proc/", process.pid, "/cmdline"), kMiB)
                 .value_or(""),
             " runtime parent");
}

// Returns whether the process was still there, and ours to signal.
bool Signal(const Process& process, int signal_number) {
  const UniqueFd handle = OpenProcess(process.pid);
  const std::optional<Process> current = InspectProcess(process.pid);
  if (!current || current->start_time != process.start_time) return false;
  if (handle.valid())
    return syscall(kPidfdSendSignal, handle.get(), signal_number, nullptr, 0) ==
           0;
  return kill(process.pid, signal_number) == 0;  // Kernels before 5.3.
}

}  // namespace

void SignalDescendants(int signal_number, pid_t except) {
  const std::vector<Process> processes = FindDescendants(except);
  for (const Process& process : processes) {
    // Its child would get the signal twice, perhaps while it saves its work.
    if (signal_number != SIGKILL && RelaysSignals(process) &&
        std::ranges::count(processes, process.pid, &Process::parent) > 0)
      continue;
    Signal(process, signal_number);
    if (signal_number != SIGKILL)
      Signal(process, SIGCONT);  // A stopped one would not see it.
  }
}

std::vector<pid_t> ListDescendants(pid_t except) {
  std::vector<pid_t> pids;
  for (const Process& process : FindDescendants(except))
    pids.push_back(process.pid);
  return pids;
}

std::vector<RankedProcess> RankFinder::List(std::map<pid_t, int> ranks,
                                            int first_rank) {
  const auto named_before = std::exchange(named_, {});
  std::vector<RankedProcess> processes;
  for (const Process& process : FindDescendants()) {
    const auto parent = ranks.find(process.parent);
    const int inherited = parent == ranks.end() ? first_rank : parent->second;
    int& rank = ranks.emplace(process.pid, inherited).first->second;
    if (rank < 0) continue;
    const std::pair key(process.pid, process.start_time);
    std::optional<int> named;
    if (const auto before = named_before.find(key);
        before != named_before.end()) {
      named = named_[key] = before->second;
    } else if (!process.is_blocked) {
      named = named_[key] = RankInEnvironment(process.pid);
    }
    rank = named.value_or(rank);
    processes.push_back({process.pid, rank, named.has_value()});
  }
  return processes;
}

pid_t ParentOf(pid_t pid) {
  return InspectProcess(pid).value_or(Process()).parent;
}

bool Catches(pid_t pid, int signal_number) {
  constexpr std::string_view kField = "\nSigCgt:";
  const std::string status =
      ReadFile(absl::StrCat("/proc/", pid, "/status"), 64 * kKiB).value_or("");
  const size_t field = status.find(kField);
  return field != std::string::npos &&
         (std::strtoull(&status[field + kField.size()], nullptr, 16) >>
              (signal_number - 1) &
          1) != 0;
}

double CpuSecondsOf(pid_t pid) {
  return static_cast<double>(
             InspectProcess(pid).value_or(Process()).cpu_ticks) /
         static_cast<double>(sysconf(_SC_CLK_TCK));
}

uint64_t NewMark() {
  std::random_device random;
  return std::uniform_int_distribution<uint64_t>(uint64_t{1} << 61,
                                                 uint64_t{1} << 62)(random);
}

void MarkDescendants(uint64_t mark) {
  const rlimit limit = {.rlim_cur = mark, .rlim_max = RLIM_INFINITY};
  setrlimit(RLIMIT_LOCKS, &limit);
}

void KillMarkedProcesses(std::string_view marker, uint64_t mark) {
  const std::string entry = absl::StrCat(std::string_view("\0", 1), marker,
                                         std::string_view("\0", 1));
  // A dying process loses its environment before it lets go of its GPU.
  std::set<std::pair<pid_t, std::string>> killed;
  const auto is_marked = [&](const Process& process) {
    if (killed.contains({process.pid, process.start_time})) return true;
    if (rlimit limit = {};
        mark != 0 && prlimit(process.pid, RLIMIT_LOCKS, nullptr, &limit) == 0 &&
        limit.rlim_cur == mark)
      return true;
    const absl::StatusOr<std::string> environment =
        ReadFile(absl::StrCat("/proc/", process.pid, "/environ"), 16 * kMiB);
    return environment.ok() && absl::StrContains('\0' + *environment, entry);
  };
  const auto deadline = std::chrono::steady_clock::now() + kKillTimeout;
  for (bool any = true; any && std::chrono::steady_clock::now() < deadline;
       absl::SleepFor(absl::Milliseconds(10))) {
    any = false;
    for (const Process& process : FindTrees(is_marked)) {
      if (!Signal(process, SIGKILL)) continue;
      killed.emplace(process.pid, process.start_time);
      any = true;
    }
  }
}

}  // namespace muster::agent
