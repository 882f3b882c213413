#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/import/batch_ai.h"
#include "cli/import/parameter_servers.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {
namespace {

constexpr char kNoScript[] = "echo 'The job file names no script.' >&2; exit 2";

// The program and its arguments, which are text for a shell.
std::string ToolkitLine(const Field& job, const Field& settings,
                        const Field& arguments, Import& context) {
  const std::string& python = settings["pythonInterpreterPath"].Text();
  const std::string& config = settings["configFilePath"].Text();
  const std::string& start_file = job["StartFilePath"].Text();
  const std::string& own_script = settings["pythonScriptFilePath"].Text();
  const std::string& script = own_script.empty() ? start_file : own_script;
  std::string line = settings["commandLine"].Text();
  settings["languageType"].MarkRead();
  arguments.MarkRead();
  if (context.command) return ShellLine(*context.command);
  if (!config.empty()) {
    line = absl::StrCat(absl::StartsWithIgnoreCase(settings.key, "cntk")
                            ? "cntk configFile="
                            : "caffe train -solver ",
                        WordWithVariables(config));
  } else if (line.empty() && !script.empty()) {
    line = absl::StrCat(python.empty() ? "python" : WordWithVariables(python),
                        " ", WordWithVariables(script));
  } else if (line.empty()) {
    context.Lack(settings.present() ? settings : job,
                 "names no script; set pythonScriptFilePath, or add a command, "
                 "as in `-- python train.py`");
    return kNoScript;
  }
  for (const Field* more : {&arguments, &job["CommonParameter"]}) {
    if (!more->Text().empty()) absl::StrAppend(&line, " ", more->Text());
  }
  return line;
}

absl::StatusOr<std::string> StartTensorFlow(const Field& job,
                                            const Field& settings,
                                            Import& context,
                                            v1::JobSpec& spec) {
  const auto line_with = [&](const char* key) {
    return ToolkitLine(job, settings,
                       settings[key].present()
                           ? settings[key]
                           : settings["masterCommandLineArgs"],
                       context);
  };
  const std::string master = line_with("masterCommandLineArgs");
  RETURN_IF_ERROR(SpreadProcesses(settings["workerCount"], spec));
  ASSIGN_OR_RETURN(const int servers,
                   settings["parameterServerCount"].Whole(0, kMaxPorts, 0));
  if (servers == 0 && spec.nodes() <= 1 && spec.procs_per_node() == 1 &&
      !absl::StrContains(master, "_HOSTS")) {
    spec.clear_procs_per_node();
    return master;
  }
  std::string worker = line_with("workerCommandLineArgs");
  if (worker != master)
    worker = absl::StrCat("if [ \"$RANK\" = 0 ]; then\n", master, "\nelse\n",
                          worker, "\nfi");
  return WithParameterServers(
      servers, line_with("parameterServerCommandLineArgs"), worker, spec);
}

std::string InEachSlot(const std::string& line, v1::JobSpec& spec) {
  return UnderMpirun(absl::StrCat(kSetUpNode, "\n", line), spec);
}

absl::StatusOr<std::string> StartPyTorch(const Field& settings,
                                         const Field& processes,
                                         const std::string& line,
                                         v1::JobSpec& spec) {
  const Field& named = settings["communicationBackend"];
  std::string backend = absl::AsciiStrToLower(named.Text());
  // PyTorch has dropped tcp, which was the default.
  if (backend.empty()) backend = "gloo";
  (*spec.mutable_env())["AZ_BATCHAI_PYTORCH_BACKEND"] = backend;
  RETURN_IF_ERROR(SpreadProcesses(processes, spec));
  const std::string start =
      "export "
      "AZ_BATCHAI_PYTORCH_INIT_METHOD=tcp://$MASTER_ADDR:$MASTER_PORT\n" +
      line;
  return backend == "mpi" ? InEachSlot(start, spec) : start;
}

}  // namespace

std::string WordWithVariables(std::string_view text) {
  if (IsPlainWord(text)) return std::string(text);
  std::string word = "\"";
  for (size_t at = 0; at < text.size(); ++at) {
    std::string_view name = text.substr(at + 1, 128);
    name = name.starts_with('{') && absl::StrContains(name, '}')
               ? name.substr(1, name.find('}') - 1)
               : name.substr(0, 1);
    const bool is_variable = text[at] == '$' && !name.empty() &&
                             !absl::ascii_isdigit(name.front()) &&
                             AsVariableName(name) == name;
    if (!is_variable && absl::StrContains("$`\"\\", text[at])) word += '\\';
    word += text[at];
  }
  return word + "\"";
}

absl::StatusOr<std::string> StartToolkit(const Field& job, Import& context,
                                         v1::JobSpec& spec) {
  // The dialog keeps the settings of toolkits that were not chosen.
  std::string tool = absl::AsciiStrToLower(job["ToolType"].Text());
  if (tool == "custom") tool = "customtoolkit";
  if (tool.empty()) {
    for (const char* candidate :
         {"tensorflow", "pytorch", "cntk", "caffe", "caffe2", "chainer",
          "customtoolkit", "custommpi", "horovod"}) {
      const Field& found = job[absl::StrCat(candidate, "Settings")];
      if (!found.present()) continue;
      if (!tool.empty()) return found.Error("is a second toolkit; keep one");
      tool = candidate;
    }
  }
  if (tool.empty())
    return job.Error(
        "has no toolkit, so it is no job; add tensorFlowSettings, "
        "pyTorchSettings or customToolkitSettings");
  const Field& settings = job[tool + "Settings"];
  if (tool == "tensorflow")
    return StartTensorFlow(job, settings, context, spec);

  const std::string line =
      ToolkitLine(job, settings, settings["commandLineArgs"], context);
  const Field& processes = settings["processCount"].present()
                               ? settings["processCount"]
                               : job["NumberOfProcesses"];
  if (tool == "pytorch") return StartPyTorch(settings, processes, line, spec);
  if (tool == "caffe2") return line;
  if (tool == "customtoolkit") {
    // It runs on the first node, and may start its own mpirun.
    spec.set_mpi(spec.nodes() > 1 ||
                 absl::StrContains(line, "_MPI_HOST_FILE") ||
                 absl::StrContains(line, "mpirun") ||
                 absl::StrContains(line, "mpiexec"));
    return line;
  }
  // CNTK, Caffe and Chainer start only several processes through mpirun.
  RETURN_IF_ERROR(SpreadProcesses(processes, spec));
  if (tool == "horovod" || tool == "custommpi" || spec.nodes() > 1 ||
      spec.procs_per_node() > 1)
    return InEachSlot(line, spec);
  spec.clear_procs_per_node();
  return line;
}

}  // namespace muster::cli
