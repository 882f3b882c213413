#include "agent/health/gpu_faults.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace muster::agent {
namespace {

struct XidMeaning {
  uint64_t number;
  const char* words;
};

constexpr uint64_t kContextSwitchTimeout = 109;
constexpr uint64_t kRecoveryActionChanged = 154;
// A program can cause one, so a few must not take the GPU from everyone.
constexpr int kTimeoutsOfBrokenGpu = 3;

constexpr XidMeaning kXidsForReset[] = {
    {46, "it stopped processing"},
    {48, "a double-bit memory error"},
    {62, "its micro-controller halted"},
    {64, "bad memory could not be remapped"},
    {74, "an NVLink error"},
    {79, "it has fallen off the bus"},
    {95, "an uncontained memory error"},
    {kContextSwitchTimeout, "a context switch timed out"},
    {110, "a security fault"},
    {119, "its system processor failed"},
    {120, "its system processor failed"},
    {136, "an NVLink could not be trained"},
    {140, "an unrecovered memory error"},
    {143, "it failed to initialise"},
    {kRecoveryActionChanged, "the driver asks for a reset"},
    {155, "an NVLink error"},
    {156, "a failed part of it was retired"},
    {158, "a fatal timeout"}};

}  // namespace

std::optional<std::string> XidClassifier::Classify(
    const Xid& xid, std::optional<bool> needs_reset) {
  const auto* meaning =
      std::ranges::find(kXidsForReset, xid.number, &XidMeaning::number);
  if (meaning == std::end(kXidsForReset)) return std::nullopt;
  if (xid.number == kRecoveryActionChanged && !needs_reset.value_or(true))
    return std::nullopt;
  if (xid.number == kContextSwitchTimeout && !needs_reset.value_or(false) &&
      ++context_switch_timeouts_[xid.gpu_uuid] < kTimeoutsOfBrokenGpu)
    return std::nullopt;
  return absl::StrCat("reported Xid ", xid.number, " (", meaning->words, ")");
}

}  // namespace muster::agent
