#include "cli/slurm/job_flags.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/render/console.h"
#include "cli/slurm/binding.h"
#include "cli/slurm/containers.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::slurm {
namespace {

constexpr int64_t kMaxScriptBytes = 4 * kMiB;

constexpr char kKeptByBoth[] =
    "J,job-name= o,output= e,error= i,input= t,time= N,nodes= n,ntasks= "
    "ntasks-per-node= tasks-per-node= "
    "c,cpus-per-task= cpus-per-gpu= mem= mem-per-cpu= mem-per-gpu= gres= "
    "G,gpus= gpus-per-node= gpus-per-task= "
    "ntasks-per-gpu= p,partition= A,account= q,qos= C,constraint= "
    "d,dependency= D,chdir= export= exclusive? "
    "w,nodelist= x,exclude= signal= open-mode= H,hold b,begin= nice? priority= "
    "comment= propagate? mail-type= mail-user= "
    "m,distribution= gpu-bind= Q,quiet snapshot h,help V,version workdir= "
    "container-image= container-mounts= container-workdir= ";
// What Muster does anyway.
constexpr char kUsualForBoth[] =
    "container-name= container-mount-home container-writable "
    "no-container-remap-root no-container-entrypoint ";
constexpr char kKeptBySbatch[] =
    "a,array= requeue no-requeue wrap= W,wait parsable test-only ";
constexpr char kKeptBySrun[] =
    "l,label u,unbuffered K,kill-on-bad-exit? pty overlap exact O,overcommit "
    "jobid= r,relative= mpi= ";
// Those of mpirun, for its daemons.
constexpr char kUsualForSrun[] = "external-launcher ";
constexpr char kIgnoredByBoth[] =
    "wckey= hint= threads-per-core= "
    "cores-per-socket= sockets-per-node= "
    "B,extra-node-info= ntasks-per-core= ntasks-per-socket= "
    "mem-bind= gpu-freq= "
    "cpu-freq= gres-flags= switches= network= contiguous spread-job "
    "use-min-nodes tmp= time-min= L,licenses= "
    "reservation= M,clusters= cluster-constraint= profile= acctg-freq= "
    "s,oversubscribe k,no-kill? "
    "v,verbose S,core-spec= thread-spec= mincpus= delay-boot= reboot "
    "mcs-label= prefer= power= no-container-mount-home container-remap-root "
    "container-readonly container-env= ";
constexpr char kIgnoredBySbatch[] =
    "O,overcommit get-user-env? wait-all-nodes= kill-on-invalid-dep= "
    "ignore-pbs ";
constexpr char kIgnoredBySrun[] =
    "cpu-bind= cpu_bind= accel-bind= W,wait= slurmd-debug= "
    "X,disable-status E,preserve-env x11? ";
constexpr char kRefusedByBoth[] =
    "uid= gid= deadline= bb= bbf= container= container-save= "
    "container-entrypoint F,nodefile= gpus-per-socket= export-file= batch= ";
constexpr char kRefusedBySrun[] =
    "multi-prog het-group= bcast? task-prolog= task-epilog= prolog= epilog= "
    "I,immediate? resv-ports? ";

std::string_view InsteadOf(std::string_view option) {
  constexpr std::pair<std::string_view, std::string_view> kRemedies[] = {
      {"uid", "submit it as that user"},
      {"gid", "put `sg GROUP` before the command"},
      {"deadline", "give --time, and `scancel` it if it starts too late"},
      {"bb", "copy the files to $SLURM_TMPDIR in the script"},
      {"bbf", "copy the files to $SLURM_TMPDIR in the script"},
      {"container", "name an image with --container-image"},
      {"container-save",
       "build the image beforehand, as with `apptainer build`"},
      {"container-entrypoint", "put the entry point before the command"},
      {"nodefile", "list the nodes in --nodelist"},
      {"gpus-per-socket", "give --gpus-per-node"},
      {"export-file", "`source` that file in the script"},
      {"batch", "give --constraint, which holds for all nodes"},
      {"multi-prog", "run a script that chooses by $SLURM_PROCID"},
      {"het-group", "start each part with an srun of its own"},
      {"bcast", "give sbatch --snapshot, which sends the folder to each node"},
      {"task-prolog", "run it in the task's own command"},
      {"task-epilog", "run it in the task's own command"},
      {"prolog", "run it in the script, before srun"},
      {"epilog", "run it in the script, after srun"},
      {"immediate", "put `timeout SECONDS` before the command"}};
  for (const auto& [name, remedy] : kRemedies) {
    if (name == option) return remedy;
  }
  return "leave it out";
}

// Sites count scratch disks and the like as resources. A job only waits for
// those, but it would compute on a device.
absl::Status DropSiteResources(const char* command, Flags& flags) {
  const std::set<std::string_view> devices = {"dcu",   "fpga", "gaudi", "hpu",
                                              "ipu",   "mic",  "mps",   "npu",
                                              "shard", "tpu",  "ve"};
  std::vector<std::string> kept;
  for (const std::string& item : flags.List("gres")) {
    const std::string_view resource =
        absl::StripPrefix(absl::StripPrefix(item, "gres/"), "gres:");
    const std::string name =
        absl::AsciiStrToLower(resource.substr(0, resource.find_first_of(":=")));
    if (name == "gpu" || name == "none") {
      kept.push_back(item);
    } else if (devices.contains(name) || name == "gpus") {
      return Refusal("--gres: Muster has no resource '", Printable(name),
                     "', only gpu; write --gres=gpu:N",
                     name == "mps" || name == "shard"
                         ? ", or share a GPU with `muster submit --gpus 0.5`"
                         : "");
    } else {
      cli::Note(absl::StrCat(
          command, ": warning: --gres=", Printable(item),
          " is ignored, since Muster counts only GPUs; $SLURM_TMPDIR is the "
          "job's folder on the node's own disk"));
    }
  }
  flags.values.erase("gres");
  if (!kept.empty()) flags.values["gres"] = absl::StrJoin(kept, ",");
  return absl::OkStatus();
}

absl::Status Vet(const char* command, const std::string& ignored,
                 const std::string& refused, Flags& flags) {
  if (flags.Has("tasks-per-node"))
    flags.values.emplace("ntasks-per-node", flags.Get("tasks-per-node"));
  if (flags.Has("workdir")) flags.values.emplace("chdir", flags.Get("workdir"));
  for (const std::string& name : NamesInTable(refused)) {
    if (flags.Has(name))
      return Refusal("--", name,
                     " would change the result, and Muster does not support "
                     "it; ",
                     InsteadOf(name));
  }
  RETURN_IF_ERROR(ContainerOf(flags).status());
  RETURN_IF_ERROR(DropSiteResources(command, flags));
  // Muster binds no task to CPUs, so this is what happens.
  for (const char* name : {"cpu-bind", "cpu_bind"}) {
    if (flags.Get(name) == "none") flags.values.erase(name);
  }
  RETURN_IF_ERROR(IsCyclic(flags).status());
  RETURN_IF_ERROR(GpuBindingOf(flags).status());
  if (!flags.operands.empty() && flags.operands.front() == ":")
    return Refusal(
        "heterogeneous jobs are not supported; submit each part by itself");
  for (const std::string& name : NamesInTable(ignored)) {
    if (flags.Has(name))
      cli::Note(absl::StrCat(command, ": warning: --", name,
                             " has no meaning in Muster, and is ignored"));
  }
  return absl::OkStatus();
}

// With quotes, and up to a comment.
std::vector<std::string> WordsOfDirective(std::string_view line) {
  std::vector<std::string> words;
  char quote = 0;
  bool in_word = false;
  for (size_t i = 0; i < line.size() && (quote != 0 || line[i] != '#'); ++i) {
    const bool parts = quote == 0 && absl::ascii_isspace(line[i]);
    if (!parts && !in_word) words.emplace_back();
    in_word = !parts;
    if (parts) continue;
    if (line[i] == '\\' && i + 1 < line.size()) {
      words.back() += line[++i];
    } else if (line[i] == quote ||
               (quote == 0 && (line[i] == '"' || line[i] == '\''))) {
      quote = quote == 0 ? line[i] : '\0';
    } else {
      words.back() += line[i];
    }
  }
  return words;
}

std::vector<std::set<std::string>> RivalOptions() {
  return {{"mem", "mem-per-cpu", "mem-per-gpu"},
          {"requeue", "no-requeue"},
          {"cpus-per-task", "cpus-per-gpu"}};
}

absl::Status CheckRivals(const Flags& flags) {
  for (const std::set<std::string>& rivals : RivalOptions()) {
    if (std::ranges::count_if(rivals, [&](const std::string& name) {
          return flags.Has(name);
        }) > 1)
      return Refusal("--", absl::StrJoin(rivals, " and --"),
                     " are mutually exclusive; keep one");
  }
  return absl::OkStatus();
}

void Overlay(const Flags& above, Flags& below) {
  for (const std::set<std::string>& rivals : RivalOptions()) {
    if (std::ranges::any_of(
            rivals, [&](const std::string& name) { return above.Has(name); }))
      std::erase_if(below.values, [&](const auto& entry) {
        return rivals.contains(entry.first);
      });
  }
  for (const auto& [name, value] : above.values) below.values[name] = value;
}

// They end at the first command.
absl::StatusOr<Flags> ReadDirectives(const std::string& table,
                                     const Script& script) {
  Flags all;
  int number = 0;
  for (std::string_view line : absl::StrSplit(script.text, '\n')) {
    const std::string place = absl::StrCat(
        script.path.empty() ? "the script" : script.path, ":", ++number);
    const std::string_view stripped = absl::StripAsciiWhitespace(line);
    if (!stripped.empty() && !stripped.starts_with('#')) break;
    if (!absl::ConsumePrefix(&line, "#SBATCH")) continue;
    const absl::StatusOr<Flags> flags =
        ReadFlags(table, WordsOfDirective(line), Operands::kAnywhere);
    RETURN_IF_ERROR(At(place, flags.status()));
    if (!flags->operands.empty())
      return Refusal(place, ": '", Printable(flags->operands.front()),
                     "' is no option; ",
                     flags->operands.front() == "hetjob"
                         ? "heterogeneous jobs are not supported"
                         : "put a value with spaces in quotes");
    Overlay(*flags, all);
  }
  return all;
}

Flags FromVariables() {
  Flags flags;
  for (const std::string_view name :
       {"account",     "partition",     "qos",           "job-name",
        "output",      "error",         "constraint",    "gres",
        "gpus",        "gpus-per-node", "gpus-per-task", "cpus-per-gpu",
        "mem-per-cpu", "mem-per-gpu",   "export",        "open-mode",
        "signal",      "time",          "mem",           "array"}) {
    const std::string variable =
        "SBATCH_" +
        absl::StrReplaceAll(absl::AsciiStrToUpper(name), {{"-", "_"}}) +
        (name == "time"    ? "LIMIT"
         : name == "mem"   ? "_PER_NODE"
         : name == "array" ? "_INX"
                           : "");
    if (const std::string value = GetEnv(variable.c_str()); !value.empty())
      flags.values.emplace(name, value);
  }
  return flags;
}

absl::Status ReadText(Script& script) {
  const absl::StatusOr<std::string> text = ReadFile(
      script.path.empty() ? "/dev/stdin" : script.path, kMaxScriptBytes);
  if (!text.ok()) return Refusal(text.status().message());
  script.text = WithoutByteOrderMark(*text);
  if (script.text.size() < text->size())
    cli::Note(
        "sbatch: note: the script begins with a byte order mark, which is left "
        "out");
  if (absl::StrReplaceAll({{"\r\n", "\n"}}, &script.text) > 0)
    cli::Note(
        "sbatch: note: the script has Windows line endings (CRLF), which are "
        "read as plain ones");
  if (!absl::StrContains(script.text, '\n') &&
      absl::StrReplaceAll({{"\r", "\n"}}, &script.text) > 0)
    cli::Note(
        "sbatch: note: the script's lines end in CR alone, which is read as a "
        "plain ending");
  if (absl::StrContains(script.text, '\0'))
    return Refusal(
        "the script holds NUL bytes; save it as UTF-8 text, or run a program "
        "with --wrap");
  if (!script.text.starts_with("#!"))
    return Refusal(
        "This does not look like a batch script. The first line must start "
        "with #! and the path of an interpreter, as in #!/bin/bash");
  return absl::OkStatus();
}

std::string Listed(const std::string& table) {
  return "--" + absl::StrJoin(NamesInTable(table), " --");
}

}  // namespace

