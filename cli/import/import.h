// What the importers share while they read one file.

#ifndef MUSTER_CLI_IMPORT_IMPORT_H_
#define MUSTER_CLI_IMPORT_IMPORT_H_

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/import/field.h"
#include "cli/submit/job_request.h"

namespace muster::cli {

struct Import {
  // The file that a field names, which lives as long as this.
  absl::StatusOr<const Field*> Load(const Field& reference);

  // Each text is kept once, with the first place that gave it.
  void Remark(const Field& field, const std::string& text);
  // The same for what a dry run only mentions, but no job can run without.
  void Lack(const Field& field, const std::string& text);

  // Gives the job, as its input `name`, what `--input FLAG_NAME=` names. False
  // if there is no such flag.
  bool TakeInput(const std::string& flag_name, const std::string& name,
                 JobRequest& job);

  JobRequest given;                                 // The flags alone.
  std::optional<std::vector<std::string>> command;  // What follows "--".
  std::deque<Field> documents;
  std::set<std::string> taken_inputs;  // By the names in the flags.
  std::set<std::string> taken_params;
  std::set<std::string> said;
  std::vector<std::string> remarks;
  std::vector<std::string> lacks;
};

// With _ for what the name of a variable cannot hold.
std::string AsVariableName(std::string_view name);

// Whether a shell reads it as the same one word in any quotes or none.
bool IsPlainWord(std::string_view text);

// The clouds run a job's command with bash.
void SetBashLine(const std::string& line, v1::JobSpec& spec);

// Makes it an MPI job, and returns a line that runs this one in each slot.
std::string UnderMpirun(const std::string& line, v1::JobSpec& spec);

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_IMPORT_H_
