// The keys that make a job file a sweep.

#ifndef MUSTER_CLI_SUBMIT_SWEEP_KEYS_H_
#define MUSTER_CLI_SUBMIT_SWEEP_KEYS_H_

#include "absl/status/status.h"
#include "common/options/yaml_file.h"
#include "muster/v1/sweep.pb.h"

namespace YAML {  // NOLINT(readability-identifier-naming): the library's.
class Emitter;
}

namespace muster::cli {

YamlKeys SweepKeys();
absl::Status ApplySweepEntry(const YamlEntry& entry, v1::Sweep& sweep);

// Into a map that is open.
void RenderSweepKeys(const v1::Sweep& sweep, YAML::Emitter& out);

}  // namespace muster::cli

#endif  // MUSTER_CLI_SUBMIT_SWEEP_KEYS_H_
