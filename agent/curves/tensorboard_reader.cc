// An event file is a row of records: a length of 8 bytes, its checksum, that
// many bytes of an Event, and their checksum.

#include <bit>
#include <cmath>
#include <cstring>
#include <optional>
#include <set>
#include <string_view>

#include "absl/crc/crc32c.h"
#include "agent/curves/log_reader.h"
#include "common/base/file.h"
#include "common/base/units.h"
#include "muster/tensorboard/v1/event.pb.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

namespace board = ::muster::tensorboard::v1;

constexpr int64_t kEventStretchBytes = 2 * kMiB;
// Larger ones hold pictures or graphs, and are passed over unread.
constexpr uint64_t kLargestRecordRead = kMiB;
constexpr size_t kRecordHeaderBytes = 12;
constexpr size_t kRecordFrameBytes = 16;
constexpr int kFloatTensor = 1;
constexpr int kDoubleTensor = 2;

template <typename Number>
Number NumberAt(std::string_view bytes) {
  Number number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof(number));
  return number;
}

// Whether the first `length` bytes are followed by their checksum.
bool IsIntact(std::string_view bytes, size_t length) {
  const auto sum =
      static_cast<uint32_t>(absl::ComputeCrc32c(bytes.substr(0, length)));
  return std::rotr(sum, 15) + 0xa282ead8 ==
         NumberAt<uint32_t>(bytes.substr(length));
}

std::optional<double> ScalarIn(const board::Tensor& tensor) {
  if (tensor.floats_size() == 1) return tensor.floats(0);
  if (tensor.doubles_size() == 1) return tensor.doubles(0);
  const std::string& content = tensor.content();
  if (tensor.type() == kFloatTensor && content.size() == sizeof(float))
    return NumberAt<float>(content);
  if (tensor.type() == kDoubleTensor && content.size() == sizeof(double))
    return NumberAt<double>(content);
  return std::nullopt;
}

std::string AsJson(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void AddHyperparameters(const std::string& content, LoggedValues& values) {
  board::Hyperparameters logged;
  if (!logged.ParseFromString(content)) return;
  for (const auto& [name, value] : logged.session().values()) {
    if (value.has_string_value())
      values.params[name] = AsJson(value.string_value());
    if (value.has_bool_value())
      values.params[name] = AsJson(value.bool_value());
    if (value.has_number_value() && std::isfinite(value.number_value()))
      values.params[name] = ExactNumber(value.number_value());
  }
}

void AddTrainingArguments(const std::string& text, LoggedValues& values) {
  const nlohmann::json arguments = nlohmann::json::parse(
      text,
      [](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) {
        return depth <= 1;
      },
      /*allow_exceptions=*/false);
  if (!arguments.is_object()) return;
  for (const auto& [name, value] : arguments.items()) {
    if (value.is_primitive() && !value.is_null())
      values.params[name] = AsJson(value);
  }
}

class TensorBoardReader final : public LogReader {
 public:
  bool ReadSome(int file, LoggedValues& values) override {
    std::string stretch;
    if (!ReadInto(file, offset_, kEventStretchBytes, "", stretch).ok())
      return false;
    const int64_t start = offset_;
    // As in TensorBoard, nothing after a damaged record is read.
    for (std::string_view rest = stretch; rest.size() >= kRecordHeaderBytes &&
                                          IsIntact(rest, sizeof(uint64_t));) {
      const auto length = NumberAt<uint64_t>(rest);
      if (length > kLargestRecordRead) {
        offset_ += static_cast<int64_t>(std::min(length, uint64_t{1} << 40) +
                                        kRecordFrameBytes);
        break;
      }
      if (rest.size() < length + kRecordFrameBytes ||
          !IsIntact(rest.substr(kRecordHeaderBytes), length))
        break;
      Take(rest.substr(kRecordHeaderBytes, length), values);
      rest.remove_prefix(length + kRecordFrameBytes);
      offset_ += static_cast<int64_t>(length + kRecordFrameBytes);
    }
    return offset_ > start;
  }

 private:
  void Take(std::string_view record, LoggedValues& values) {
    const bool is_new = TakeRecord();
    if (!event_.ParseFromString(record)) return;
    for (const board::Value& value : event_.summary().values()) {
      const board::Metadata::Plugin& plugin = value.metadata().plugin();
      if (plugin.name() == "scalars") scalar_tensors_.insert(value.tag());
      if (!is_new) continue;
      std::optional<double> scalar;
      if (value.has_simple_value()) {
        scalar = value.simple_value();
      } else if (scalar_tensors_.contains(value.tag())) {
        scalar = ScalarIn(value.tensor());
      } else if (plugin.name() == "hparams") {
        AddHyperparameters(plugin.content(), values);
      } else if (value.tag() == "args/text_summary" &&
                 value.tensor().strings_size() == 1) {
        AddTrainingArguments(value.tensor().strings(0), values);
      }
      if (!scalar) continue;
      Event::Series& series = values.series[value.tag()];
      series.steps.push_back(event_.step());
      series.values.push_back(*scalar);
    }
  }

  int64_t offset_ = 0;
  std::set<std::string> scalar_tensors_;  // By tag.
  board::Event event_;                    // Its memory serves each record.
};

}  // namespace

std::unique_ptr<LogReader> MakeTensorBoardReader() {
  return std::make_unique<TensorBoardReader>();
}

}  // namespace muster::agent
