#include "cli/import/import.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::cli {

absl::StatusOr<const Field*> Import::Load(const Field& reference) {
  const Path path = reference.Locate(reference.Text());
  for (const Field& document : documents) {
    if (document.file == path.native()) return &document;
  }
  const absl::StatusOr<std::string> text = ReadDocumentText(path);
  if (!text.ok())
    return reference.Error(text.status().message(),
                           "; paths start from the folder of this file");
  ASSIGN_OR_RETURN(Field document, ParseDocument(path, *text));
  document["$schema"].MarkRead();
  return &documents.emplace_back(std::move(document));
}

void Import::Remark(const Field& field, const std::string& text) {
  if (said.insert(text).second)
    remarks.push_back(absl::StrCat(field.Place(), ": ", Printable(text)));
}

void Import::Lack(const Field& field, const std::string& text) {
  if (said.insert(text).second)
    lacks.push_back(absl::StrCat(field.Place(), ": ", Printable(text)));
}

bool Import::TakeInput(const std::string& flag_name, const std::string& name,
                       JobRequest& job) {
  for (const auto& [candidate, input] : given.spec.inputs()) {
    if (!absl::EqualsIgnoreCase(AsVariableName(candidate),
                                AsVariableName(flag_name)))
      continue;
    (*job.spec.mutable_inputs())[name] = input;
    if (given.inputs.contains(candidate))
      job.inputs[name] = Absolute(given.inputs.at(candidate));
    taken_inputs.insert(candidate);
    return true;
  }
  return false;
}

std::string AsVariableName(std::string_view name) {
  std::string plain(name);
  for (char& c : plain) {
    if (!absl::ascii_isalnum(c)) c = '_';
  }
  return plain;
}

bool IsPlainWord(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+=.,:/@%", c);
  });
}

void SetBashLine(const std::string& line, v1::JobSpec& spec) {
  spec.clear_command();
  spec.add_command("bash");
  spec.add_command("-c");
  spec.add_command(line);
}

std::string UnderMpirun(const std::string& line, v1::JobSpec& spec) {
  spec.set_mpi(true);
  return "mpirun -np \"$MUSTER_SLOTS\" bash -c " + ShellLine({&line, 1});
}

}  // namespace muster::cli
