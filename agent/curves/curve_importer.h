#ifndef MUSTER_AGENT_CURVES_CURVE_IMPORTER_H_
#define MUSTER_AGENT_CURVES_CURVE_IMPORTER_H_

#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/time/time.h"
#include "agent/curves/log_finder.h"
#include "agent/curves/log_reader.h"
#include "agent/supervisor/task_directory.h"
#include "common/base/file.h"
#include "common/events/event.h"

namespace muster::agent {

// Turns what a task logs with TensorBoard or Lightning into lines of its events
// file. The lines also say how far each file has been read, so an agent that
// adopts the task repeats nothing. It belongs to the task's thread.
class CurveImporter {
 public:
  // `shared_folder` is where the task runs in place, if it does.
  CurveImporter(const TaskDirectory& directory, const Launch& launch,
                Path shared_folder, bool adopted);

  // Reads for a moment, if that is due. Returns whether more is waiting.
  bool ImportSome();
  // For a task that has exited.
  void ImportRest();

 private:
  struct Log {
    std::unique_ptr<LogReader> reader;
    EventOrigin origin = EventOrigin::kTensorBoard;
    int rank = 0;
    // Its size and time when it was last read to its end.
    std::pair<int64_t, int64_t> version;
  };

  struct Findings {
    std::vector<FoundLog> own;
    std::vector<FoundLog> shared;
    absl::Time next_search;
  };

  static Findings Search(const TaskDirectory& directory,
                         const Path& shared_folder);
  void RecallProgress();
  void Admit(const Findings& findings);
  void Admit(const std::vector<FoundLog>& logs, bool shared);
  // Unset for a file of a shared folder that is not this task's.
  std::optional<int> RankOf(const FoundLog& found, bool shared);
  // Returns whether more is waiting at the deadline.
  bool ReadLogs(absl::Time deadline);
  std::string NameOf(const std::string& tag, const Path& file, const Log& log);
  std::string AsLines(const LoggedValues& values, const Path& file,
                      const Log& log);

  const TaskDirectory& directory_;
  const Path shared_folder_;
  const int first_rank_;
  const int ranks_;
  std::map<Path, Log> logs_;
  std::map<std::string, int64_t> taken_before_;  // By the digest of a path.
  std::map<pid_t, int> ranks_of_writers_;
  // The folder that each metric's plain name stands for.
  std::map<std::tuple<EventOrigin, int, std::string>, Path> folders_of_names_;
  absl::Time next_search_;
  std::future<Findings> search_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_CURVES_CURVE_IMPORTER_H_
