#include "agent/tasks/tool_caches.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/substitute.h"
#include "agent/cache/environment_list.h"

namespace muster::agent {

ToolCaches PrepareToolCaches(const Path& store, const UnixAccount& account,
                             const BuildWatcher& watcher) {
  const Path folder = store / "caches/tools";
  const Path receipt = folder / kEnvironmentReceipt;
  watcher.hold(folder);
  if (utimensat(AT_FDCWD, receipt.c_str(), nullptr, 0) != 0 &&
      !(MakeDirectories(folder).ok() && Open(receipt, O_WRONLY | O_CREAT).ok()))
    return {};
  // PyTorch would use TMPDIR, which goes with the job. Triton would use the
  // home, where nodes that share it get in each other's way.
  ToolCaches caches = {
      .variables = {{"TORCHINDUCTOR_CACHE_DIR", folder / "torchinductor"},
                    {"TRITON_CACHE_DIR", folder / "triton"}},
      .folders = {folder}};
  const Path own = Path(account.home) / ".cache";
  if (faccessat(AT_FDCWD, Exists(own) ? own.c_str() : account.home.c_str(),
                W_OK, AT_EACCESS) != 0) {
    caches.variables["XDG_CACHE_HOME"] = folder;
    caches.variables["CUDA_CACHE_PATH"] = folder / "cuda";
  }
  // People link these to a larger disk.
  for (const Path& link : {own, own / "huggingface"}) {
    if (std::error_code error;
        std::filesystem::is_symlink(link, error) && IsDirectory(link))
      caches.folders.push_back(Absolute(link));
  }
  return caches;
}

std::string DropImagesCaches(const std::map<std::string, std::string>& given) {
  std::string lines =
      R"sh(is_mounted() { [ -w "$1" ] && [ "$(stat -Lc %d "$1" 2>&-)" != "$(stat -c %d / 2>&-)" ]; }
)sh";
  for (const char* name : {"XDG_CACHE_HOME", "HF_HOME", "TORCH_HOME",
                           "PIP_CACHE_DIR", "UV_CACHE_DIR"}) {
    if (!given.contains(name))
      absl::SubstituteAndAppend(
          &lines,
          R"sh([ -z "$$$0" ] || is_mounted "$$$0" || [ -n "$$(ls -A "$$$0" 2>&-)" ] || unset $0
)sh",
          name);
  }
  return lines;
}

}  // namespace muster::agent
