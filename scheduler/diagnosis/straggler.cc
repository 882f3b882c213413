#include "scheduler/diagnosis/straggler.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_format.h"

namespace muster::scheduler {
namespace {

constexpr int kLeastSamples = 8;
// Of the time. Beside a rank that is three times as slow it is two thirds.
constexpr double kLeastLead = 0.35;

// The shares of its time that a rank spent at each place.
struct Profile {
  double ShareOf(absl::FunctionRef<bool(const CodePlace&)> counts) const {
    double sum = 0;
    for (const auto& [place, share] : shares) sum += counts(place) ? share : 0;
    return sum;
  }

  int rank = 0;
  std::map<CodePlace, double> shares;
};

// None unless every rank has enough samples.
std::vector<Profile> ProfilesOf(const JobStacks& stacks) {
  std::vector<Profile> profiles;
  for (const StackCapture& capture : stacks.captures) {
    for (const StackCapture::Process& process : capture.processes()) {
      if (!process.is_main()) continue;
      int64_t total = 0;
      for (const auto& sample : process.samples()) total += sample.count();
      if (total < kLeastSamples) return {};
      Profile& profile = profiles.emplace_back(process.rank());
      for (const auto& sample : process.samples()) {
        CodePlace place = CodePlace::Of(sample);
        if (!place.lines.empty()) place.lines.resize(1);
        profile.shares[place] += sample.count() / static_cast<double>(total);
      }
    }
  }
  return profiles;
}

// The place where `one` is more than `other`, by the most.
const CodePlace& MostPeculiar(const Profile& one, const Profile& other) {
  return std::ranges::max_element(
             one.shares, {},
             [&](const auto& entry) {
               const auto same = other.shares.find(entry.first);
               return entry.second -
                      (same == other.shares.end() ? 0 : same->second);
             })
      ->first;
}

std::optional<Straggler> FindBy(
    std::vector<Profile> profiles,
    absl::FunctionRef<bool(const CodePlace&)> is_wait, const char* verdict) {
  std::ranges::stable_sort(profiles, {}, [&](const Profile& profile) {
    return profile.ShareOf(is_wait);
  });
  const Profile& slowest = profiles.front();
  const Profile& usual = profiles[profiles.size() / 2];
  if (usual.ShareOf(is_wait) - slowest.ShareOf(is_wait) < kLeastLead)
    return std::nullopt;
  const CodePlace& busy = MostPeculiar(slowest, usual);
  return Straggler{
      slowest.rank,
      absl::StrFormat(
          "rank %d %s: it was %s for %.0f%% of the time, while "
          "they waited for %.0f%% of it, mostly %s",
          slowest.rank, verdict, busy.Text(), 100 * slowest.shares.at(busy),
          100 * usual.ShareOf(is_wait), MostPeculiar(usual, slowest).Text())};
}

}  // namespace

bool StoodStill(const JobStacks& stacks) {
  for (const StackCapture& capture : stacks.captures) {
    for (const StackCapture::Process& process : capture.processes()) {
      if (!process.is_main() || process.threads().empty()) continue;
      const CodePlace first = CodePlace::Of(process.threads(0));
      for (const StackCapture::Thread& sample : process.samples()) {
        if (CodePlace::Of(sample) != first) return false;
      }
    }
  }
  return std::ranges::all_of(stacks.captures, &StackCapture::watched);
}

std::optional<Straggler> FindStraggler(const JobStacks& stacks) {
  const std::vector<Profile> profiles = ProfilesOf(stacks);
  if (profiles.size() < 2) return std::nullopt;
  if (std::optional<Straggler> found = FindBy(
          profiles, [](const CodePlace& place) { return place.Waits(); },
          "holds the others up"))
    return found;
  // On GPUs a rank waits wherever it first needs a result, as in loss.item().
  // With three ranks or more, that is the place where most of them are.
  if (profiles.size() < 3) return std::nullopt;
  std::map<CodePlace, double> sums;
  for (const Profile& profile : profiles) {
    for (const auto& [place, share] : profile.shares) sums[place] += share;
  }
  const CodePlace& commonest =
      std::ranges::max_element(sums, {}, [](const auto& entry) {
        return entry.second;
      })->first;
  return FindBy(
      profiles,
      [&](const CodePlace& place) {
        return place.Waits() || place == commonest;
      },
      "may hold the others up");
}

}  // namespace muster::scheduler
