// Fills in the ${{...}} expressions of an Azure ML command.

#ifndef MUSTER_CLI_IMPORT_AZURE_COMMAND_H_
#define MUSTER_CLI_IMPORT_AZURE_COMMAND_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "cli/import/field.h"
#include "muster/v1/job.pb.h"

namespace muster::cli {

// What an expression stands for: a variable's value, if it names one, and then
// `text`, which is plain or a {parameter}. So the shell never reads a value as
// code.
struct Binding {
  std::string variable;
  std::string text;
};

// By expression, such as "inputs.epochs".
using Bindings = std::map<std::string, Binding>;

// What is between the braces, if the whole text is one expression, or else "".
std::string WholeExpression(std::string_view text);

// A line for bash. `spec` has the job's parameters.
absl::StatusOr<std::string> FillCommand(const Field& command,
                                        const Bindings& bindings,
                                        const v1::JobSpec& spec);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_AZURE_COMMAND_H_