absl::StatusOr<Script> ReadSbatchLine(std::vector<std::string> words) {
  const std::string ignored = absl::StrCat(kIgnoredByBoth, kIgnoredBySbatch);
  const std::string table = absl::StrCat(
      kKeptByBoth, kKeptBySbatch, kUsualForBoth, ignored, kRefusedByBoth);
  ASSIGN_OR_RETURN(const Flags given,
                   ReadFlags(table, std::move(words), Operands::kEndTheFlags));
  Script script;
  if (given.Has("help") || given.Has("version")) return Script{given};
  if (given.Has("wrap")) {
    if (!given.operands.empty())
      return Refusal("Script arguments not permitted with --wrap option");
    script.text = "#!/bin/sh\n" + given.Get("wrap") + "\n";
  } else {
    if (!given.operands.empty()) {
      script.path = given.operands.front();
      script.arguments.assign(given.operands.begin() + 1, given.operands.end());
    }
    RETURN_IF_ERROR(ReadText(script));
    ASSIGN_OR_RETURN(script.flags, ReadDirectives(table, script));
  }
  Overlay(FromVariables(), script.flags);
  Overlay(given, script.flags);
  RETURN_IF_ERROR(CheckRivals(script.flags));
  RETURN_IF_ERROR(Vet("sbatch", ignored, kRefusedByBoth, script.flags));
  return script;
}

