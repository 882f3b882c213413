#include "trainer/checkpoint/checkpoint_writer.h"

#include <algorithm>
#include <ctime>
#include <exception>
#include <fstream>
#include <iostream>

#include "trainer/error.h"
#include "trainer/export/json.h"
#include "trainer/files.h"

namespace muster::trainer {
namespace {

constexpr int kPausePerCost = 100;
constexpr std::chrono::seconds kShortestPause(1);
constexpr size_t kFilesKept = 2;

// Time that the background spends waiting for a core or the disk costs the
// training nothing.
std::chrono::nanoseconds CpuTimeOfThisThread() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) +
         std::chrono::nanoseconds(time.tv_nsec);
}

// Oldest first.
std::deque<std::string> CheckpointsIn(const std::filesystem::path& folder) {
  std::deque<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (std::string name = entry.path().filename();
        name.starts_with("step-") && name.ends_with(".safetensors"))
      names.push_back(std::move(name));
  }
  std::ranges::sort(names, {}, [](const std::string& name) {
    return std::pair(name.size(), name);
  });
  return names;
}

}  // namespace

bool CheckpointWriter::IsDue() const { return Clock::now() >= due_.load(); }

void CheckpointWriter::Write(std::string name, Clock::time_point began,
                             std::function<std::string()> encode) {
  Wait();
  due_ = Clock::time_point::max();
  background_ = std::jthread([this, name = std::move(name),
                              stall = Clock::now() - began,
                              encode = std::move(encode)] {
    try {
      WriteAndCommit(name, encode());
    } catch (const std::exception& error) {
      std::cerr << Concat("Warning: the checkpoint ", name,
                          " was not saved: ", error.what(), "\n");
    }
    due_ = Clock::now() +
           std::max<Clock::duration>(
               kShortestPause, kPausePerCost * (stall + CpuTimeOfThisThread()));
  });
}

void CheckpointWriter::Wait() {
  if (background_.joinable()) background_.join();
}

void CheckpointWriter::WriteAndCommit(const std::string& name,
                                      const std::string& bytes) {
  std::filesystem::create_directories(folder_);
  // In a job, those that are there already came from its earlier attempts.
  if (names_.empty() && !events_file_.empty()) names_ = CheckpointsIn(folder_);
  WriteWholeFile(folder_ / name, bytes);
  if (!events_file_.empty())
    std::ofstream(events_file_, std::ios::app)
        << JsonObject({{"checkpoint", JsonString(name)}}) + "\n";
  std::erase(names_, name);
  names_.push_back(name);
  for (; names_.size() > kFilesKept; names_.pop_front())
    std::filesystem::remove(folder_ / names_.front());
}

}  // namespace muster::trainer
