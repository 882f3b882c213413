#include "scheduler/diagnosis/stack_groups.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"

namespace muster::scheduler {
namespace {

using Process = StackCapture::Process;
using Thread = StackCapture::Thread;

constexpr size_t kMostGroupsInSummary = 4;

struct RankGroup {
  CodePlace place;
  const Thread* thread = nullptr;  // Null for ranks that have exited.
  std::vector<int> ranks;
};

std::vector<const Process*> ProcessesOf(const JobStacks& stacks) {
  std::vector<const Process*> processes;
  for (const StackCapture& capture : stacks.captures) {
    for (const Process& process : capture.processes())
      processes.push_back(&process);
  }
  std::ranges::stable_sort(processes, {}, &Process::rank);
  return processes;
}

// A rank that waits for a batch is where the worker that makes it is.
const Thread& ThreadThatCounts(const Process& main,
                               std::span<const Process* const> processes) {
  if (main.threads().empty()) return Thread::default_instance();
  if (CodePlace::Of(main.threads(0)).activity !=
      CodePlace::Activity::kWaitsForLoader)
    return main.threads(0);
  for (const Process* worker :
       std::ranges::equal_range(processes, main.rank(), {}, &Process::rank)) {
    if (!worker->threads().empty() && IsFetchingBatch(worker->threads(0)))
      return worker->threads(0);
  }
  return main.threads(0);
}

// The odd ones come first.
std::vector<RankGroup> GroupRanks(const JobStacks& stacks) {
  const std::vector<const Process*> processes = ProcessesOf(stacks);
  std::map<std::pair<CodePlace, bool>, RankGroup> by_place;
  for (const Process* process : processes) {
    if (!process->is_main()) continue;
    const Thread& thread = ThreadThatCounts(*process, processes);
    CodePlace place = CodePlace::Of(thread);
    const bool is_stopped = thread.state() == "T";
    // It would go on with the collective, if it could.
    if (is_stopped) place.activity = CodePlace::Activity::kWorks;
    by_place.try_emplace({place, is_stopped}, place, &thread)
        .first->second.ranks.push_back(process->rank());
  }
  std::vector<RankGroup> groups;
  groups.reserve(by_place.size() + 1);
  for (auto& [place, group] : by_place) groups.push_back(std::move(group));
  if (!stacks.exited_ranks.empty())
    groups.push_back({.ranks = stacks.exited_ranks});
  std::ranges::sort(groups, {}, [](const RankGroup& group) {
    return std::tuple(group.place.Waits(), group.ranks.size(),
                      group.ranks.front());
  });
  return groups;
}

// `usual` is the group that it is told apart from.
std::string TitleOf(const RankGroup& group, const RankGroup& usual) {
  const bool is_one = group.ranks.size() == 1;
  const std::string who = NameRanks(group.ranks);
  if (group.thread == nullptr)
    return absl::StrCat(who, is_one ? " has" : " have", " exited");
  const char* verb = is_one ? " is " : " are ";
  if (group.place.Waits()) verb = is_one ? " waits " : " wait ";
  std::string title = absl::StrCat(
      who, verb, group.thread->state() == "T" ? "stopped by a signal " : "",
      group.place.Text());
  const auto caller =
      std::ranges::mismatch(group.place.lines, usual.place.lines).in1;
  if (group.place.Text() == usual.place.Text() &&
      caller != group.place.lines.end())
    absl::StrAppend(&title, ", called from ", *caller);
  return title;
}

void AddOtherThreads(const JobStacks& stacks, v1::GetStacksResponse& response) {
  std::map<std::pair<std::string, CodePlace>, RankGroup> by_place;
  std::map<std::string, std::set<int>> ranks_by_problem;
  for (const Process* process : ProcessesOf(stacks)) {
    if (process->is_main() && !process->problem().empty())
      ranks_by_problem[process->problem()].insert(process->rank());
    for (int i = process->is_main() ? 1 : 0; i < process->threads_size(); ++i) {
      const CodePlace place = CodePlace::Of(process->threads(i));
      by_place
          .try_emplace(
              {i == 0 ? "the process " + process->name() : "a thread", place},
              place, &process->threads(i))
          .first->second.ranks.push_back(process->rank());
    }
  }
  for (auto& [key, group] : by_place) {
    group.ranks.erase(std::ranges::unique(group.ranks).begin(),
                      group.ranks.end());
    v1::StackGroup& out = *response.add_others();
    out.mutable_ranks()->Assign(group.ranks.begin(), group.ranks.end());
    out.set_title(absl::StrCat(key.first, " of ", NameRanks(group.ranks),
                               " is ", group.place.Text()));
    *out.mutable_frames() = group.thread->frames();
  }
  for (const auto& [problem, ranks] : ranks_by_problem)
    response.add_notes(absl::StrCat("The stack of ",
                                    NameRanks({ranks.begin(), ranks.end()}),
                                    " is missing or native: ", problem, "."));
}

}  // namespace

v1::GetStacksResponse GroupStacks(const JobStacks& stacks) {
  v1::GetStacksResponse response;
  const std::vector<RankGroup> groups = GroupRanks(stacks);
  if (groups.empty()) return response;
  std::vector<std::string> titles;
  for (const RankGroup& group : groups) {
    v1::StackGroup& out = *response.add_groups();
    out.mutable_ranks()->Assign(group.ranks.begin(), group.ranks.end());
    out.set_title(titles.emplace_back(TitleOf(
        group, &group == &groups.back() ? groups.front() : groups.back())));
    if (group.thread != nullptr) *out.mutable_frames() = group.thread->frames();
  }
  if (titles.size() > kMostGroupsInSummary) {
    titles.erase(titles.begin() + kMostGroupsInSummary - 1, titles.end() - 1);
    titles.emplace_back("others are elsewhere");
  }
  response.set_summary(absl::StrJoin(titles, "; "));
  const RankGroup& first = groups.front();
  if (first.place.Waits() != groups.back().place.Waits() ||
      first.ranks.size() < groups.back().ranks.size())
    response.set_odd_rank(first.ranks.front());
  if (!stacks.silent_nodes.empty())
    response.add_notes(absl::StrCat("No stacks came from ",
                                    ListSome(stacks.silent_nodes, 8), "."));
  AddOtherThreads(stacks, response);
  return response;
}

bool AllRanksWait(const JobStacks& stacks) {
  return std::ranges::all_of(GroupRanks(stacks), [](const RankGroup& group) {
    return group.place.Waits();
  });
}

bool AnyRankWaits(const JobStacks& stacks) {
  return std::ranges::any_of(GroupRanks(stacks), [](const RankGroup& group) {
    return group.place.Waits();
  });
}

}  // namespace muster::scheduler
