#ifndef MUSTER_COMMON_OPTIONS_YAML_DOCUMENTS_H_
#define MUSTER_COMMON_OPTIONS_YAML_DOCUMENTS_H_

#include <string>
#include <vector>

#include "yaml-cpp/yaml.h"

namespace muster {

// Those that are not empty. As YAML::LoadAll it throws YAML::Exception, but
// unlike that it ends for any text.
std::vector<YAML::Node> LoadYamlDocuments(const std::string& text);

}  // namespace muster

#endif  // MUSTER_COMMON_OPTIONS_YAML_DOCUMENTS_H_
