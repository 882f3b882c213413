#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/render/console.h"
#include "cli/slurm/batch_job.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/shape.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {

absl::StatusOr<int> Sbatch(Words words) {
  ASSIGN_OR_RETURN(const Script script, ReadSbatchLine(std::move(words)));
  const Flags& flags = script.flags;
  if (WantsHelp(flags))
    return AnswerHelp(flags, "sbatch [OPTIONS] SCRIPT [ARGUMENTS...]",
                      SbatchOptions());
  ASSIGN_OR_RETURN(const cli::Client client, ConnectToCluster());
  ASSIGN_OR_RETURN(BatchJob batch_job, MakeBatchJob(script, client));
  if (flags.Has("test-only")) {
    RETURN_IF_ERROR(cli::Complete(batch_job.request));
    ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes,
                     client.ListPossibleNodes());
    ASSIGN_OR_RETURN(const Shape shape, ShapeOf(flags, nodes));
    if (!FitsOn(shape, nodes))
      return Refusal(
          "too few nodes have the CPUs, memory and GPUs that it asks for; "
          "`sinfo -N -l` shows what they have");
    cli::Note("sbatch: the options are good, and nothing was submitted");
    return EXIT_SUCCESS;
  }
  const absl::StatusOr<v1::Job> job =
      SubmitBatchJob(client, std::move(batch_job));
  RETURN_IF_ERROR(At("Batch job submission failed", job.status()));
  if (!flags.Has("quiet"))
    RETURN_IF_ERROR(cli::Print(absl::StrCat(
        flags.Has("parsable") ? "" : "Submitted batch job ", job->id(), "\n")));
  if (!flags.Has("wait")) return EXIT_SUCCESS;
  ASSIGN_OR_RETURN(const v1::Job ended, client.AwaitEnd(job->id()));
  if (ended.state() == v1::JOB_STATE_SUCCEEDED) return EXIT_SUCCESS;
  const bool exited = ended.reason_code() == v1::REASON_EXITED ||
                      ended.reason_code() == v1::REASON_ELEMENTS_FAILED;
  return exited ? ended.exit_code() : EXIT_FAILURE;
}

}  // namespace muster::slurm
