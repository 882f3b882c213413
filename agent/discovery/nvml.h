#ifndef MUSTER_AGENT_DISCOVERY_NVML_H_
#define MUSTER_AGENT_DISCOVERY_NVML_H_

#include <string>
#include <vector>

#include "muster/v1/node.pb.h"

namespace muster::agent {

struct GpuSurvey {
  std::vector<muster::v1::Gpu> gpus;
  // Why there are none, or why one is missing.
  std::vector<std::string> problems;
};

// Asks the NVIDIA driver's management library. It is loaded at run time, so
// that one agent binary serves nodes with and without GPUs.
GpuSurvey SurveyGpus(const char* library = "libnvidia-ml.so.1");

}  // namespace muster::agent

#endif  // MUSTER_AGENT_DISCOVERY_NVML_H_
