#include "agent/environments/image.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

struct ImageSource {
  std::string address;  // As the runtime reads it.
  Path file = {};       // What holds the image, if that is on the node.
};

absl::StatusOr<ImageSource> LocateImage(const std::string& reference) {
  ImageSource source = {.address = reference};
  for (const std::string_view scheme :
       {"docker-archive:", "oci-archive:", "oci:"}) {
    if (!reference.starts_with(scheme)) continue;
    // A tag may follow the path.
    const std::string rest = reference.substr(scheme.size());
    source.file = rest.substr(0, rest.find(':'));
  }
  if (source.file.empty()) {
    if (absl::StrContains(reference, "://") ||
        reference.starts_with("docker-daemon:"))
      return source;
    if (!reference.starts_with('/') && !reference.starts_with('.') &&
        !reference.ends_with(".sif"))
      return ImageSource{.address = "docker://" + reference};
    source.file = reference;
  }
  if (!source.file.is_absolute())
    return absl::InvalidArgumentError(absl::StrCat(
        "the image ", reference,
        " is looked for on the node, so give its full path there"));
  if (!Exists(source.file))
    return absl::InvalidArgumentError(
        absl::StrCat("the node has no image ", source.file.native(),
                     "; copy it there, or keep to nodes that have it with "
                     "--node-label"));
  return source;
}

// Differs once a file on the node has been replaced.
std::string ImageKey(const ImageSource& source) {
  struct stat info = {};
  if (!source.file.empty()) {
    const Path file =
        IsDirectory(source.file) ? source.file / "index.json" : source.file;
    stat(file.c_str(), &info);
  }
  return DigestOf(absl::StrCat(source.address, "\n", info.st_size, " ",
                               info.st_mtim.tv_sec, " ", info.st_mtim.tv_nsec))
      .substr(0, 24);
}

// Of the one image in the runtime's cache, or empty.
std::string ManifestDigest(const Path& cache) {
  const nlohmann::json index = nlohmann::json::parse(
      ReadFile(cache / "cache/blob/index.json", kMiB).value_or(""), nullptr,
      /*allow_exceptions=*/false);
  try {
    return index.at("manifests").at(0).at("digest").get<std::string>();
  } catch (const nlohmann::json::exception&) {
    return "";
  }
}

absl::StatusOr<std::string> ImageFileDigest(const Path& path,
                                            const BuildWatcher& watcher) {
  ASSIGN_OR_RETURN(const UniqueFd file, Open(path, O_RDONLY));
  Hasher hasher;
  for (int64_t offset = 0; !watcher.interrupted(); offset += kMiB) {
    ASSIGN_OR_RETURN(const std::string chunk,
                     ReadAt(file.get(), offset, kMiB, path));
    if (chunk.empty()) return "sha256:" + hasher.Finish();
    hasher.Add(chunk);
  }
  return absl::CancelledError();
}

}  // namespace

std::string VariableStem(const Path& runtime) {
  return runtime.filename() == "singularity" ? "SINGULARITY" : "APPTAINER";
}

absl::StatusOr<Image> PullImage(const Path& runtime,
                                const std::string& reference, const Path& store,
                                const BuildWatcher& watcher) {
  ASSIGN_OR_RETURN(const ImageSource source, LocateImage(reference));
  Image image = {.runtime = runtime, .sandbox = source.file, .digest = ""};
  if (source.file.native() == reference && IsDirectory(source.file))
    return image;

  Build build(store / ImageKey(source), "pulling the image " + reference,
              watcher);
  image.sandbox = build.folder() / "sandbox";
  const auto pull = [&]() -> absl::StatusOr<std::string> {
    // With a cache of its own, no layer stays behind, and the index names this
    // image alone.
    const std::string stem = VariableStem(runtime);
    const std::string scratch = build.Scratch();
    RETURN_IF_ERROR(build.Run({runtime.native(), "build", "--sandbox",
                               image.sandbox.native(), source.address},
                              {absl::StrCat(stem, "_CACHEDIR=", scratch),
                               absl::StrCat(stem, "_TMPDIR=", scratch),
                               absl::StrCat(stem, "_DISABLE_CACHE=false")}));
    std::string digest = ManifestDigest(scratch);
    if (!digest.empty() || source.file.empty() || IsDirectory(source.file))
      return digest;
    return ImageFileDigest(source.file, watcher);
  };
  ASSIGN_OR_RETURN(image.digest, build.Once(pull));
  return image;
}

}  // namespace muster::agent
