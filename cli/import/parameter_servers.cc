#include "cli/import/parameter_servers.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"

namespace muster::cli {
namespace {

constexpr char kFindPeers[] = R"sh(workers= servers= index=0
for address in ${MUSTER_ADDRESSES//,/ }; do
  for ((i = 0; i < LOCAL_WORLD_SIZE; i++)); do
    workers+=,${address%:*}:$((${address##*:} + i))
  done
done
address=${MUSTER_ADDRESSES%%,*}
for ((i = 0; i < server_count; i++)); do
  servers+=,${address%:*}:$((${address##*:} + LOCAL_WORLD_SIZE + i))
done
workers=${workers#,} servers=${servers#,}
export AZ_BATCHAI_WORKER_HOSTS=$workers AZ_BATCHAI_PS_HOSTS=$servers
cluster='"worker": ["'${workers//,/\",\"}'"]'
[ -z "$servers" ] || cluster+=', "ps": ["'${servers//,/\",\"}'"]'
become() {
  export AZ_BATCHAI_TASK_INDEX=$2
  export TF_CONFIG='{"cluster": {'$cluster'}, "task": {"type": "'$1'", "index": '$2'}, "environment": "cloud"}'
}
)sh";

// A worker listens on its port for as long as it trains.
constexpr char kAwaitWorkers[] =
    R"sh([ "$RANK" != 0 ] || for address in ${workers//,/ }; do
  while (: <"/dev/tcp/${address%:*}/${address##*:}") 2>/dev/null; do sleep 1; done
done)sh";

}  // namespace

absl::Status SpreadProcesses(const Field& count, v1::JobSpec& spec) {
  const int nodes = std::max(1, spec.nodes());
  ASSIGN_OR_RETURN(const int processes, count.Whole(1, kMaxGpus, nodes));
  if (processes < nodes) {
    spec.set_nodes(processes);
  } else if (processes % nodes != 0) {
    return count.Error(processes, " processes do not divide evenly among ",
                       nodes, " nodes; make it a multiple of ", nodes);
  }
  spec.set_procs_per_node(std::max(1, processes / nodes));
  return absl::OkStatus();
}

std::string WithParameterServers(int servers, std::string_view server_line,
                                 std::string_view worker_line,
                                 v1::JobSpec& spec) {
  spec.set_ports(spec.procs_per_node() + servers);
  std::string script = absl::StrCat("server_count=", servers, "\n", kFindPeers);
  if (servers == 0)
    return absl::StrCat(script, "become worker \"$RANK\"\n", worker_line);
  return absl::StrCat(
      script,
      "for ((; RANK == 0 && index < server_count; index++)); do (\n"
      "become ps $index\nexport CUDA_VISIBLE_DEVICES=\n",
      server_line, "\n) & done\nbecome worker \"$RANK\"\n(\n", worker_line,
      "\n) || exit\n", kAwaitWorkers);
}

}  // namespace muster::cli
