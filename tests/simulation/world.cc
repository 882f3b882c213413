#include "tests/simulation/world.h"

#include <algorithm>
#include <iostream>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "google/protobuf/text_format.h"
#include "scheduler/agents/messages.h"

namespace muster::simulation {
namespace {

constexpr int kStormSteps = 3000;
constexpr int kMostCalmSteps = 200'000;

std::string OneLine(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  return printer.PrintToString(message, &text) ? text : "";
}

}  // namespace

World::World(uint64_t seed, Counters& counters, bool trace)
    : dice_(seed),
      counters_(counters),
      trace_(trace),
      head_(auditor_,
            [this](core::StreamId stream_id, wire::AttachResponse orders) {
              const auto stream = streams_.find(stream_id);
              if (stream != streams_.end() && stream->second.open_at_head)
                stream->second.to_node.push_back(std::move(orders));
            }) {
  for (int count = 1 + dice_.Below(4); count > 0; --count)
    nodes_
        .emplace_back(absl::StrCat("node-", count), 1 + dice_.Below(3), dice_,
                      truth_)
        .StartAgent();
  head_.Start(now_);
}

void World::Run() {
  // Some histories are a storm of faults, and in some work gets done.
  const int steps_per_fault = 15 << dice_.Below(4);
  for (int step = 0; step < kStormSteps; ++step) {
    PassTime(absl::Milliseconds(dice_.Below(60)));
    if (dice_.OneIn(steps_per_fault)) BreakSomething();
    if (dice_.OneIn(20)) MendSomething();
    if (head_.IsUp() && dice_.OneIn(60)) people_.Act();
    Work();
  }
  Calm();
  auditor_.AtEnd(head_.store());
  Require(IsAtRest(), "a node keeps a task for ever");
  for (const auto& [id, job] : auditor_.jobs()) {
    Note(job.State() == core::JobState::kSucceeded
             ? "jobs that succeeded"
             : "jobs that failed or were cancelled");
    if (job.array) Note("arrays");
    if (job.dependency_unmet) Note("unmet dependencies");
    for (const core::Attempt& attempt : job.attempts) {
      if (attempt.IsIncomplete()) Note("attempts given up with their node");
      if (attempt.restored) Note("attempts that resumed");
      if (attempt.falls_back) Note("falls back to an earlier save");
      if (attempt.checkpointed && attempt.tasks.size() > 1)
        Note("gangs that saved");
      if (attempt.IsResized())
        Note(absl::StrContains(attempt.interruption->words, "grow")
                 ? "resizes to grow"
                 : "resizes to shrink");
      if (attempt.WasStopped(core::Interruption::Kind::kPreempted))
        Note(absl::StrContains(attempt.interruption->words, "guaranteed")
                 ? "preemptions for a guarantee"
                 : "other preemptions");
    }
  }
}

void World::Note(const char* what, const absl::AlphaNum& whom) {
  ++counters_[what];
  if (trace_)
    std::cout << now_.steady << "  " << what << "  " << whom.Piece() << "\n";
}

void World::PassTime(absl::Duration duration) {
  now_.wall += duration;
  now_.steady += duration;
  if (head_.IsUp()) head_.cluster().SetTime(now_);
}

void World::Work() {
  const int choice = dice_.Below(12);
  if (choice < 4) {
    WorkOn(*dice_.Among(nodes_));
  } else if (choice < 8) {
    if (streams_.empty()) return;
    const auto stream = dice_.Among(streams_);
    WorkOn(stream->first, stream->second);
    if (!stream->second.open_at_head && !stream->second.open_at_node)
      streams_.erase(stream);
  } else if (!head_.IsUp()) {
    return;
  } else if (choice == 8) {
    head_.Settle();
  } else if (choice == 9) {
    head_.Flush();
  } else if (choice == 10) {
    head_.Announce();
  } else {
    DeliverOffer();
  }
}

void World::WorkOn(Node& node) {
  const bool reachable = head_.IsUp() && !partitioned_.contains(node.name());
  std::optional<Offer> offer = node.Step(reachable, now_.wall);
  if (offer && node.HasAgent()) offers_.push_back(*std::move(offer));
  if (!node.HasAgent()) return;
  if (Stream* stream = StreamOf(node)) {
    if (std::optional<wire::AttachRequest> news = node.TakeUpdates())
      stream->to_head.push_back(*std::move(news));
  } else if (reachable) {
    streams_[core::StreamId{++last_stream_id_}] = {.node = &node,
                                                   .to_head = {node.Greet()}};
  }
}

void World::WorkOn(core::StreamId stream_id, Stream& stream) {
  const bool cut = partitioned_.contains(stream.node->name());
  // Keepalive, at either end. What the other has not read by then is dropped.
  if ((cut || !stream.open_at_head) && dice_.OneIn(cut ? 20 : 3))
    stream.open_at_node = false;
  if (stream.open_at_head && (cut || !stream.open_at_node) &&
      dice_.OneIn(cut ? 20 : 5)) {
    Note("dropped messages", stream.node->name());
    stream.open_at_head = false;
    head_.cluster().nodes().Detach(stream_id);
  }
  if (cut) return;

  if (stream.open_at_head && !stream.to_head.empty()) {
    if (!stream.open_at_node) Note("late messages", stream.node->name());
    DeliverToHead(
        stream_id, stream,
        stream.old_requests.emplace_back(std::move(stream.to_head.front())));
    stream.to_head.pop_front();
  } else if (!calm_ && stream.open_at_head && stream.greeted &&
             dice_.OneIn(20)) {
    Note("repeated messages", stream.node->name());
    DeliverToHead(stream_id, stream, *dice_.Among(stream.old_requests));
  }
  if (stream.open_at_node && !stream.to_node.empty()) {
    if (trace_)
      Note("orders",
           stream.node->name() + " " + OneLine(stream.to_node.front()));
    stream.node->Receive(
        stream.old_orders.emplace_back(std::move(stream.to_node.front())));
    stream.to_node.pop_front();
  } else if (!calm_ && stream.open_at_node && !stream.old_orders.empty() &&
             dice_.OneIn(20)) {
    Note("repeated messages", stream.node->name());
    stream.node->Receive(*dice_.Among(stream.old_orders));
  }
}

void World::DeliverToHead(core::StreamId stream_id, Stream& stream,
                          const wire::AttachRequest& request) {
  if (trace_) Note("reports", stream.node->name() + " " + OneLine(request));
  if (!std::exchange(stream.greeted, true)) {
    stream.open_at_head =
        head_.cluster()
            .nodes()
            .Attach(stream_id, core::RegistrationOf(request).value())
            .ok();
    return;
  }
  head_.cluster().nodes().Report(stream_id, core::FromWire(request.health()));
  for (const wire::TaskReport& report : request.reports())
    head_.cluster().nodes().Report(stream_id, core::FromWire(report).value());
}

void World::DeliverOffer() {
  if (offers_.empty()) return;
  const auto offer = dice_.Among(offers_);
  // Alone in its batch, so that the auditor sees the job just before and after.
  head_.Settle();
  Note(head_.cluster().attempts().OfferPart(offer->task, offer->part).ok()
           ? "parts taken"
           : "parts fenced",
       Number(offer->task.job));
  head_.Settle();
  if (!dice_.OneIn(3)) offers_.erase(offer);
}

void World::BreakSomething() {
  Node& node = *dice_.Among(nodes_);
  switch (dice_.Below(8)) {
    case 0:
      Note("scheduler crashes");
      head_.Crash();
      for (auto& [stream_id, stream] : streams_) stream.open_at_head = false;
      break;
    case 1:
      Note("agent crashes", node.name());
      node.KillAgent();
      CloseAtNode(node);
      break;
    case 2:
      Note("power cuts", node.name());
      node.CutPower();
      std::erase_if(offers_, [&](const Offer& offer) {
        return truth_.runs.at(offer.task).erased;
      });
      CloseAtNode(node);
      break;
    case 3:
    case 4:
      Note("partitions", node.name());
      partitioned_.insert(node.name());
      break;
    case 5:
      Note("broken streams", node.name());
      CloseAtNode(node);
      break;
    case 6:
      Note("held GPUs", node.name());
      node.ChangeHealth(/*healthy=*/false);
      break;
    default:
      Note("clock jumps");
      now_.wall += absl::Hours(dice_.OneIn(2) ? 1 : -1);
  }
}

void World::MendSomething() {
  Node& node = *dice_.Among(nodes_);
  if (!head_.IsUp()) {
    Note("scheduler starts");
    head_.Start(now_);
  } else if (!node.HasAgent()) {
    Note("agent starts", node.name());
    node.StartAgent();
  } else if (dice_.OneIn(4)) {
    partitioned_.erase(node.name());
    node.ChangeHealth(/*healthy=*/true);
  }
}

void World::CloseAtNode(const Node& node) {
  if (Stream* stream = StreamOf(node)) stream->open_at_node = false;
}

void World::Calm() {
  calm_ = true;
  partitioned_.clear();
  if (!head_.IsUp()) head_.Start(now_);
  for (Node& node : nodes_) {
    if (!node.HasAgent()) node.StartAgent();
    node.ChangeHealth(/*healthy=*/true);
  }
  people_.LiftRestrictions();
  const bool floods = dice_.OneIn(4);
  for (int step = 1; step <= kMostCalmSteps && !IsAtRest(); ++step) {
    if (const std::optional<core::JobId> old =
            floods ? people_.Flood() : std::nullopt)
      Require(step < kMostCalmSteps, "job ", Number(*old),
              " starves behind newer ones");
    // A job may be in for hours of patience.
    PassTime(absl::Milliseconds(step < kStormSteps ? 10 : 5000));
    Work();
  }
  head_.Settle();
  head_.Flush();
  head_.Announce();
}

bool World::IsAtRest() {
  return head_.cluster().state().jobs.empty() &&
         std::ranges::none_of(nodes_, &Node::HasTasks);
}

World::Stream* World::StreamOf(const Node& node) {
  for (auto& [stream_id, stream] : streams_) {
    if (stream.node == &node && stream.open_at_node) return &stream;
  }
  return nullptr;
}

}  // namespace muster::simulation
