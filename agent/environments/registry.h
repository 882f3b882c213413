// Asks a container registry which image a tag stands for now.
#ifndef MUSTER_AGENT_ENVIRONMENTS_REGISTRY_H_
#define MUSTER_AGENT_ENVIRONMENTS_REGISTRY_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace muster::agent {

struct RegistryImage {
  // Takes what follows docker://. Nothing if that names a digest.
  static std::optional<RegistryImage> Parse(std::string_view reference);

  // As the runtime reads it.
  std::string AddressOf(std::string_view digest) const;

  std::string name;  // As it was given, without the tag.
  std::string host;
  std::string repository;
  std::string tag;
};

// Like sha256:..., by way of curl and with the login of the current account.
absl::StatusOr<std::string> ResolveTag(const RegistryImage& image);

}  // namespace muster::agent

#endif  // MUSTER_AGENT_ENVIRONMENTS_REGISTRY_H_
