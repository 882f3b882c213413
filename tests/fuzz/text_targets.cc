#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/exec/remote_command.h"
#include "cli/import/azure_compute.h"
#include "cli/import/cloud_file.h"
#include "cli/slurm/batch_job.h"
#include "cli/slurm/binding.h"
#include "cli/slurm/constraint.h"
#include "cli/slurm/job_flags.h"
#include "cli/slurm/job_ids.h"
#include "cli/slurm/listing.h"
#include "cli/slurm/values.h"
#include "cli/submit/conda_file.h"
#include "cli/submit/job_file.h"
#include "cli/submit/job_options.h"
#include "cli/submit/pipeline_file.h"
#include "common/base/address.h"
#include "common/base/array_shape.h"
#include "common/base/csv.h"
#include "common/base/env_file.h"
#include "common/base/file.h"
#include "common/base/labels.h"
#include "common/base/line_diff.h"
#include "common/base/params.h"
#include "common/base/secrets.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/ignore_rules.h"
#include "common/jobs/default_name.h"
#include "common/jobs/mount.h"
#include "common/jobs/notify_address.h"
#include "common/jobs/timetable.h"
#include "common/s3/s3.h"
#include "scheduler/replay/trace.h"
#include "tests/fuzz/targets.h"
#include "trainer/error.h"
#include "trainer/options.h"

