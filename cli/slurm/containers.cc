#include "cli/slurm/containers.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/jobs/mount.h"

namespace muster::slurm {
namespace {

std::string FromHere(const std::string& path) {
  return path.starts_with('/') ? path : Absolute(path).native();
}

// From [USER@][REGISTRY#]IMAGE[:TAG], or a file.
std::string ImageOf(std::string_view text) {
  if (absl::StrContains(text, "-archive:") || text.starts_with("oci:"))
    return std::string(text);
  if (text.starts_with('/') || text.starts_with('.') ||
      text.ends_with(".sqsh") || text.ends_with(".sif"))
    return FromHere(std::string(text));
  absl::ConsumePrefix(&text, "docker://");
  if (const size_t user = text.find('@');
      absl::StrContains(text, '#') && user < text.find('#'))
    text.remove_prefix(user + 1);
  return absl::StrReplaceAll(text, {{"#", "/"}});
}

// From SOURCE[:PLACE[:FLAG+FLAG]].
absl::StatusOr<std::string> MountOf(const std::string& text) {
  std::vector<std::string> parts =
      absl::StrSplit(text, absl::MaxSplits(':', 2));
  parts.resize(3);
  const std::vector<std::string> options = absl::StrSplit(parts[2], '+');
  const std::string source = FromHere(parts[0]);
  std::string mount =
      absl::StrCat(source, ":", parts[1].empty() ? source : parts[1],
                   std::ranges::count(options, "ro") > 0 ? ":ro" : "");
  RETURN_IF_ERROR(At("--container-mounts", Mount::Parse(mount).status()));
  return mount;
}

}  // namespace

absl::StatusOr<Container> ContainerOf(const Flags& flags) {
  if (flags.Get("container-image").empty()) {
    for (const char* name : {"container-image", "container-mounts",
                             "container-name", "container-workdir"}) {
      if (flags.Has(name))
        return Refusal("--", name,
                       " needs an image in --container-image, since no "
                       "container outlasts its step");
    }
    return Container();
  }
  Container container = {.image = ImageOf(flags.Get("container-image")),
                         .directory = flags.Get("container-workdir")};
  for (const std::string& text : flags.List("container-mounts")) {
    ASSIGN_OR_RETURN(container.mounts.emplace_back(), MountOf(text));
  }
  return container;
}

}  // namespace muster::slurm
