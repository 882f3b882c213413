#include "trainer/weights/safetensors_header.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "trainer/error.h"

namespace muster::trainer {
namespace {

using Json = nlohmann::json;

constexpr uint64_t kMaxHeaderBytes = 16 << 20;
constexpr int kMaxNesting = 8;

Json ParseJson(std::string_view text) {
  return Json::parse(
      text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        if (depth > kMaxNesting)
          throw InputError("its header is nested too deeply");
        return true;
      });
}

ModelSpec SpecIn(const Metadata& metadata) {
  if (metadata.at("muster_model") != kModelFormatVersion)
    throw InputError("a newer muster-train wrote it, in format " +
                     metadata.at("muster_model"));
  const std::array<int64_t, 3> shape = ParseJson(metadata.at("shape"));
  ModelSpec spec = {metadata.at("model"),
                    shape[0],
                    shape[1],
                    shape[2],
                    ParseJson(metadata.at("classes")),
                    ParseJson(metadata.at("mean")),
                    ParseJson(metadata.at("deviation"))};
  if ((spec.channels != 1 && spec.channels != 3) ||
      std::ssize(spec.mean) != spec.channels ||
      spec.deviation.size() != spec.mean.size() || spec.classes.empty() ||
      std::min(spec.height, spec.width) < 6 ||
      std::max(spec.height, spec.width) > 1 << 14)
    throw InputError("its metadata is damaged");
  return spec;
}

}  // namespace

SafetensorsHeader ReadSafetensorsHeader(std::string_view file) {
  uint64_t length = 0;
  file.remove_prefix(
      file.copy(reinterpret_cast<char*>(&length), sizeof(length)));
  if (length > std::min<uint64_t>(file.size(), kMaxHeaderBytes))
    throw InputError("it is cut short");
  const std::string_view data = file.substr(length);
  SafetensorsHeader header;
  try {
    const Json entries = ParseJson(file.substr(0, length));
    for (const auto& [name, entry] : entries.items()) {
      if (name == "__metadata__") {
        if (entry.contains("muster_model")) header.spec = SpecIn(entry);
        continue;
      }
      const std::array<uint64_t, 2> range = entry.at("data_offsets");
      if (range[0] > range[1] || range[1] > data.size())
        throw InputError("it is cut short");
      header.entries.push_back({name, entry.at("dtype"), entry.at("shape"),
                                data.substr(range[0], range[1] - range[0])});
    }
  } catch (const Json::exception&) {
    throw InputError("its header is damaged");
  } catch (const std::out_of_range&) {
    throw InputError("its metadata is damaged");
  }
  return header;
}

}  // namespace muster::trainer
