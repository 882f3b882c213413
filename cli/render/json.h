// What --json prints: the API's own messages, so that the two cannot drift
// apart.
//
// Keys are the fields' names. Numbers are numbers, enums lose their prefix
// ("RUNNING"), times are RFC 3339, durations are seconds, and what is unset is
// null. NaN and the infinities are the strings "NaN", "Infinity" and
// "-Infinity".

#ifndef MUSTER_CLI_RENDER_JSON_H_
#define MUSTER_CLI_RENDER_JSON_H_

#include <map>
#include <string>
#include <vector>

#include "google/protobuf/message.h"
#include "muster/v1/job_service.pb.h"

namespace muster::cli {

std::string RenderJson(const google::protobuf::Message& message);
std::string RenderJsonArray(
    const std::vector<const google::protobuf::Message*>& messages);

template <typename Message>
std::string RenderJson(const std::vector<Message>& messages) {
  std::vector<const google::protobuf::Message*> pointers;
  pointers.reserve(messages.size());
  for (const Message& message : messages) pointers.push_back(&message);
  return RenderJsonArray(pointers);
}

// A metric's name, and its list of {step, value}.
std::string RenderJson(const std::map<std::string, v1::MetricSeries>& metrics);

std::string JsonString(const std::string& text);
std::string JsonNumber(double number);

}  // namespace muster::cli

#endif  // MUSTER_CLI_RENDER_JSON_H_
