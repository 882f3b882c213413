// An Azure ML job's values become parameters, its data become inputs, and its
// outputs become folders of ./outputs.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/import/azure_step.h"
#include "cli/submit/job_options.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

struct AzureInput {
  std::string name;       // Among the Muster job's inputs or parameters.
  std::string flag_name;  // In --input or --param.
  const Field* value = nullptr;
  bool is_file = false;
};

bool IsFileType(const Field& field) {
  return field["type"].Text() == "uri_file";
}

const Field& DataPath(const Field& value ABSL_ATTRIBUTE_LIFETIME_BOUND) {
  for (const char* key : {"path", "folder", "file", "dataset", "local_path"}) {
    if (value[key].present()) return value[key];
  }
  return value.is_text() ? value : value["default"];
}

// The input itself, or one file in it.
Binding BindInput(const AzureInput& input, const std::string& file,
                  AzureDraft& draft) {
  const std::string upper = absl::AsciiStrToUpper(input.name);
  const std::string folder = "MUSTER_INPUT_" + upper;
  if (file.empty() && !input.is_file) return {folder, ""};
  if (IsPlainWord(file)) return {folder, "/" + file};
  const std::string variable = "AZUREML_FILE_" + upper;
  absl::StrAppend(&draft.prelude, variable, "=$(printf %s \"$", folder, "\"/",
                  file.empty() ? "*" : ShellLine({&file, 1}), ")\n");
  return {variable, ""};
}

// Inputs are folders, so a file is alone in one.
Binding BindLocalInput(const AzureInput& input, Import& context,
                       AzureDraft& draft) {
  const Path& path = draft.job.inputs[input.name];
  if (!Exists(path))
    context.Lack(*input.value,
                 absl::StrCat("there is no ", path.native(),
                              "; say where the data are with --input ",
                              input.flag_name, "=DIR"));
  if (IsDirectory(path) || (!Exists(path) && !input.is_file))
    return BindInput(input, "", draft);
  return BindInput(input, path.filename().native(), draft);
}

absl::StatusOr<Binding> BindData(const AzureInput& input, Import& context,
                                 AzureDraft& draft) {
  const Field& path = DataPath(*input.value);
  const std::string& source = path.Text();
  const bool is_address = absl::StrContains(source, "://");
  const bool is_local = !is_address && !source.starts_with("azureml:");
  const std::string file = input.is_file && (is_address || is_local)
                               ? Path(source).filename().native()
                               : std::string();
  JobRequest& job = draft.job;
  if (context.TakeInput(input.flag_name, input.name, job)) {
    if (job.inputs.contains(input.name) && !IsDirectory(job.inputs[input.name]))
      return BindLocalInput(input, context, draft);
    return BindInput(input, file, draft);
  }
  if (is_local && !source.empty()) {
    RETURN_IF_ERROR(SetInput(input.name, path.Locate(source).native(), job));
    return BindLocalInput(input, context, draft);
  }
  const std::string advice = absl::StrCat(
      "--input ", input.flag_name, "=DIR, or the name of a data set for DIR");
  std::string asset(absl::StripPrefix(source, "azureml:"));
  std::ranges::replace(asset, ':', '@');
  if (!is_address && DatasetName::Parse(asset).ok()) {
    context.Remark(
        path,
        absl::StrCat("the data asset ", source,
                     " exists only in Azure, so the job reads the data "
                     "set ",
                     asset, "; make that with `muster data add`, or give ",
                     advice));
  } else {
    context.Lack(
        *input.value,
        absl::StrCat(source.empty() ? "it has no path" : source,
                     source.empty() ? ""
                                    : " is in a datastore or elsewhere "
                                      "in the cloud",
                     "; map it to a copy with ", advice));
    asset = "unmapped";
  }
  RETURN_IF_ERROR(SetInput(input.name, "data:" + asset, job));
  return BindInput(input, file, draft);
}

