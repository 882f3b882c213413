#include "common/options/yaml_documents.h"

#include <sstream>

#include "yaml-cpp/eventhandler.h"

namespace muster {
namespace {

// yaml-cpp takes a comma outside of brackets for an empty document, again and
// again, without moving on.
class ProgressCheck final : public YAML::EventHandler {
 public:
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(const Mark& mark) override {
    if (mark.pos == last_start_)
      throw YAML::ParserException(mark, "a stray character, such as a comma");
    last_start_ = mark.pos;
  }
  // NOLINTBEGIN(readability-named-parameter)
  void OnDocumentEnd() override {}
  void OnNull(const Mark&, Anchor) override {}
  void OnAlias(const Mark&, Anchor) override {}
  void OnScalar(const Mark&, const std::string&, Anchor,
                const std::string&) override {}
  void OnSequenceStart(const Mark&, const std::string&, Anchor,
                       Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const Mark&, const std::string&, Anchor, Style) override {}
  void OnMapEnd() override {}
  // NOLINTEND(readability-named-parameter)

 private:
  int last_start_ = -1;
};

}  // namespace

std::vector<YAML::Node> LoadYamlDocuments(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (ProgressCheck check; parser.HandleNextDocument(check);) {
  }
  std::vector<YAML::Node> documents;
  for (const YAML::Node& document : YAML::LoadAll(text)) {
    if (!document.IsNull()) documents.push_back(document);
  }
  return documents;
}

}  // namespace muster
