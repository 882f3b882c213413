#include <optional>

#include "cli/interactive/forwarder.h"
#include "cli/render/job_text.h"
#include "cli/submit/follow.h"
#include "cli/verbs/verbs.h"
#include "common/base/job_bounds.h"
#include "common/base/units.h"

namespace muster::cli {

absl::StatusOr<int> ForwardVerb(Invocation& invocation) {
  int node_rank = 0;
  std::optional<int> local_port;
  ASSIGN_OR_RETURN(
      Arguments arguments,
      invocation.Parse(
          {.usages = {"ID PORT [OPTIONS]"},
           .summary = "Prints an address on this machine that reaches a port "
                      "of a job, such as Jupyter's or TensorBoard's, and "
                      "serves it until Ctrl-C or the job's end.",
           .options = {{"local-port", "P",
                        "Default: the same as PORT if that is safe, or else a "
                        "free one.",
                        Into(local_port, 0, 65535)},
                       {"node-rank", "N",
                        "On which of the job's nodes. Default: 0.",
                        Into(node_rank, 0, kMaxNodes)}},
           .examples = {"muster forward 12 8888",
                        "muster forward 12 6006 --local-port 16006"}}));
  RETURN_IF_ERROR(invocation.AtMost(2, arguments));
  ASSIGN_OR_RETURN(const int64_t id, invocation.TakeJobId(arguments));
  if (arguments.operands.empty())
    return absl::InvalidArgumentError(
        absl::StrCat("say which port, as in `muster forward ", id, " 8888`"));
  const absl::StatusOr<int64_t> port =
      ParseInteger(arguments.operands[0], 1, 65535);
  RETURN_IF_ERROR(At("the port", port.status()));
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(v1::Job job, RequireRunning(client, id));
  v1::TunnelTarget target;
  target.set_job(id);
  target.set_node_rank(node_rank);
  target.set_port(static_cast<int>(*port));
  ASSIGN_OR_RETURN(Forwarder forwarder,
                   Forwarder::Listen(client, job, target, local_port));
  Note(absl::StrCat("http://127.0.0.1:", forwarder.port(), " leads to port ",
                    *port, " of job ", id, ", until Ctrl-C."));
  RETURN_IF_ERROR(Print(absl::StrCat("127.0.0.1:", forwarder.port(), "\n")));
  ASSIGN_OR_RETURN(job, std::move(forwarder).ServeUntilEnd(client, target));
  Note(DescribeEnding(job));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