// For parent.jobs.JOB.outputs.NAME.
absl::StatusOr<Binding> BindStepOutput(const AzureInput& input,
                                       const std::string& job,
                                       const std::string& name,
                                       const AzurePipeline& pipeline,
                                       AzureDraft& draft) {
  const auto member = std::ranges::find_if(
      pipeline.members,
      [&](const auto& each) { return each.step.node->key == job; });
  if (member == pipeline.members.end())
    return input.value->Error("the pipeline has no job '", Printable(job),
                              "'; name one of those under `jobs`");
  const Field& own = (*member->step.node)["outputs"][name];
  const Field& declared = (*member->step.component)["outputs"][name];
  if (member->inner != nullptr) {
    for (const AzurePipeline::Member& inner : member->inner->members) {
      for (const Field& output : (*inner.step.node)["outputs"].items) {
        if (WholeExpression(DataPath(output).Text()) ==
            "parent.outputs." + name)
          return BindStepOutput(input, inner.step.node->key, output.key,
                                *member->inner, draft);
      }
    }
  }
  if (member->inner != nullptr || (own.key.empty() && declared.key.empty()))
    return input.value->Error("the job ", Printable(job), " has no output '",
                              Printable(name),
                              "'; add it to that job's outputs");
  const std::string output = AsVariableName(name);
  v1::Input& source = (*draft.job.spec.mutable_inputs())[input.name];
  source.set_job(member->id);
  source.set_job_path(output);
  return BindInput({.name = input.name},
                   IsFileType(own) || IsFileType(declared) ? output : "",
                   draft);
}

absl::Status ReadAzureInput(const Field& given, const Field& declared,
                            const AzurePipeline& own_pipeline, Import& context,
                            AzureDraft& draft) {
  const std::string expression = "inputs." + given.key;
  const auto [source, scope] = OutOfNested({&given, &own_pipeline});
  const AzurePipeline& pipeline = *scope;
  AzureInput input = {
      AsVariableName(given.key), AsVariableName(given.key), source,
      IsFileType(given) || IsFileType(declared) || IsFileType(*source)};
  const std::string link = WholeExpression(DataPath(*source).Text());
  const std::vector<std::string> words = absl::StrSplit(link, '.');
  given.MarkRead();
  declared.MarkRead();
  if (const auto searched = draft.bindings.find(
          link.empty() ? "search_space." + given.key : link);
      searched != draft.bindings.end() &&
      (!link.empty() || (&given == &declared && !given.is_text()))) {
    draft.bindings[expression] = searched->second;
    return absl::OkStatus();
  }
  const bool is_linked = pipeline.root != nullptr && words[0] == "parent";
  if (is_linked && words.size() == 5 && words[1] == "jobs" &&
      words[3] == "outputs") {
    ASSIGN_OR_RETURN(
        draft.bindings[expression],
        BindStepOutput(input, words[2], words[4], pipeline, draft));
    return absl::OkStatus();
  }
  if (is_linked && words.size() == 3 && words[1] == "inputs" &&
      !(*pipeline.root)["inputs"][words[2]].key.empty()) {
    input.value = &(*pipeline.root)["inputs"][words[2]];
    input.flag_name = AsVariableName(words[2]);
    input.is_file = input.is_file || IsFileType(*input.value);
    input.value->MarkRead();
  } else if (absl::StrContains(DataPath(*source).Text(), "${{")) {
    return source->Error(
        Printable(DataPath(*source).Text().substr(0, 80)),
        " has no value; in a pipeline, write ${{parent.inputs.NAME}} for one "
        "of its inputs, or ${{parent.jobs.JOB.outputs.NAME}}");
  }

  const Field& value = DataPath(*input.value);
  const bool is_literal =
      &value == input.value || &value == &(*input.value)["default"];
  const std::string& type = (*input.value)["type"].present()
                                ? (*input.value)["type"].Text()
                                : declared["type"].Text();
  const bool is_data = type.starts_with("uri_") || type.ends_with("_model") ||
                       type == "mltable" || type == "path" ||
                       (value.present() && !is_literal);
  const auto& overrides = context.given.spec.params();
  const bool is_overridden = overrides.contains(input.flag_name);
  if (is_overridden) context.taken_params.insert(input.flag_name);
  if (!value.present() && !is_overridden &&
      !context.given.spec.inputs().contains(input.flag_name) &&
      (!is_data || absl::EqualsIgnoreCase(declared["optional"].Text(), "true")))
    return absl::OkStatus();
  if (is_data) {
    ASSIGN_OR_RETURN(draft.bindings[expression],
                     BindData(input, context, draft));
    if (Exists(draft.job.code / input.name) &&
        !(draft.job.inputs.contains(input.name) &&
          draft.job.inputs[input.name] == draft.job.code / input.name))
      context.Remark(given, absl::StrCat("takes the place of ", input.name,
                                         " in the code folder"));
    return absl::OkStatus();
  }
  const std::string text =
      is_overridden ? overrides.at(input.flag_name) : value.Text();
  // A value and a searched parameter may have one name.
  if (draft.bindings.contains("search_space." + given.key))
    input.name = "input_" + input.name;
  (*draft.job.spec.mutable_params())[input.name] = text;
  draft.bindings[expression] =
      IsPlainWord(text)
          ? Binding{"", absl::StrCat("{", input.name, "}")}
          : Binding{"MUSTER_PARAM_" + absl::AsciiStrToUpper(input.name), ""};
  return absl::OkStatus();
}