namespace muster::fuzz {
namespace {

void ReadCommandLines(const std::vector<std::string>& words) {
  cli::JobRequest request;
  if (Parse({.options = cli::JobOptions(request)}, words).ok())
    cli::Complete(request).IgnoreError();
  try {
    std::ignore = trainer::ParseOptions(words);
  } catch (const trainer::InputError& refusal) {
    CHECK_NE(refusal.what()[0], '\0');
  }
}

}  // namespace

// What is read must read the same once it has been written again.
void FuzzValues(std::string_view input) {
  if (const absl::StatusOr<int64_t> size = ParseSize(input); size.ok())
    std::ignore = TypedSize(*size) + FormatSize(*size);
  if (const absl::StatusOr<absl::Duration> duration = ParseDuration(input);
      duration.ok())
    std::ignore = TypedDuration(*duration) + RoundedDuration(*duration);
  if (const absl::StatusOr<double> amount = ParseAmount(input); amount.ok())
    CHECK_EQ(ParseAmount(ExactNumber(*amount)).value(), *amount);
  if (std::map<std::string, std::string> variables;
      ParseEnvFile(input, variables).ok()) {
    SecretFinder finder;
    for (const auto& [name, value] : variables) finder.Add(value);
    std::string masked(input);
    finder.Mask(masked);
    CHECK_EQ(masked.size(), input.size());
  }
  std::ignore = ParseAddresses(input);
  if (const absl::StatusOr<Address> address = Address::Parse(input);
      address.ok())
    CHECK_EQ(Address::Parse(address->ToString()).value().host, address->host);
  if (const absl::StatusOr<S3Url> url = S3Url::Parse(input); url.ok())
    CHECK_EQ(S3Url::Parse(url->ToString()).value().path, url->path);
  if (const absl::StatusOr<ArrayShape> shape = ArrayShape::Parse(input);
      shape.ok()) {
    const int last = shape->size() - 1;
    CHECK_EQ(ArrayShape::Parse(shape->ToString()).value().IndexAt(last),
             shape->IndexAt(last));
  }
  CHECK(IsUtf8(Printable(input)));
  Labels labels;
  AddLabel(input, labels).IgnoreError();
  ParseInteger(input, INT64_MIN, INT64_MAX).IgnoreError();
  CheckWebhook(input).IgnoreError();
  CheckMailAddress(input).IgnoreError();
  std::ignore = WithoutSecretPath(input);
  std::ignore = DefaultName(WordsOf(input));
  std::ignore =
      DefaultName(std::vector<std::string>{"sh", "-c", std::string(input)});
  const auto [before, after] = Halves(input);
  CHECK_EQ(UnifiedDiff(before, after) == "", before == after);
  const absl::Time now = absl::FromUnixSeconds(1'800'000'000);
  if (const absl::StatusOr<Timetable> times = Timetable::Parse(input, "");
      times.ok())
    CHECK_GT(times->Next(now, now), now);
  std::ignore = FillParams(input, {{"lr", "{lr}"}}) + CsvCell(input);
  ReadCommandLines(WordsOf(input));
}

void FuzzSlurmValues(std::string_view input) {
  static constexpr std::array<slurm::Field, 2> kFields = {
      {{'i', "jobid", "JOBID"}, {'j', "name", "NAME", -8}}};
  if (const absl::StatusOr<absl::Duration> limit = slurm::ParseTimeLimit(input);
      limit.ok())
    std::ignore = slurm::ShortTime(*limit) + slurm::LongTime(*limit);
  if (const auto hosts = slurm::ExpandHosts(input); hosts.ok())
    std::ignore = slurm::CompressHosts(*hosts);
  slurm::ParseMoment(input, absl::FromUnixSeconds(2'000'000'000),
                     absl::UTCTimeZone())
      .IgnoreError();
  slurm::ParseMemory(input).IgnoreError();
  v1::JobSpec spec;
  spec.set_nodes(2);
  slurm::ApplyConstraint(input, {}, spec).IgnoreError();
  Mount::Parse(input).IgnoreError();
  std::ignore = agent::ReadSshLine(WordsOf(input), "me");
  std::ignore = agent::ReadPdshLine(WordsOf(input), "me");
  slurm::ParseSignal(input).IgnoreError();
  std::ignore = slurm::FillPattern(input, {{'j', "12"}, {'x', "name"}});
  std::ignore = slurm::SplitJobList(input);
  std::vector<slurm::Row> rows = {{{"jobid", "12"}, {"name", "a"}},
                                  {{"jobid", "7"}, {"name", "b"}}};
  slurm::SortRows(input, kFields, rows);
  for (const auto parse : {slurm::ColumnsOfFormat, slurm::ColumnsOfNames}) {
    if (const absl::StatusOr<slurm::Columns> columns = parse(input, kFields);
        columns.ok())
      std::ignore = slurm::RenderRow(*columns, rows.front());
  }
  if (const absl::StatusOr<slurm::Flags> flags =
          slurm::ReadSrunLine(WordsOf(input));
      flags.ok()) {
    slurm::IsCyclic(*flags).IgnoreError();
    slurm::GpuBindingOf(*flags).IgnoreError();
  }
}

void FuzzIgnoreRules(std::string_view input) {
  const auto [patterns, path] = Halves(input);
  IgnoreRules rules;
  rules.Add("", patterns);
  rules.Add("src", patterns);
  for (const bool is_directory : {false, true})
    std::ignore =
        rules.Ignores(path.empty() ? "src/a/b.py" : path, is_directory);
}

// Muster's own, pipelines, Azure ML's, Batch AI's, and conda files.
void FuzzJobFile(std::string_view input) {
  const auto [content, other] = Halves(input);
  const Path file = Saved("job.yaml", content);
  Saved("other.yaml", other);
  if (const auto text = cli::ReadDocumentText(file); text.ok()) {
    if (const auto root = cli::ParseDocument(file, *text); root.ok())
      std::ignore = cli::ReadAzureCompute(*root);
  }
  const cli::JobFlags flags;
  const Arguments arguments = {.operands = {file}};
  if (const absl::StatusOr<cli::CloudJobs> cloud =
          cli::ReadCloudFile(arguments, flags, /*dry_run=*/true);
      !cloud.ok() || !cloud->jobs.empty())
    return;
  if (const absl::StatusOr<cli::JobRequest> job = flags.Resolve(arguments);
      job.ok())
    std::ignore = cli::RenderJobFile(*job);
  if (const auto jobs = cli::ReadPipelineFile(file, flags); jobs.ok())
    std::ignore = cli::RenderPipelineFile(*jobs);
  v1::JobSpec spec;
  cli::ReadCondaFile(file, ".", spec).IgnoreError();
}

void FuzzSlurmScript(std::string_view input) {
  const Path file = Saved("job.sbatch", input);
  std::ignore = slurm::IsSlurmScript(file);
  const absl::StatusOr<slurm::Script> script = slurm::ReadSbatchLine({file});
  if (!script.ok()) return;
  slurm::ClusterContext around;
  v1::Node& node = around.nodes.emplace_back();
  node.set_name("node-1");
  node.set_cpus(8);
  node.add_gpus()->set_model("A100");
  around.queues.emplace_back().set_name("default");
  if (absl::StatusOr<slurm::BatchJob> job =
          slurm::MakeBatchJob(*script, around);
      job.ok())
    slurm::CompleteBatchJob(*job).IgnoreError();
}

void FuzzTrace(std::string_view input) {
  const auto [jobs, cluster] = Halves(input);
  scheduler::ReadTrace(Saved("jobs.csv", jobs), Saved("cluster.csv", cluster),
                       {.elastic = true})
      .IgnoreError();
}

}  // namespace muster::fuzz
