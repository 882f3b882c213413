#ifndef MUSTER_TESTS_SIMULATION_WORLD_H_
#define MUSTER_TESTS_SIMULATION_WORLD_H_

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/simulation/auditor.h"
#include "tests/simulation/common.h"
#include "tests/simulation/head.h"
#include "tests/simulation/node.h"
#include "tests/simulation/people.h"

namespace muster::simulation {

// One seed's history: users, faults and a network between a head and its nodes,
// and then calm until every job has ended.
class World {
 public:
  // With `trace`, each step is told on standard output.
  World(uint64_t seed, Counters& counters, bool trace);

  // Throws Violation.
  void Run();

 private:
  // A control stream. It keeps order, as TCP does, but each end learns of a
  // break in its own time, and the head may still read what was sent before.
  struct Stream {
    Node* node = nullptr;
    bool open_at_node = true;
    bool open_at_head = true;
    bool greeted = false;
    std::deque<wire::AttachRequest> to_head;
    std::deque<wire::AttachResponse> to_node;
    // Delivered already, and perhaps to be delivered again.
    std::vector<wire::AttachRequest> old_requests;
    std::vector<wire::AttachResponse> old_orders;
  };

  void Note(const char* what, const absl::AlphaNum& whom = "");
  void PassTime(absl::Duration duration);
  void Work();
  void WorkOn(Node& node);
  void WorkOn(core::StreamId stream_id, Stream& stream);
  void DeliverToHead(core::StreamId stream_id, Stream& stream,
                     const wire::AttachRequest& request);
  void DeliverOffer();

  void BreakSomething();
  void MendSomething();
  void CloseAtNode(const Node& node);
  void Calm();
  bool IsAtRest();
  Stream* StreamOf(const Node& node);

  Dice dice_;
  Counters& counters_;
  const bool trace_;
  Truth truth_;
  Auditor auditor_{truth_};
  Head head_;
  std::deque<Node> nodes_;
  People people_{dice_, head_, nodes_,
                 [this](const char* what, const absl::AlphaNum& whom) {
                   Note(what, whom);
                 }};
  std::set<std::string> partitioned_;
  std::map<core::StreamId, Stream> streams_;
  uint64_t last_stream_id_ = 0;
  // Calls on their way, which arrive in any order and any number of times.
  std::vector<Offer> offers_;

  core::Instant now_ = {.wall = absl::UnixEpoch() + absl::Hours(1000)};
  bool calm_ = false;
};

}  // namespace muster::simulation

#endif  // MUSTER_TESTS_SIMULATION_WORLD_H_