void ReadAzureOutput(const Field& output, const AzureStep& step,
                     const AzurePipeline& pipeline, Import& context,
                     AzureDraft& draft) {
  const std::string name = AsVariableName(output.key);
  output.MarkRead();
  const Field* path = &output["path"];
  std::string link = WholeExpression(DataPath(output).Text());
  for (const AzurePipeline* scope = &pipeline;
       scope != nullptr && scope->root != nullptr &&
       link.starts_with("parent.outputs.");
       scope = scope->outer) {
    const std::string_view key = absl::StripPrefix(link, "parent.outputs.");
    (*scope->root)["outputs"][key].MarkRead();
    const Field& outer =
        (*(scope->node == nullptr ? scope->root : scope->node))["outputs"][key];
    outer.MarkRead();
    path = &outer["path"];
    link = WholeExpression(DataPath(outer).Text());
  }
  if (path->present() || output["name"].present())
    context.Remark(output,
                   absl::StrCat("is kept with the job as ", name,
                                ", not in a datastore or as an asset; fetch it "
                                "with `muster get ID ",
                                name, "`"));
  const bool is_new = draft.bindings
                          .emplace("outputs." + output.key,
                                   Binding{"MUSTER_OUTPUT_DIR", "/" + name})
                          .second;
  if (is_new && !IsFileType(output) &&
      !IsFileType((*step.component)["outputs"][output.key]))
    absl::StrAppend(&draft.prelude, "mkdir -p \"$MUSTER_OUTPUT_DIR\"/", name,
                    "\n");
}

}  // namespace

AzureValue OutOfNested(AzureValue value) {
  while (value.pipeline->outer != nullptr) {
    const std::string link = WholeExpression(DataPath(*value.field).Text());
    std::string_view name = link;
    if (!absl::ConsumePrefix(&name, "parent.inputs.")) break;
    const Field& given = (*value.pipeline->node)["inputs"][name];
    const Field& declared = (*value.pipeline->root)["inputs"][name];
    if (!given.present() && declared.key.empty()) break;
    given.MarkRead();
    declared.MarkRead();
    value = {given.present() ? &given : &declared, value.pipeline->outer};
  }
  return value;
}

absl::Status ReadAzureData(const AzureStep& step, const AzurePipeline& pipeline,
                           Import& context, AzureDraft& draft) {
  const Field& given = (*step.node)["inputs"];
  const Field& declared = (*step.component)["inputs"];
  for (const Field& input : given.items)
    RETURN_IF_ERROR(
        ReadAzureInput(input, declared[input.key], pipeline, context, draft));
  for (const Field& input : declared.items) {
    if (given[input.key].key.empty())
      RETURN_IF_ERROR(ReadAzureInput(input, input, pipeline, context, draft));
  }
  for (const Field* owner : {step.node, step.component}) {
    for (const Field& output : (*owner)["outputs"].items)
      ReadAzureOutput(output, step, pipeline, context, draft);
  }
  return absl::OkStatus();
}

}  // namespace muster::cli
