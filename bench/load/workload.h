#ifndef MUSTER_BENCH_LOAD_WORKLOAD_H_
#define MUSTER_BENCH_LOAD_WORKLOAD_H_

// The machines and the jobs of `./dev bench scale`.

#include <random>

#include "muster/agent/v1/agent.pb.h"
#include "muster/v1/job.pb.h"

namespace muster::bench {

inline constexpr int kGpusOfNode = 8;

// What the agent of a node says first. Racks have 32 nodes.
agent::v1::Hello HelloOfNode(int number);

// Jobs of 8 sizes from half a GPU to 32, with 3 priorities and 4 time limits.
// A quarter are preemptible. Each object gives the same ones.
class Workload {
 public:
  v1::JobSpec operator()();

 private:
  std::mt19937 random_;
  int made_ = 0;
};

// It goes before all of those, and may preempt a gang with a lower number.
v1::JobSpec GangOf(int gpus, int number);

}  // namespace muster::bench

#endif  // MUSTER_BENCH_LOAD_WORKLOAD_H_
