// LibTorch cannot export ONNX, and the trainer must build without Protobuf, so
// the few messages are written here.

#include "trainer/export/onnx.h"

#include <ATen/ops/tensor.h>

#include <vector>

#include "trainer/models/architecture.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

// Old enough for the runtimes that people have.
constexpr int kIrVersion = 7;
constexpr int kOpset = 13;
constexpr int kFloatType = 1;

// A protobuf message as it is written. The numbers of the fields, below, are
// those of onnx.proto.
class Message {
 public:
  Message& Integer(int field, int64_t value) {
    Varint(field << 3);
    return Varint(value);
  }
  Message& Float(int field, float value) {
    Varint(field << 3 | 5);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
    return *this;
  }
  Message& Text(int field, std::string_view text) {
    Varint(field << 3 | 2).Varint(text.size()).bytes.append(text);
    return *this;
  }
  Message& Part(int field, const Message& part) {
    return Text(field, part.bytes);
  }

  std::string bytes;

 private:
  Message& Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
    return *this;
  }
};

// AttributeProto: name 1, f 2, i 3, ints 8, type 20.
Message FloatAttribute(const char* name, double value) {
  return Message()
      .Text(1, name)
      .Float(2, static_cast<float>(value))
      .Integer(20, 1);
}
Message IntegerAttribute(const char* name, int64_t value) {
  return Message().Text(1, name).Integer(3, value).Integer(20, 2);
}
Message RepeatedAttribute(const char* name, int64_t value, int times) {
  Message attribute = Message().Text(1, name).Integer(20, 7);
  for (int i = 0; i < times; ++i) attribute.Integer(8, value);
  return attribute;
}

// ValueInfoProto, of floats whose first dimension is free.
Message ValueInfo(const char* name, const std::vector<int64_t>& sizes) {
  Message shape = Message().Part(1, Message().Text(2, "N"));
  for (const int64_t size : sizes) shape.Part(1, Message().Integer(1, size));
  return Message().Text(1, name).Part(
      2, Message().Part(1, Message().Integer(1, kFloatType).Part(2, shape)));
}

// GraphProto: node 1, name 2, initializer 5, input 11, output 12. Values go by
// their names.
class Graph {
 public:
  Graph(const ModelSpec& spec, const NamedTensors& tensors)
      : tensors_(tensors) {
    const auto constant = [&](const char* name,
                              const std::vector<double>& values) {
      return Constant(name, at::tensor(values).view({1, -1, 1, 1}));
    };
    std::string x = Node("Sub", {"image", constant("mean", spec.mean)});
    x = Node("Div", {x, constant("deviation", spec.deviation)});
    std::string shortcut;
    for (const Layer& layer : LayersOf(spec)) {
      if (layer.kind == Layer::kFork) shortcut = x;
      std::string& track = layer.on_shortcut ? shortcut : x;
      track = layer.kind == Layer::kJoin ? Node("Add", {x, shortcut})
                                         : Apply(layer, track);
    }
    message.Part(1, Message().Text(1, x).Text(2, "logits").Text(4, "Identity"))
        .Text(2, spec.name)
        .Part(11, ValueInfo("image", {spec.channels, spec.height, spec.width}))
        .Part(12, ValueInfo("logits", {std::ssize(spec.classes)}));
  }

  Message message;

 private:
  // TensorProto: dims 1, data_type 2, name 8, raw_data 9.
  std::string Constant(const std::string& name, const at::Tensor& tensor) {
    Message constant;
    for (const int64_t size : tensor.sizes()) constant.Integer(1, size);
    std::string values;
    AppendValues(tensor.to(at::kFloat), values);
    message.Part(5,
                 constant.Integer(2, kFloatType).Text(8, name).Text(9, values));
    return name;
  }

  // NodeProto: input 1, output 2, name 3, op_type 4, attribute 5.
  std::string Node(const char* operation,
                   const std::vector<std::string>& inputs,
                   const std::vector<Message>& attributes = {}) {
    std::string output = Concat(operation, "_", ++nodes_);
    Message node;
    for (const std::string& input : inputs) node.Text(1, input);
    node.Text(2, output).Text(3, output).Text(4, operation);
    for (const Message& attribute : attributes) node.Part(5, attribute);
    message.Part(1, node);
    return output;
  }

  std::string Apply(const Layer& layer, const std::string& x) {
    std::vector<std::string> inputs = {x};
    for (const char* part :
         {".weight", ".bias", ".running_mean", ".running_var"}) {
      if (const auto found = tensors_.find(layer.name + part);
          found != tensors_.end())
        inputs.push_back(Constant(found->first, found->second));
    }
    const std::vector<Message> window = {
        RepeatedAttribute("kernel_shape", layer.kernel, 2),
        RepeatedAttribute("strides", layer.stride, 2),
        RepeatedAttribute("pads", layer.padding, 4)};
    switch (layer.kind) {
      case Layer::kConvolution:
        return Node("Conv", inputs, window);
      case Layer::kPooledConvolution:
        return Node("Relu",
                    {Apply({.kind = Layer::kMaxPool, .kernel = 2, .stride = 2},
                           Node("Conv", inputs, window))});
      case Layer::kBatchNorm:
        return Node("BatchNormalization", inputs,
                    {FloatAttribute("epsilon", kBatchNormEpsilon)});
      case Layer::kRelu:
        return Node("Relu", inputs);
      case Layer::kMaxPool:
        return Node("MaxPool", inputs, window);
      case Layer::kMeanOverImage:
        return Node("Flatten", {Node("GlobalAveragePool", inputs)});
      case Layer::kFlatten:
        return Node("Flatten", inputs);
      case Layer::kLinear:
        return Node("Gemm", inputs, {IntegerAttribute("transB", 1)});
      case Layer::kDropout:
      case Layer::kFork:
      case Layer::kJoin:
        break;
    }
    return x;
  }

  const NamedTensors& tensors_;
  int nodes_ = 0;
};

}  // namespace

// ModelProto: ir_version 1, producer_name 2, doc_string 6, graph 7,
// opset_import 8, metadata_props 14.
std::string EncodeOnnx(const ModelSpec& spec, const NamedTensors& tensors) {
  Message model;
  model.Integer(1, kIrVersion)
      .Text(2, "muster-train")
      .Text(6, Concat("Takes upright ", spec.channels == 1 ? "grey" : "RGB",
                      " images, scaled and cut in the middle to ", spec.height,
                      " by ", spec.width,
                      ", with values from 0 to 1. It normalises them itself."))
      .Part(7, Graph(spec, tensors).message)
      .Part(8, Message().Text(1, "").Integer(2, kOpset));
  const Metadata metadata = MetadataOf(spec);
  for (const char* key : {"muster_model", "model", "classes"})
    model.Part(14, Message().Text(1, key).Text(2, metadata.at(key)));
  return std::move(model.bytes);
}

}  // namespace muster::trainer
