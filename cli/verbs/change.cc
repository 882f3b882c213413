#include <algorithm>
#include <set>

#include "absl/strings/str_replace.h"
#include "cli/render/job_text.h"
#include "cli/slurm/batch_job.h"
#include "cli/submit/job_request.h"
#include "cli/verbs/verbs.h"
#include "common/jobs/option_table.h"
#include "google/protobuf/util/message_differencer.h"

namespace muster::cli {
namespace {

google::protobuf::FieldMask FieldsThatDiffer(const v1::JobSpec& a,
                                             const v1::JobSpec& b) {
  google::protobuf::FieldMask mask;
  const google::protobuf::Descriptor& type = *v1::JobSpec::descriptor();
  for (int place = 0; place < type.field_count(); ++place) {
    const google::protobuf::FieldDescriptor* field = type.field(place);
    if (!google::protobuf::util::MessageDifferencer().CompareWithFields(
            a, b, {field}, {field}))
      mask.add_paths(field->name());
  }
  return mask;
}

}  // namespace

absl::StatusOr<int> ChangeVerb(Invocation& invocation) {
  JobFlags flags;
  std::vector<std::string> fixed = {
      "after-failure", "after-any", "after-start", "after-each",
      "secret-file",   "in-place",  "code",        "conda"};
  for (const OptionField& option : OptionFields()) {
    if (!option.about->changeable())
      fixed.push_back(absl::StrReplaceAll(option.name, {{"_", "-"}}));
  }
  std::vector<Option> options = flags.Overrides(/*except=*/fixed);
  std::set<std::string, std::less<>> untagged;
  options.insert(std::ranges::find(options, "tag", &Option::name) + 1,
                 {"untag", "TAG", "Take this tag off; repeat it for more.",
                  [&](std::string_view tag) {
                    untagged.emplace(tag);
                    return absl::OkStatus();
                  }});
  ASSIGN_OR_RETURN(
      const Arguments arguments,
      invocation.Parse(
          {.usages = {"ID OPTIONS"},
           .summary = "Changes what a queued job asks for. It keeps its id and "
                      "its place in line. An array can be changed until an "
                      "element has started. A job that runs can be given "
                      "another --time-limit, and any job a --name, --tag, "
                      "--note or --pin.",
           .options = std::move(options),
           .examples = {"muster change 12 --time-limit 30m",
                        "muster change 12 --queue vision --preemptible",
                        "muster change last --tag baseline --pin"}}));
  ASSIGN_OR_RETURN(const int64_t id, invocation.JobId(arguments));
  if (flags.empty() && untagged.empty())
    return absl::InvalidArgumentError(
        "say what to change; `muster change --help` lists the options");
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  ASSIGN_OR_RETURN(const v1::Job old, client.GetJob(id));
  if (slurm::IsBatchJob(old.spec()))
    RETURN_IF_ERROR(slurm::CheckFlagsSuitScript(flags));
  const v1::JobSpec before = SpecAsSubmitted(old);
  JobRequest wanted = {.spec = before};
  flags.ApplyTo(wanted);
  auto& tags = *wanted.spec.mutable_tags();
  tags.erase(std::remove_if(tags.begin(), tags.end(),
                            [&](const std::string& tag) {
                              return untagged.contains(tag);
                            }),
             tags.end());
  v1::UpdateJobRequest request;
  request.set_id(id);
  *request.mutable_spec() = wanted.spec;
  *request.mutable_update_mask() = FieldsThatDiffer(before, wanted.spec);
  if (request.update_mask().paths().empty()) {
    Note(absl::StrCat("Job ", id, " asks for that already."));
    return EXIT_SUCCESS;
  }
  ASSIGN_OR_RETURN(const v1::Job job, client.Update(request));
  Note(absl::StrCat("Job ", id, " is changed, and is ", StateName(job.state()),
                    job.reason().empty() ? "" : ": ", job.reason(), "."));
  return EXIT_SUCCESS;
}

}  // namespace muster::cli
