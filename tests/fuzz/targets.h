#ifndef MUSTER_TESTS_FUZZ_TARGETS_H_
#define MUSTER_TESTS_FUZZ_TARGETS_H_

#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"

namespace muster::fuzz {

// Each takes any bytes, and must neither crash nor hang. They run in a folder
// of their own.

// text_targets.cc
void FuzzValues(std::string_view input);
void FuzzSlurmValues(std::string_view input);
void FuzzIgnoreRules(std::string_view input);
void FuzzJobFile(std::string_view input);
void FuzzSlurmScript(std::string_view input);
void FuzzTrace(std::string_view input);

// message_targets.cc
void FuzzEvents(std::string_view input);
void FuzzMessages(std::string_view input);

// agent_targets.cc
void FuzzCurves(std::string_view input);
void FuzzRequirements(std::string_view input);

// trainer_targets.cc
void FuzzStacks(std::string_view input);
void FuzzImages(std::string_view input);
void FuzzLabels(std::string_view input);
void FuzzWeights(std::string_view input);

// Writes a file into that folder, and returns its full path.
Path Saved(const std::string& name, std::string_view content);

// What comes before the first form feed, and what after.
std::pair<std::string_view, std::string_view> Halves(std::string_view input);
std::vector<std::string> WordsOf(std::string_view input);

}  // namespace muster::fuzz

#endif  // MUSTER_TESTS_FUZZ_TARGETS_H_
