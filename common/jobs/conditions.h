#ifndef MUSTER_COMMON_JOBS_CONDITIONS_H_
#define MUSTER_COMMON_JOBS_CONDITIONS_H_

#include <array>

#include "muster/v1/job.pb.h"

namespace muster {

// What a dependency's condition is called.
struct ConditionNames {
  v1::Dependency::Condition condition;
  const char* option;
  const char* in_slurm;
  const char* verb;  // As in "waiting for job 3 to succeed".
};

inline constexpr auto kConditions = std::to_array<ConditionNames>({
    {v1::Dependency::CONDITION_SUCCESS, "after", "afterok", "succeed"},
    {v1::Dependency::CONDITION_FAILURE, "after_failure", "afternotok", "fail"},
    {v1::Dependency::CONDITION_ANY, "after_any", "afterany", "end"},
    {v1::Dependency::CONDITION_START, "after_start", "after", "start"},
    {v1::Dependency::CONDITION_EACH, "after_each", "aftercorr", "succeed"},
});

inline const ConditionNames& NamesOf(v1::Dependency::Condition condition) {
  for (const ConditionNames& names : kConditions) {
    if (names.condition == condition) return names;
  }
  return kConditions.front();
}

}  // namespace muster

#endif  // MUSTER_COMMON_JOBS_CONDITIONS_H_
