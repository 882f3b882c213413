#include "scheduler/blobs/outputs.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/files/manifest.h"

namespace muster::scheduler {
namespace {

constexpr int kMostLinksInARow = 40;  // As in Linux.

std::optional<std::string> PathIn(std::string_view folder,
                                  std::string_view path) {
  if (path == folder || !IsWithin(path, folder)) return std::nullopt;
  return std::string(path.substr(folder.size() + 1));
}

// If the path is taken, the entry goes into `refuge`. Returns its path.
std::string Place(Entries& entries, v1::FileEntry entry,
                  const std::string& path, std::string refuge) {
  // Equal folders should have equal digests.
  entry.clear_modified_ns();
  for (entry.set_path(path); !Agrees(entries, entry); refuge += '_')
    entry.set_path(absl::StrCat(refuge, "/", path));
  return entries.try_emplace(entry.path(), entry).first->first;
}

std::string TargetOf(const v1::FileEntry& link) {
  return (Path(link.path()).parent_path() / link.link_target() / "")
      .lexically_normal()
      .parent_path();
}

// The path that the link leads to in the end.
std::string Resolve(const Entries& entries, const v1::FileEntry& link) {
  std::string path = TargetOf(link);
  for (int hops = 0; hops < kMostLinksInARow; ++hops) {
    const auto next = entries.find(path);
    if (next == entries.end() || next->second.kind() != v1::FILE_KIND_LINK)
      return path;
    path = TargetOf(next->second);
  }
  return "";
}

std::set<std::string> NamesOfCheckpoints(const Job& job) {
  std::set<std::string> names;
  for (const Checkpoint& checkpoint : job.checkpoints)
    names.insert(checkpoint.name);
  if (const Attempt* attempt = job.LiveAttempt()) {
    for (const Task& task : attempt->tasks) names.insert(task.part.checkpoint);
  }
  return names;
}

// The job has only its last few names, so older ones are known by their form.
bool IsInThisOrOlder(const std::string& path, const std::string& checkpoint) {
  return checkpoint == "." || IsWithin(path, checkpoint) ||
         (IsWithin(WithoutNumbers(path), WithoutNumbers(checkpoint)) &&
          strverscmp(path.c_str(), checkpoint.c_str()) < 0);
}

void ReplaceBrokenLinks(const Entries& saved,
                        const std::map<std::string, std::string>& places,
                        Entries& outputs) {
  for (const auto& [path, place] : places) {
    const v1::FileEntry& link = saved.at(path);
    if (link.kind() != v1::FILE_KIND_LINK) continue;
    const auto kept = places.find(TargetOf(link));
    if (kept != places.end() && kept->second == TargetOf(outputs.at(place)))
      continue;
    const std::string target = Resolve(saved, link);
    // A link to a folder above it would copy all the rest.
    if (IsWithin(path, target)) continue;
    for (auto& [source, entry] : Within(saved, target)) {
      if (outputs.size() >= kMaxManifestEntries) return;
      entry.set_path(place + source.substr(target.size()));
      entry.clear_modified_ns();
      Overwrite(outputs, std::move(entry));
    }
  }
}

}  // namespace

Entries OutputsIn(const Entries& saved, const Job& job) {
  Entries outputs;
  std::map<std::string, std::string> places;  // By the path in `saved`.
  for (const auto& [path, entry] : saved) {
    if (const std::optional<std::string> rest = PathIn(kSavedOutputs, path))
      places[path] = Place(outputs, entry, *rest, "");
  }
  const std::set<std::string> committed = NamesOfCheckpoints(job);
  const auto is_committed = [&](const std::string& path) {
    return std::ranges::any_of(committed, [&](const std::string& name) {
      return IsInThisOrOlder(path, name);
    });
  };
  for (const auto& [path, entry] : saved) {
    if (places.contains(path)) continue;
    const std::optional<std::string> name = PathIn(kSavedCheckpoints, path);
    if (name && is_committed(*name)) continue;
    const std::string place =
        name ? path : PathIn(kSavedWork, path).value_or(path);
    // Outside ./outputs, an empty folder is no result.
    places[path] = entry.kind() == v1::FILE_KIND_DIRECTORY
                       ? place
                       : Place(outputs, entry, place, "outside-outputs");
  }
  ReplaceBrokenLinks(saved, places, outputs);
  return outputs;
}

Entries MergeNodes(std::span<const NodeFiles> nodes) {
  Entries merged;
  for (const bool inherited : {false, true}) {
    for (const auto& [node, entries] : nodes) {
      for (auto [path, entry] : entries) {
        if (entry.inherited() != inherited ||
            ((inherited || node.empty()) && !Agrees(merged, entry)))
          continue;
        entry.clear_inherited();
        Place(merged, entry, path, node);
      }
    }
  }
  return merged;
}

Entries CheckpointIn(const Entries& saved, const std::string& name) {
  Entries checkpoint;
  for (auto& [path, entry] : Within(
           saved, name == "." ? kSavedCheckpoints
                              : absl::StrCat(kSavedCheckpoints, "/", name))) {
    if (const std::optional<std::string> rest = PathIn(kSavedCheckpoints, path))
      Place(checkpoint, std::move(entry), *rest, "");
  }
  return checkpoint;
}

}  // namespace muster::scheduler
