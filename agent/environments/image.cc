#include "agent/environments/image.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "agent/environments/registry.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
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

Path FolderOf(const Path& store, const ImageSource& source) {
  return store / ImageKey(source);
}

absl::StatusOr<Image> Unpack(const Path& runtime, const ImageSource& source,
                             Build build, const BuildWatcher& watcher) {
  Image image = {.runtime = runtime, .sandbox = build.folder() / "sandbox"};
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

// Returns the digest that the job is to run with, or "" if only pulling the tag
// can tell.
absl::StatusOr<std::string> PinTag(const RegistryImage& tagged,
                                   const std::string& reference,
                                   const Path& last_seen,
                                   const BuildWatcher& watcher) {
  ASSIGN_OR_RETURN(std::string digest, watcher.pin(reference, ""));
  if (!digest.empty()) return digest;
  const absl::StatusOr<std::string> now = ResolveTag(tagged);
  digest = now.ok() ? *now : ReadFile(last_seen, kKiB).value_or("");
  if (!now.ok() && !digest.empty())
    watcher.note(absl::StrCat("the registry did not say what ", reference,
                              " is now (", now.status().message(),
                              "), so the job takes what this node last got"));
  return watcher.pin(reference, digest);
}

}  // namespace

std::string VariableStem(const Path& runtime) {
  return runtime.filename() == "singularity" ? "SINGULARITY" : "APPTAINER";
}

// Unlike --bind, --mount can quote the commas and colons of a path.
std::string MountOption(const Path& source, const Path& destination,
                        bool read_only) {
  const auto field = [](const char* name, const Path& path) {
    return absl::StrCat(",\"", name, "=",
                        absl::StrReplaceAll(path.native(), {{"\"", "\"\""}}),
                        "\"");
  };
  return absl::StrCat("--mount=type=bind", field("source", source),
                      field("destination", destination),
                      read_only ? ",ro" : "");
}

absl::StatusOr<Image> PullImage(const Path& runtime,
                                const std::string& reference, const Path& store,
                                const BuildWatcher& watcher) {
  ASSIGN_OR_RETURN(const ImageSource source, LocateImage(reference));
  if (source.file.native() == reference && IsDirectory(source.file))
    return Image{.runtime = runtime, .sandbox = source.file, .digest = ""};
  const auto unpack = [&](const ImageSource& from) {
    return Unpack(
        runtime, from,
        Build(FolderOf(store, from), "pulling the image " + reference, watcher),
        watcher);
  };
  std::string_view name = source.address;
  const std::optional<RegistryImage> tagged =
      absl::ConsumePrefix(&name, "docker://") ? RegistryImage::Parse(name)
                                              : std::nullopt;
  // The receipt of a pull by the tag, which has that image's digest.
  const Path receipt = FolderOf(store, source) / kEnvironmentReceipt;
  const Path last_seen = FolderOf(store, source).native() + ".last";
  std::string pin;
  if (tagged) {
    ASSIGN_OR_RETURN(
        pin, PinTag(*tagged, reference, Exists(last_seen) ? last_seen : receipt,
                    watcher));
  }
  if (pin.empty() || pin == ReadFile(receipt, kKiB).value_or("")) {
    ASSIGN_OR_RETURN(Image image, unpack(source));
    ASSIGN_OR_RETURN(pin, watcher.pin(reference, image.digest));
    if (pin == image.digest || image.digest.empty()) return image;
  }
  if (!tagged)
    return absl::InvalidArgumentError(absl::StrCat(
        "the image ", reference,
        " here is not the one that the job began with, ", pin,
        "; make it the same on every node, or to take it as it is now, "
        "rerun the job with --image"));
  ASSIGN_OR_RETURN(Image image, unpack({.address = tagged->AddressOf(pin)}));
  ReplaceFile(last_seen, pin, Durability::kSurvivesProcess).IgnoreError();
  return image;
}

}  // namespace muster::agent
