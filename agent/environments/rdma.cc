#include "agent/environments/rdma.h"

#include <algorithm>
#include <string>

namespace muster::agent {
namespace {

constexpr char kVerbsLibrary[] = "libibverbs.so.1";

// Empty if there is none. Links are not followed, since an image's may only
// make sense from inside.
Path FolderOfVerbs(const Path& root) {
  for (const char* folder : {"usr/lib/x86_64-linux-gnu", "usr/lib64", "usr/lib",
                             "usr/local/lib", "opt/conda/lib"}) {
    if (std::ranges::count(NamesIn(root / folder), kVerbsLibrary) > 0)
      return root / folder;
  }
  return {};
}

}  // namespace

bool LacksRdmaLibraries(const Path& node_root, const Path& image_root) {
  return Exists(node_root / "dev/infiniband") &&
         FolderOfVerbs(image_root).empty();
}

std::vector<Path> FindRdmaLibraries(const Path& root) {
  const Path folder = FolderOfVerbs(root);
  if (folder.empty()) return {};
  std::vector<Path> libraries;
  for (const char* name :
       {kVerbsLibrary, "librdmacm.so.1", "libmlx5.so.1", "libefa.so.1",
        "libnl-3.so.200", "libnl-route-3.so.200"}) {
    if (Exists(folder / name)) libraries.push_back(folder / name);
  }
  for (const std::string& driver : NamesIn(folder / "libibverbs"))
    libraries.push_back(folder / "libibverbs" / driver);
  return libraries;
}

}  // namespace muster::agent
