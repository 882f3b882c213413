#include <fcntl.h>

#include <string>
#include <tuple>

#include "absl/log/check.h"
#include "agent/curves/log_finder.h"
#include "agent/curves/log_reader.h"
#include "agent/curves/wandb_link.h"
#include "agent/environments/project.h"
#include "agent/supervisor/shell_terminal.h"
#include "nlohmann/json.hpp"
#include "tests/fuzz/targets.h"
#include "tests/support/event_records.h"

namespace muster::fuzz {

void FuzzCurves(std::string_view input) {
  // The fuzzer would never guess a checksum.
  for (const std::string& content :
       {std::string(input), AsEventRecord(input)}) {
    const absl::StatusOr<UniqueFd> file = Open(Saved("log", content), O_RDONLY);
    for (const auto make :
         {agent::MakeTensorBoardReader, agent::MakeCsvLogReader,
          agent::MakeHparamsReader}) {
      agent::LoggedValues values;
      for (const auto reader = make(); reader->ReadSome(file->get(), values);) {
      }
      for (const auto& [name, value] : values.params)
        CHECK(nlohmann::json::accept(value)) << value;
    }
  }
  std::ignore = agent::WandbLinkIn(input);
  std::ignore = agent::WriterOf(std::string(input));
  std::string output(input);
  agent::SilenceQueries(output, 0);
  CHECK_EQ(output.size(), input.size());
}

void FuzzRequirements(std::string_view input) {
  const auto [text, named] = Halves(input);
  Saved("base.txt", named);
  Entries entries;
  for (const char* path : {"base.txt", "lib/setup.py", "pyproject.toml"})
    entries[path].set_digest("0");
  std::ignore =
      agent::Project(Absolute("."), entries).KeyOfRequirements(text, "a.txt");
}

}  // namespace muster::fuzz
