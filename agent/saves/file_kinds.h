// What a file's name and first bytes say about it.

#ifndef MUSTER_AGENT_SAVES_FILE_KINDS_H_
#define MUSTER_AGENT_SAVES_FILE_KINDS_H_

#include <string>
#include <string_view>

#include "common/files/local_tree.h"

namespace muster::agent {

// By its suffix, such as .pt.
bool HoldsTensors(std::string_view path);
// By that, or by a word such as "checkpoint" or "last" in its path.
bool LooksLikeCheckpoint(std::string_view path);
bool LooksLikeShard(std::string_view path);
bool HasNameOfLog(std::string_view path);
// A lock or a database, whose being open says nothing.
bool StaysOpen(std::string_view path);
// While one exists, muster.checkpoint() is still filling its folder.
bool IsIncompleteMarker(std::string_view path);

// The path with the numbers of checkpoints left out, so that it is the same for
// checkpoint-10/shard-1 and checkpoint-20/shard-1.
std::string SeriesOf(std::string_view path);

// Files that come to rest together.
struct Unit {
  std::string folder;
  // It is one checkpoint, with all below it. Otherwise it is the file's parent.
  bool is_numbered = false;
};
Unit UnitOf(std::string_view path);

struct Probe {
  bool is_open = false;  // For writing.
  // It is a zip or safetensors file, and whether it then lacks its end.
  bool shows_its_end = false;
  bool is_cut_short = false;
  std::string head;
};
Probe ProbeFile(const LocalFile& file);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_SAVES_FILE_KINDS_H_
