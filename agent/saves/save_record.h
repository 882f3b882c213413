#ifndef MUSTER_AGENT_SAVES_SAVE_RECORD_H_
#define MUSTER_AGENT_SAVES_SAVE_RECORD_H_

#include "absl/status/status.h"
#include "agent/supervisor/task_directory.h"
#include "muster/agent/v1/agent.pb.h"

namespace muster::agent {

// Empty if the task has saved nothing, or the file was lost in a power cut.
v1::SaveRecord ReadSaveRecord(const TaskDirectory& directory);
absl::Status WriteSaveRecord(const TaskDirectory& directory,
                             const v1::SaveRecord& record);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SAVES_SAVE_RECORD_H_
