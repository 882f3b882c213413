#include "cli/local/local_cluster.h"
#include "cli/verbs/verbs.h"
#include "common/base/text.h"

namespace muster::cli {

absl::StatusOr<int> DownVerb(Invocation& invocation) {
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.ParseLocal(
          {.usages = {""},
           .summary = "Stops the cluster that `muster up` started, cancels "
                      "its jobs, and deletes its pools' machines. The jobs' "
                      "history, logs and outputs are kept for "
                      "the next `muster up`.",
           .examples = {"muster down"}}));
  RETURN_IF_ERROR(invocation.AtMost(0, arguments));

  std::optional<size_t> cancelled;
  if (LocalCluster::Exists()) {
    ASSIGN_OR_RETURN(LocalCluster cluster, LocalCluster::Open());
    ASSIGN_OR_RETURN(cancelled, cluster.Down());
  }
  if (!cancelled) {
    Note("No local cluster is running.");
  } else {
    Note(*cancelled == 0
             ? "Muster is down."
             : absl::StrCat("Muster is down, after stopping ",
                            Count(static_cast<int64_t>(*cancelled), "job"),
                            "."));
  }
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
