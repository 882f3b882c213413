// What Azure's virtual machines with whole NVIDIA GPUs hold, by the pages on
// GPU-accelerated sizes in Azure's documentation.

#ifndef MUSTER_CLI_IMPORT_AZURE_SIZES_H_
#define MUSTER_CLI_IMPORT_AZURE_SIZES_H_

#include <string_view>

namespace muster::cli {

// Memory is nominal: the machine's kernel and driver report somewhat less.
struct AzureSize {
  std::string_view name;
  int gpus;
  std::string_view gpu_model;
  int gpu_memory_gib;  // Of each GPU.
  int cpus;
  int memory_gib;
};

inline constexpr AzureSize kAzureSizes[] = {
    {"Standard_NC6s_v3", 1, "V100", 16, 6, 112},
    {"Standard_NC12s_v3", 2, "V100", 16, 12, 224},
    {"Standard_NC24s_v3", 4, "V100", 16, 24, 448},
    {"Standard_NC24rs_v3", 4, "V100", 16, 24, 448},
    {"Standard_NC4as_T4_v3", 1, "T4", 16, 4, 28},
    {"Standard_NC8as_T4_v3", 1, "T4", 16, 8, 56},
    {"Standard_NC16as_T4_v3", 1, "T4", 16, 16, 110},
    {"Standard_NC64as_T4_v3", 4, "T4", 16, 64, 440},
    {"Standard_NC24ads_A100_v4", 1, "A100", 80, 24, 220},
    {"Standard_NC48ads_A100_v4", 2, "A100", 80, 48, 440},
    {"Standard_NC96ads_A100_v4", 4, "A100", 80, 96, 880},
    {"Standard_NC40ads_H100_v5", 1, "H100", 94, 40, 320},
    {"Standard_NC80adis_H100_v5", 2, "H100", 94, 80, 640},
    {"Standard_ND40rs_v2", 8, "V100", 32, 40, 672},
    {"Standard_ND96asr_v4", 8, "A100", 40, 96, 900},
    {"Standard_ND96amsr_A100_v4", 8, "A100", 80, 96, 1900},
    {"Standard_ND96isr_H100_v5", 8, "H100", 80, 96, 1900},
    {"Standard_ND96isr_H200_v5", 8, "H200", 141, 96, 1850},
    {"Standard_NV36ads_A10_v5", 1, "A10", 24, 36, 440},
    {"Standard_NV36adms_A10_v5", 1, "A10", 24, 36, 880},
    {"Standard_NV72ads_A10_v5", 2, "A10", 24, 72, 880},
};

}  // namespace muster::cli

#endif  // MUSTER_CLI_IMPORT_AZURE_SIZES_H_
