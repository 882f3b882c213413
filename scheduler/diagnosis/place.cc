#include "scheduler/diagnosis/place.h"

#include <algorithm>
#include <initializer_list>
#include <ranges>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace muster::scheduler {
namespace {

using Frame = v1::StackGroup::Frame;
using Names = std::initializer_list<std::string_view>;

bool HasAny(std::string_view text, Names parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return absl::StrContains(text, part);
  });
}

bool IsOwnPython(const Frame& frame) {
  return !frame.file().starts_with('<') &&
         !HasAny(frame.file(), {"/site-packages/", "/dist-packages/",
                                "/lib/python", "/lib64/python"});
}

// The call in which it waits for other ranks, or null.
const Frame* FindPythonWait(const StackCapture::Thread& thread) {
  for (const Frame& frame : std::views::reverse(thread.frames())) {
    if (HasAny(frame.file(), {"/distributed/distributed_c10d.py",
                              "/distributed/_functional_collectives.py"}) ||
        (absl::StrContains(frame.file(), "/torch/cuda/") &&
         frame.function() == "synchronize"))
      return &frame;
  }
  // DistributedDataParallel's collectives are within calls that also compute.
  const Frame& innermost = thread.frames(0);
  return thread.state() != "R" &&
                 HasAny(innermost.file(), {"/torch/autograd/",
                                           "/torch/nn/parallel/distributed.py",
                                           "/torch/distributed/utils.py"})
             ? &innermost
             : nullptr;
}

CodePlace PlaceInPython(const StackCapture::Thread& thread) {
  CodePlace place;
  const auto add = [&](const Frame& frame) {
    if (place.lines.empty() && frame.function() != "<module>")
      place.function = frame.function();
    place.lines.push_back(absl::StrCat(frame.file(), ":", frame.line()));
  };
  for (const Frame& frame : thread.frames()) {
    if (IsOwnPython(frame)) add(frame);
    if (place.lines.empty() && frame.function() == "_try_get_data")
      place.activity = CodePlace::Activity::kWaitsForLoader;
  }
  if (place.lines.empty()) add(thread.frames(0));
  if (const Frame* wait = FindPythonWait(thread)) {
    place.activity = CodePlace::Activity::kWaitsForRanks;
    place.function =
        wait->function().ends_with("backward") ? "backward" : wait->function();
  }
  return place;
}

CodePlace PlaceInNativeCode(const StackCapture::Thread& thread) {
  for (const Frame& frame : std::views::reverse(thread.frames())) {
    if (HasAny(frame.function(),
               {"AllReduce", "Mesh::", "c10d::Work::wait", "gloo::", "nccl",
                "MPI_", "StreamSynchronize", "DeviceSynchronize"}))
      return {CodePlace::Activity::kWaitsForRanks, frame.function()};
  }
  for (const Frame& frame : thread.frames()) {
    if (frame.function() != "?" &&
        !HasAny(frame.file(), {"libc.so", "libc-", "libpthread", "libstdc++"}))
      return {.function = frame.function()};
  }
  // Of a program without symbols, only its last call into a library is known.
  const auto own =
      std::ranges::find_if(thread.frames(), [&](const Frame& frame) {
        return frame.file() != thread.frames(0).file();
      });
  return {.function = std::prev(own)->function()};
}

}  // namespace

CodePlace CodePlace::Of(const StackCapture::Thread& thread) {
  if (thread.frames().empty()) return {};
  return thread.frames(0).line() > 0 ? PlaceInPython(thread)
                                     : PlaceInNativeCode(thread);
}

std::string CodePlace::Text() const {
  std::vector<std::string> parts;
  if (activity == Activity::kWaitsForLoader) {
    parts.emplace_back("waiting for a DataLoader");
  } else if (!function.empty()) {
    parts.push_back("in " + function);
  }
  if (!lines.empty()) parts.push_back("at " + lines.front());
  return parts.empty() ? "at an unknown place" : absl::StrJoin(parts, " ");
}

bool IsFetchingBatch(const StackCapture::Thread& thread) {
  return std::ranges::any_of(thread.frames(), [](const Frame& frame) {
    return frame.file().ends_with("/_utils/fetch.py");
  });
}

std::string NameRanks(const std::vector<int>& ranks) {
  if (ranks.size() == 1) return absl::StrCat("rank ", ranks.front());
  if (ranks.size() > 2) return absl::StrCat(ranks.size(), " ranks");
  return absl::StrCat("ranks ", absl::StrJoin(ranks, " and "));
}

}  // namespace muster::scheduler
