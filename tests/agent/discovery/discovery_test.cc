#include "agent/discovery/machine.h"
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

}  // namespace
}  // namespace muster::agent
