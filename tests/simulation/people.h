#ifndef MUSTER_TESTS_SIMULATION_PEOPLE_H_
#define MUSTER_TESTS_SIMULATION_PEOPLE_H_

#include <deque>
#include <vector>

#include "tests/simulation/head.h"
#include "tests/simulation/node.h"

namespace muster::simulation {

// The users and the admin. All of it is for a head that is up.
class People {
 public:
  People(Dice& dice, Head& head, const std::deque<Node>& nodes, Notebook note)
      : dice_(dice), head_(head), nodes_(nodes), note_(std::move(note)) {}

  // One of them does one thing.
  void Act();
  // Undoes whatever could keep a job waiting for ever.
  void LiftRestrictions();
  // Sees that a small job is always waiting, for as long as any of the others
  // has not ended. Returns the first of those.
  std::optional<core::JobId> Flood();

 private:
  void ChangeJob();
  void ChangeNode();
  void ChangeLimits();
  void SubmitJob();
  core::Submission InventJob();
  std::optional<int> MaybeUpTo(int most);
  core::JobId AnyId();

  Dice& dice_;
  Head& head_;
  const std::deque<Node>& nodes_;
  const Notebook note_;
  std::vector<core::Submission> submissions_;
};

}  // namespace muster::simulation

#endif  // MUSTER_TESTS_SIMULATION_PEOPLE_H_
