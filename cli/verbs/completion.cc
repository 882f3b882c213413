#include "cli/verbs/verbs.h"
#include "common/base/status.h"

namespace muster::cli {
namespace {

// They ask the program for the words, and so never fall behind it.
constexpr char kBashCompletion[] = R"bash(_muster() {
  local word=${COMP_WORDS[COMP_CWORD]} verb=()
  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then return; fi
  if ((COMP_CWORD > 2)) && [[ $word != -* ]]; then return; fi
  if ((COMP_CWORD > 1)); then verb=("${COMP_WORDS[1]}"); fi
  mapfile -t COMPREPLY < <(compgen -W "$(muster "${verb[@]}" --complete 2>/dev/null)" -- "$word")
}
complete -o default -F _muster muster
)bash";

constexpr char kZshCompletion[] = R"(#compdef muster
_muster() {
  if ((CURRENT == 2)); then
    compadd -- $(muster --complete)
  elif ((CURRENT == 3)) || [[ $words[CURRENT] == -* ]]; then
    compadd -- $(muster $words[2] --complete 2>/dev/null) || _files
  else
    _files
  fi
}
if [[ $funcstack[1] == _muster ]]; then _muster; else compdef _muster muster; fi
)";

constexpr char kFishCompletion[] =
    R"fish(complete -c muster -f -n __fish_use_subcommand -a '(muster --complete)'
complete -c muster -n 'not __fish_use_subcommand' -a '(muster (commandline -opc)[2] --complete 2>/dev/null)'
)fish";

}  // namespace

absl::StatusOr<int> CompletionVerb(Invocation& invocation) {
  ASSIGN_OR_RETURN(const Arguments arguments,
                   invocation.ParseLocal(
                       {.usages = {"bash|zsh|fish"},
                        .summary = "Prints the script with which that shell "
                                   "completes verbs and options.",
                        .examples = {"source <(muster completion bash)"}}));
  RETURN_IF_ERROR(invocation.AtMost(1, arguments));
  const std::string shell =
      arguments.operands.empty() ? "" : arguments.operands.front();
  if (shell == "bash") return Finish(kBashCompletion);
  if (shell == "zsh") return Finish(kZshCompletion);
  if (shell == "fish") return Finish(kFishCompletion);
  return absl::InvalidArgumentError("say which shell: bash, zsh or fish");
}

}  // namespace muster::cli
