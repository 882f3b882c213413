#include "cli/slurm/constraint.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/slurm/flags.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace muster::slurm {
namespace {

using Features = std::vector<std::string>;  // A node must have them all.
using Alternatives = std::vector<Features>;

constexpr size_t kMostAlternatives = 256;
constexpr int kDeepest = 8;

// Slurm reads from left to right, and gives & no precedence over |.
absl::StatusOr<Alternatives> ReadExpression(std::string_view& text, int nodes,
                                            int depth) {
  const absl::Status malformed = Refusal(
      "write features with & and |, as in 'a100&nvlink' or '[rack1|rack2]'");
  if (depth > kDeepest) return malformed;
  Alternatives all = {{}};
  for (char join = '&'; join != 0;) {
    Alternatives term;
    if (text.starts_with('(') || text.starts_with('[')) {
      const char* closer = text.starts_with('(') ? ")" : "]";
      text.remove_prefix(1);
      ASSIGN_OR_RETURN(term, ReadExpression(text, nodes, depth + 1));
      if (!absl::ConsumePrefix(&text, closer)) return malformed;
    } else {
      const std::string_view name =
          text.substr(0, text.find_first_of("&,|*()[]"));
      text.remove_prefix(name.size());
      term = {{std::string(absl::StripAsciiWhitespace(name))}};
      if (term[0][0].empty()) return malformed;
    }
    if (absl::ConsumePrefix(&text, "*")) {
      const std::string_view count =
          text.substr(0, text.find_first_of("&,|)]"));
      text.remove_prefix(count.size());
      if (ParseInteger(count, 1, nodes).value_or(0) != nodes)
        return Refusal(
            "a job's nodes all have the same features, so *", Printable(count),
            " cannot hold for a job of ", Count(nodes, "node"),
            "; leave the counts out, or name the nodes in --nodelist");
    }
    Alternatives joined = join == '|' ? all : Alternatives();
    for (const Features& right : term) {
      if (join == '|') joined.push_back(right);
      for (size_t i = 0; join != '|' && i < all.size(); ++i)
        std::ranges::copy(right,
                          std::back_inserter(joined.emplace_back(all[i])));
      if (joined.size() > kMostAlternatives) return malformed;
    }
    all = std::move(joined);
    join = !text.empty() && absl::StrContains("&,|", text.front())
               ? text.front()
               : '\0';
    if (join != 0) text.remove_prefix(1);
  }
  if (depth == 0 && !text.empty()) return malformed;
  return all;
}

// By its key, its value, or KEY=VALUE. Null if the node has none.
const google::protobuf::MapPair<std::string, std::string>* LabelOf(
    const v1::Node& node, const std::string& feature) {
  for (const auto& label : node.labels()) {
    if (label.first == feature || label.second == feature ||
        absl::StrCat(label.first, "=", label.second) == feature)
      return &label;
  }
  return nullptr;
}

bool HasFeatures(const v1::Node& node, const Features& features) {
  return std::ranges::all_of(features, [&](const std::string& feature) {
    return LabelOf(node, feature) != nullptr ||
           std::ranges::any_of(node.gpus(), [&](const v1::Gpu& gpu) {
             return NamesModel(feature, gpu.model());
           });
  });
}

// As labels and a model, which also hold for the nodes that are yet to join.
absl::Status ApplyFeature(const std::string& feature,
                          std::span<const v1::Node> nodes, v1::JobSpec& spec) {
  if (const size_t equals = feature.find('='); equals != std::string::npos) {
    (*spec.mutable_node_labels())[feature.substr(0, equals)] =
        feature.substr(equals + 1);
    return absl::OkStatus();
  }
  for (const v1::Node& node : nodes) {
    if (const auto* label = LabelOf(node, feature)) {
      (*spec.mutable_node_labels())[label->first] = label->second;
      return absl::OkStatus();
    }
  }
  if (spec.gpus() == 0 || !spec.gpu_model().empty())
    return Refusal("no node has the label '", Printable(feature),
                   "'; add it with `muster nodes label`, or leave it out");
  spec.set_gpu_model(feature);
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyConstraint(std::string_view text,
                             std::span<const v1::Node> nodes,
                             v1::JobSpec& spec) {
  if (text.empty()) return absl::OkStatus();
  std::string_view rest = text;
  ASSIGN_OR_RETURN(Alternatives alternatives,
                   ReadExpression(rest, spec.nodes(), 0));
  const auto nodes_with = [&](const Features& features) {
    return std::ranges::count_if(nodes, [&](const v1::Node& node) {
      return HasFeatures(node, features);
    });
  };
  const auto apply_commonest = [&] {
    for (const std::string& feature :
         *std::ranges::max_element(alternatives, {}, nodes_with))
      RETURN_IF_ERROR(ApplyFeature(feature, nodes, spec));
    return absl::OkStatus();
  };
  // In brackets, all nodes must have the same one.
  if (alternatives.size() == 1 ||
      (absl::StrContains(text, '[') && spec.nodes() > 1))
    return apply_commonest();
  std::vector<std::string> models;
  for (const Features& features : alternatives) {
    if (features.size() == 1 && !absl::StrContains(features[0], '=') &&
        std::ranges::none_of(nodes, [&](const v1::Node& node) {
          return LabelOf(node, features[0]) != nullptr;
        }))
      models.push_back(features[0]);
  }
  if (models.size() == alternatives.size())
    return ApplyFeature(absl::StrJoin(models, ","), nodes, spec);
  std::vector<std::string> names;
  for (const v1::Node& node : nodes) {
    // A pool's machine that has not been started has no name to go by.
    if (CheckPlainName(node.name()).ok() &&
        (spec.only_nodes().empty() ||
         std::ranges::count(spec.only_nodes(), node.name()) > 0) &&
        std::ranges::any_of(alternatives, [&](const Features& features) {
          return HasFeatures(node, features);
        }))
      names.push_back(node.name());
  }
  if (std::ssize(names) < spec.nodes()) return apply_commonest();
  spec.mutable_only_nodes()->Assign(names.begin(), names.end());
  return absl::OkStatus();
}

}  // namespace muster::slurm
