#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/node_rows.h"
#include "cli/slurm/values.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::slurm {
namespace {

constexpr char kSinfoFlags[] =
    "N,Node p,partition= n,nodes= t,states= h,noheader o,format= O,Format= "
    "l,long s,summarize R,list-reasons a,all e,exact S,sort= help V,version";

constexpr auto kSinfoFields =
    std::to_array<Field>({{'P', "partition", "PARTITION"},
                          {'R', "partitionname", "PARTITION"},
                          {'a', "available", "AVAIL"},
                          {'l', "time", "TIMELIMIT"},
                          {'D', "nodes", "NODES"},
                          {'t', "statecompact", "STATE"},
                          {'T', "statelong", "STATE"},
                          {'N', "nodelist", "NODELIST"},
                          {'n', "nodehost", "HOSTNAMES"},
                          {'o', "nodeaddr", "NODE_ADDR"},
                          {'c', "cpus", "CPUS"},
                          {'C', "cpusstate", "CPUS(A/I/O/T)"},
                          {'F', "nodeaiot", "NODES(A/I/O/T)"},
                          {'m', "memory", "MEMORY"},
                          {'e', "freemem", "FREE_MEM"},
                          {'G', "gres", "GRES"},
                          {'f', "features", "AVAIL_FEATURES"},
                          {'E', "reason", "REASON"},
                          {0, "gresused", "GRES_USED"},
                          {0, "allocmem", "ALLOCMEM"}});

// Nodes of one queue that would show alike.
struct NodeGroup {
  void Add(const v1::Node& node) {
    names.push_back(node.name());
    const bool open = node.state() == v1::NODE_STATE_READY;
    const int64_t used = std::llround(node.cpus() - node.free_cpus());
    ++nodes[!node.jobs().empty() ? 0 : open ? 1 : 2];
    ++nodes[3];
    cpus[0] += used;
    cpus[open ? 1 : 2] += std::llround(node.cpus()) - used;
    cpus[3] += std::llround(node.cpus());
  }

  Row Summed() const {
    Row whole = row;
    whole["nodelist"] = CompressHosts(names);
    whole.insert({{"nodes", absl::StrCat(names.size())},
                  {"nodeaiot", absl::StrJoin(nodes, "/")},
                  {"cpusstate", absl::StrJoin(cpus, "/")}});
    return whole;
  }

  Row row;
  std::vector<std::string> names;
  // Allocated, idle, other, and all.
  std::array<int64_t, 4> nodes = {};
  std::array<int64_t, 4> cpus = {};
};

absl::StatusOr<Columns> SinfoColumns(const Flags& flags) {
  if (flags.Has("Format"))
    return ColumnsOfNames(flags.Get("Format"), kSinfoFields);
  const char* format = "%9P %.5a %.10l %.6D %.6t %N";
  if (flags.Has("long")) format = "%9P %.5a %.10l %.6D %.11T %N";
  if (flags.Has("summarize")) format = "%9P %.5a %.10l %.16F %N";
  if (flags.Has("Node"))
    format = flags.Has("long") ? "%16N %.6D %.9P %.11T %.4c %.8m %.8G %E"
                               : "%16N %.6D %.9P %6t";
  if (flags.Has("list-reasons")) format = "%40E %N";
  return ColumnsOfFormat(flags.Get("format", format), kSinfoFields);
}

bool IsWanted(const Flags& flags, const std::vector<std::string>& names,
              Row& row) {
  const auto allows = [](const std::vector<std::string>& wanted,
                         const auto&... values) {
    return wanted.empty() || ((std::ranges::count(wanted, values) > 0) || ...);
  };
  const std::vector<std::string> states = absl::StrSplit(
      absl::AsciiStrToLower(flags.Get("states")), ',', absl::SkipEmpty());
  return allows(names, row["nodelist"]) &&
         allows(flags.List("partition"), row["partitionname"]) &&
         allows(states, row["statelong"], row["statecompact"],
                row["statelong"].substr(0, 4)) &&
         (!flags.Has("list-reasons") || row["reason"] != "none");
}

}  // namespace

absl::StatusOr<int> Sinfo(Words words) {
  ASSIGN_OR_RETURN(const Flags flags, ReadFlags(kSinfoFlags, std::move(words),
                                                Operands::kAnywhere));
  if (WantsHelp(flags))
    return AnswerHelp(flags, "sinfo [OPTIONS]",
                      "--" + absl::StrJoin(NamesInTable(kSinfoFlags), " --"));
  ASSIGN_OR_RETURN(const Columns columns, SinfoColumns(flags));
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   ExpandHosts(flags.Get("nodes")));
  ASSIGN_OR_RETURN(const cli::Client client, ConnectToCluster());
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes, client.ListNodes());
  ASSIGN_OR_RETURN(const std::vector<v1::Queue> queues, client.ListQueues());
  std::vector<NodeGroup> groups;
  std::map<std::string, size_t> group_of_look;
  for (const v1::Queue& queue : queues) {
    for (const v1::Node& node : nodes) {
      Row row = RowOfNode(node);
      row.insert({{"partition",
                   queue.name() + (queue.name() == kDefaultQueue ? "*" : "")},
                  {"partitionname", queue.name()},
                  {"available", "up"},
                  {"time", queue.has_max_time_limit()
                               ? ShortTime(FromMessage(queue.max_time_limit()))
                               : "infinite"}});
      if (!HasAll({node.labels().begin(), node.labels().end()},
                  {queue.node_labels().begin(), queue.node_labels().end()}) ||
          !IsWanted(flags, names, row))
        continue;
      if (!flags.Has("Node")) row.erase("nodelist");
      const auto [place, is_new] = group_of_look.emplace(
          RenderRow(columns, row) +
              (flags.Has("Node") ? queue.name() + "/" + node.name() : ""),
          groups.size());
      if (is_new) groups.push_back({row});
      if (std::ranges::count(groups[place->second].names, node.name()) == 0)
        groups[place->second].Add(node);
    }
  }
  std::vector<Row> rows(groups.size());
  std::ranges::transform(groups, rows.begin(), &NodeGroup::Summed);
  SortRows(flags.Get("sort", flags.Has("Node") ? "N" : ""), kSinfoFields, rows);
  std::string text =
      flags.Has("noheader") ? "" : RenderRow(columns, HeadingsOf(kSinfoFields));
  for (const Row& row : rows) text += RenderRow(columns, row);
  return Answer(text);
}

}  // namespace muster::slurm