absl::StatusOr<Flags> ReadSrunLine(std::vector<std::string> words) {
  const std::string ignored = absl::StrCat(kIgnoredByBoth, kIgnoredBySrun);
  const std::string refused = absl::StrCat(kRefusedByBoth, kRefusedBySrun);
  ASSIGN_OR_RETURN(
      Flags flags,
      ReadFlags(absl::StrCat(kKeptByBoth, kKeptBySrun, kUsualForBoth,
                             kUsualForSrun, ignored, refused),
                std::move(words), Operands::kEndTheFlags));
  if (std::ranges::count(flags.operands, ":") > 0 &&
      flags.operands.back() != ":" &&
      (std::ranges::find(flags.operands, ":") + 1)->starts_with('-'))
    return Refusal(
        "heterogeneous steps are not supported; start each part with an srun "
        "of its own");
  RETURN_IF_ERROR(Vet("srun", ignored, refused, flags));
  return flags;
}

absl::StatusOr<Flags> ReadSallocLine(std::vector<std::string> words) {
  const std::string ignored = absl::StrCat(
      kIgnoredByBoth, "O,overcommit wait-all-nodes= bell no-bell x11? ");
  const std::string refused = absl::StrCat(kRefusedByBoth, "I,immediate? ");
  ASSIGN_OR_RETURN(Flags flags,
                   ReadFlags(absl::StrCat(kKeptByBoth, kUsualForBoth, ignored,
                                          refused, "no-shell"),
                             std::move(words), Operands::kEndTheFlags));
  if (flags.Has("no-shell"))
    return Refusal(
        "--no-shell is not supported; hold the nodes with `sbatch --wrap "
        "'sleep "
        "infinity'`, and enter that job with `muster exec`");
  RETURN_IF_ERROR(CheckRivals(flags));
  RETURN_IF_ERROR(Vet("salloc", ignored, refused, flags));
  return flags;
}

bool IsSlurmScript(const std::string& path) {
  const std::string extension =
      absl::AsciiStrToLower(Path(path).extension().native());
  if (extension == ".sbatch" || extension == ".slurm") return true;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error))
    return false;
  const std::string text = ReadFile(path, kMaxScriptBytes).value_or("");
  return WithoutByteOrderMark(text).starts_with("#!") &&
         (absl::StrContains(text, "\n#SBATCH") ||
          absl::StrContains(text, "\r#SBATCH"));
}

std::string SbatchOptions() {
  return Listed(absl::StrCat(kKeptByBoth, kKeptBySbatch));
}
std::string SallocOptions() { return Listed(kKeptByBoth); }
std::string SrunOptions() {
  return Listed(absl::StrCat(kKeptByBoth, kKeptBySrun));
}

}  // namespace muster::slurm
