// An Azure ML command or sweep job: its code, environment and resources.

#include <climits>
#include <string>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/import/azure_step.h"
#include "cli/import/parameter_servers.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rpc/time_messages.h"
#include "yaml-cpp/yaml.h"

namespace muster::cli {
namespace {

bool IsCloudReference(const Field& field) {
  return field.Text().starts_with("azureml:") ||
         absl::StrContains(field.Text(), "://");
}

void EmitField(const Field& field, YAML::Emitter& out) {
  if (field.kind == Field::Kind::kMap) {
    out << YAML::BeginMap;
    for (const Field& item : field.items) {
      out << item.key;
      EmitField(item, out);
    }
    out << YAML::EndMap;
  } else if (field.kind == Field::Kind::kList) {
    out << YAML::BeginSeq;
    for (const Field& item : field.items) EmitField(item, out);
    out << YAML::EndSeq;
  } else {
    out << field.Text();
  }
}

void ReadAzureCode(const AzureStep& step, Import& context, JobRequest& job) {
  const Field& outer = step["code"];
  const Field& code = outer.is_text() ? outer : outer["local_path"];
  code.MarkRead();
  job.code = step.component->Locate(".");
  job.ignore_file = ".amlignore";
  if (!context.given.code.empty()) job.code = Absolute(context.given.code);
  if (!code.present() || !context.given.code.empty() || context.given.in_place)
    return;
  if (IsCloudReference(code)) {
    context.Lack(code, absl::StrCat(code.Text(),
                                    " is in the cloud; fetch it, and name the "
                                    "folder with --code DIR"));
    return;
  }
  job.code = code.Locate(code.Text());
  if (!Exists(job.code)) {
    context.Lack(code, absl::StrCat("there is no folder ", job.code.native(),
                                    "; name the code with --code DIR"));
  } else if (!IsDirectory(job.code)) {
    job.code = job.code.parent_path();
  }
}

absl::Status ReadAzureEnvironment(const Field& named, Import& context,
                                  JobRequest& job) {
  const bool has_image = !context.given.spec.image().empty();
  const bool has_conda = !context.given.conda.empty();
  if (IsCloudReference(named)) {
    if (!has_image && !has_conda)
      context.Remark(named,
                     absl::StrCat("the environment ", named.Text(),
                                  " exists only in Azure, so the job uses the "
                                  "programs on your PATH; name another with "
                                  "--image REF or --conda FILE"));
    return absl::OkStatus();
  }
  const Field* loaded = &named;
  if (named.is_text()) {
    ASSIGN_OR_RETURN(loaded, context.Load(named));
  }
  const Field& environment = *loaded;
  if (absl::EqualsIgnoreCase(environment["os_type"].Text(), "windows"))
    return environment["os_type"].Error("Muster runs Linux; use a Linux image");
  job.spec.set_image(environment["image"].Text());
  if (const Field& build = environment["build"]; build.present()) {
    build.MarkRead();
    if (!has_image && !has_conda)
      context.Lack(build,
                   "Muster builds no Dockerfile; build the image, and name it "
                   "with --image REF");
  }
  const Field& conda = environment["conda_file"];
  conda.MarkRead();
  if (!conda.present() || has_conda) return absl::OkStatus();
  if (!conda.is_text()) {
    YAML::Emitter out;
    EmitField(conda, out);
    job.spec.set_conda_file("environment.yml");
    job.spec.set_conda_text(absl::StrCat(out.c_str(), "\n"));
  } else if (const Path path = conda.Locate(conda.Text()); Exists(path)) {
    job.conda = path;
  } else {
    context.Lack(conda, absl::StrCat("there is no file ", path.native(),
                                     "; name it with --conda FILE"));
  }
  return absl::OkStatus();
}

// In a pipeline, a count may be one of its inputs.
const Field& FollowLink(const Field& field ABSL_ATTRIBUTE_LIFETIME_BOUND,
                        const AzurePipeline& pipeline) {
  constexpr std::string_view kPrefix = "parent.inputs.";
  const AzureValue outer = OutOfNested({&field, &pipeline});
  const std::string link = WholeExpression(outer.field->Text());
  const Field& input =
      pipeline.root != nullptr && link.starts_with(kPrefix)
          ? (*outer.pipeline->root)["inputs"][link.substr(kPrefix.size())]
          : *outer.field;
  if (input.is_text()) return input;
  return input["default"].is_text() ? input["default"] : field;
}

// Returns how many parameter servers it has.
absl::StatusOr<int> ReadDistribution(const AzureStep& step,
                                     const AzurePipeline& pipeline,
                                     v1::JobSpec& spec) {
  const auto setting = [&](const char* group, const char* key) -> const Field& {
    const Field& own = (*step.node)[group][key];
    const Field& inherited = (*step.component)[group][key];
    inherited.MarkRead();
    return FollowLink(own.present() ? own : inherited, pipeline);
  };
  ASSIGN_OR_RETURN(
      const int nodes,
      setting("resources", "instance_count").Whole(1, kMaxNodes, 0));
  spec.set_nodes(nodes);
  const Field& kind = setting("distribution", "type");
  const std::string type = absl::AsciiStrToLower(kind.Text());
  if (type.empty()) return 0;
  if (type == "pytorch" || type == "mpi") {
    spec.set_mpi(type == "mpi");
    ASSIGN_OR_RETURN(const int count,
                     setting("distribution", "process_count_per_instance")
                         .Whole(1, kMaxProcsPerNode, 1));
    spec.set_procs_per_node(count);
    return 0;
  }
  if (type != "tensorflow")
    return kind.Error(
        "Muster cannot start '", Printable(type),
        type == "ray"
            ? "' by itself; leave `distribution` out, and begin the command "
              "with the script of examples/ray, as docs/ray.md shows"
            : "'; use pytorch, tensorflow or mpi, or start it in the "
              "command from NODE_RANK and MASTER_ADDR");
  RETURN_IF_ERROR(
      SpreadProcesses(setting("distribution", "worker_count"), spec));
  ASSIGN_OR_RETURN(
      const int servers,
      setting("distribution", "parameter_server_count").Whole(0, kMaxPorts, 0));
  spec.set_tensorflow(servers == 0);
  if (servers == 0 && spec.procs_per_node() == 1) spec.clear_procs_per_node();
  return servers;
}

absl::Status ReadAzureVariables(const AzureStep& step,
                                const AzurePipeline& pipeline,
                                const Import& context, AzureDraft& draft) {
  for (const Field* owner : {step.component, step.node}) {
    for (const Field& entry : (*owner)["environment_variables"].items) {
      const Field& value = FollowLink(entry, pipeline);
      if (context.given.spec.env().contains(entry.key)) continue;
      if (!absl::StrContains(value.Text(), "${{")) {
        (*draft.job.spec.mutable_env())[entry.key] = value.Text();
        continue;
      }
      const auto found = draft.bindings.find(WholeExpression(value.Text()));
      if (found == draft.bindings.end() ||
          entry.key != AsVariableName(entry.key))
        return entry.Error(
            "must be text, or one ${{...}} that names an input or an output; "
            "or set it with --env");
      const Binding& binding = found->second;
      absl::StrAppend(&draft.prelude, "export ", entry.key,
                      binding.variable.empty() ? "=" : "=$", binding.variable,
                      binding.text, "\n");
    }
  }
  return absl::OkStatus();
}

}  // namespace

void RemarkOnCompute(const Field& compute, Import& context) {
  const std::string& name = compute.Text();
  if (name.empty() || context.given.spec.gpus() > 0) return;
  context.Remark(compute,
                 absl::StrCat("the compute ", name,
                              " exists only in Azure, so the job gets "
                              "no GPU; ask for them with --gpus N, and "
                              "choose a queue with --queue NAME"));
}

absl::StatusOr<AzureStep> FindAzureStep(const Field& node, Import& context) {
  const Field& inner =
      node["trial"].present() ? node["trial"] : node["component"];
  AzureStep step = {&node, inner.present() ? &inner : &node};
  if (IsCloudReference(inner))
    return inner.Error("the component ", Printable(inner.Text()),
                       " exists only in Azure; save its YAML and code here, "
                       "and name that file instead");
  if (inner.is_text()) {
    ASSIGN_OR_RETURN(step.component, context.Load(inner));
  }
  for (const Field* owner : {step.node, step.component}) {
    const std::string type = absl::AsciiStrToLower((*owner)["type"].Text());
    if (!type.empty() && type != "command" && type != "sweep" &&
        type != "pipeline")
      return (*owner)["type"].Error(
          "Muster cannot run '", Printable(type), "' here; ",
          type == "automl" ? "submit an AutoML job by itself"
          : type == "parallel"
              ? "make it a command, and submit that with --array"
              : "make it a command job, which runs the program itself");
  }
  if ((*step.component)["jobs"].present()) return step;
  if (step["command"].Text().empty())
    return step.component->Error(
        "has no `command`; give the line to run, as one text");
  return step;
}

absl::StatusOr<JobRequest> ReadAzureJob(const AzureStep& step,
                                        const AzurePipeline& pipeline,
                                        Import& context) {
  const Field& node = *step.node;
  AzureDraft draft;
  v1::JobSpec& spec = draft.job.spec;
  const Field& top = pipeline.root == nullptr ? node : *pipeline.Top().root;
  spec.set_experiment(top["experiment_name"].Text());
  if (pipeline.root != nullptr) {
    spec.set_name(pipeline.prefix + node.key);
  } else if (node["display_name"].present() || node["name"].present()) {
    spec.set_name(
        node[node["display_name"].present() ? "display_name" : "name"].Text());
  } else {
    spec.set_name(Path(node.file).stem().native());
  }
  ReadAzureCode(step, context, draft.job);
  RETURN_IF_ERROR(
      ReadAzureEnvironment(step["environment"], context, draft.job));
  for (const Field* compute :
       {&node["compute"], &top["compute"], &top["settings"]["default_compute"],
        &node["resources"]["instance_type"]})
    RemarkOnCompute(FollowLink(*compute, pipeline), context);
  ASSIGN_OR_RETURN(const int servers, ReadDistribution(step, pipeline, spec));

  const bool is_sweep = node["trial"].present() ||
                        absl::EqualsIgnoreCase(node["type"].Text(), "sweep");
  if (is_sweep) RETURN_IF_ERROR(ReadAzureSweep(node, context, draft));
  const Field& timeout = node["limits"][is_sweep ? "trial_timeout" : "timeout"];
  ASSIGN_OR_RETURN(const int seconds,
                   FollowLink(timeout, pipeline).Whole(0, INT_MAX, 0));
  if (seconds > 0)
    *spec.mutable_time_limit() = ToMessage(absl::Seconds(seconds));

  RETURN_IF_ERROR(ReadAzureData(step, pipeline, context, draft));
  RETURN_IF_ERROR(ReadAzureVariables(step, pipeline, context, draft));
  ASSIGN_OR_RETURN(std::string line,
                   FillCommand(step["command"], draft.bindings, spec));
  if (context.command) line = ShellLine(*context.command);
  if (servers > 0) line = WithParameterServers(servers, line, line, spec);
  line = draft.prelude + line;
  SetBashLine(spec.mpi() ? UnderMpirun(line, spec) : line, spec);
  return std::move(draft.job);
}

}  // namespace muster::cli
