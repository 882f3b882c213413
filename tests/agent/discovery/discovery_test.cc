#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "agent/discovery/locality.h"
#include "agent/discovery/node_info.h"
#include "agent/discovery/nvml.h"
#include "common/base/process.h"
#include "common/base/units.h"
#include "tests/support.h"

namespace muster::agent {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<std::unique_ptr<Nvml>> LoadStandIn() {
  return Nvml::Load((ProgramDirectory() / "nvml/libnvidia-ml.so.1").c_str());
}

GpuSurvey SurveyStandIn() { return LoadStandIn().value()->Survey(); }

std::vector<int> Indices(const std::vector<v1::Gpu>& gpus) {
  std::vector<int> indices;
  indices.reserve(gpus.size());
  for (const v1::Gpu& gpu : gpus) indices.push_back(gpu.index());
  return indices;
}

TEST(Nvml, FindsTheGpusThatWorkAndNamesTheOneThatDoesNot) {
  const GpuSurvey survey = SurveyStandIn();
  ASSERT_THAT(Indices(survey.gpus), ElementsAre(0, 1, 3));
  EXPECT_EQ(survey.gpus[2].uuid(), "GPU-30000000-stand-in");
  EXPECT_EQ(survey.gpus[2].model(), "Stand-in 80GB");
  EXPECT_EQ(survey.gpus[2].memory_bytes(), 80 * kGiB);
  EXPECT_THAT(survey.gpus[0].nvlinks(), ElementsAre());
  EXPECT_THAT(survey.gpus[2].nvlinks(), ElementsAre(1));
  EXPECT_THAT(survey.problems,
              ElementsAre(testing::AllOf(HasSubstr("GPU 2"),
                                         HasSubstr("GPU is lost"))));
}

TEST(Nvml, SaysWhyThereAreNone) {
  EXPECT_THAT(Nvml::Load("/no/such/library.so").status().message(),
              HasSubstr("no NVIDIA driver"));
  setenv("NVML_STAND_IN_BROKEN", "1", 1);
  const absl::Status status = LoadStandIn().status();
  unsetenv("NVML_STAND_IN_BROKEN");
  EXPECT_THAT(status.message(), HasSubstr("version mismatch"));
}

TEST(SelectGpus, HonoursVisibleDevicesAndGivesEachGpuToOneSlice) {
  const std::vector<v1::Gpu> gpus = SurveyStandIn().gpus;
  EXPECT_THAT(Indices(SelectGpus(gpus, "3,GPU-1000", {})), ElementsAre(1, 3));
  EXPECT_THAT(Indices(SelectGpus(gpus, "", {})), ElementsAre());
  EXPECT_THAT(Indices(SelectGpus(gpus, std::nullopt, {1, 2})),
              ElementsAre(0, 1));
  EXPECT_THAT(Indices(SelectGpus(gpus, std::nullopt, {2, 2})), ElementsAre(3));
}

// Two sockets of two NUMA nodes of four CPUs. The GPUs a and b are on the first
// NUMA node, and c is on the last.
Locality LocalityOfTwoSockets() {
  const auto part = [](const char* type, int index, int first_cpu, int cpus,
                       const std::string& within) {
    const int nodes = std::max(1, cpus / 4);
    return absl::StrFormat(
        R"(<object type="%1$s" os_index="%2$d" cpuset="%3$#x" )"
        R"(complete_cpuset="%3$#x" nodeset="%4$#x" complete_nodeset="%4$#x">)"
        "%5$s</object>",
        type, index, ((1 << cpus) - 1) << first_cpu,
        ((1 << nodes) - 1) << (first_cpu / 4), within);
  };
  const auto numa = [&](int index, const std::vector<std::string>& buses) {
    std::string within = part("NUMANode", index, 4 * index, 4, "");
    for (int cpu = 4 * index; cpu < 4 * (index + 1); ++cpu)
      within += part("PU", cpu, cpu, 1, "");
    for (const std::string& bus : buses)
      absl::StrAppend(&within, R"(<object type="PCIDev" pci_busid="0000:)", bus,
                      R"(:00.0" pci_type="0302 [10de:2330] [0000:0000] a1"/>)");
    return part("Die", index, 4 * index, 4, within);
  };
  const TempFolder folder;
  WriteFile(
      folder / "machine.xml",
      absl::StrCat(
          R"(<topology version="2.0">)",
          part("Machine", 0, 0, 16,
               part("Package", 0, 0, 8, numa(0, {"01", "02"}) + numa(1, {})) +
                   part("Package", 1, 8, 8, numa(2, {}) + numa(3, {"c1"}))),
          "</topology>"));
  setenv("HWLOC_XMLFILE", (folder / "machine.xml").c_str(), 1);
  Locality locality({{"a", "0000:01:00.0"},
                     {"b", "0000:02:00.0"},
                     {"c", "0000:c1:00.0"},
                     {"unknown", "0000:ff:00.0"}});
  unsetenv("HWLOC_XMLFILE");
  return locality;
}

TEST(Locality, GivesTheNearestCpusThatAreEnoughForAllTheGpusThere) {
  const Locality locality = LocalityOfTwoSockets();
  const auto near = [&](const std::vector<std::string>& gpus, int64_t cpus) {
    return absl::StrJoin(locality.CpusNear(gpus, 1000 * cpus), " ");
  };
  EXPECT_EQ(near({"a"}, 2), "0 1 2 3");
  EXPECT_EQ(near({"a"}, 3), "0 1 2 3 4 5 6 7");
  EXPECT_EQ(near({"a"}, 5), "");
  EXPECT_EQ(near({"c"}, 4), "12 13 14 15");
  EXPECT_EQ(near({"b", "c"}, 2), "0 1 2 3 12 13 14 15");
  EXPECT_EQ(near({"a", "unknown"}, 1), "");
}

}  // namespace
}  // namespace muster::agent
