#ifndef MUSTER_TRAINER_LOOP_RECIPE_H_
#define MUSTER_TRAINER_LOOP_RECIPE_H_

#include <chrono>
#include <cstdint>
#include <optional>

namespace muster::trainer {

enum class OptimizerKind : uint8_t { kSgd, kAdamW };

// How the loop trains, whatever the model and the data.
struct Recipe {
  bool WantsBest() const { return keep_best || patience.has_value(); }

  int64_t epochs = 5;
  int64_t batch = 64;           // Over all ranks.
  double learning_rate = 0.05;  // At its peak.
  OptimizerKind optimizer = OptimizerKind::kSgd;
  double weight_decay = 1e-4;
  std::optional<int64_t> warm_up_steps;  // By default a twentieth of all.
  // A rank takes its share of a batch in this many pieces, to save memory.
  int64_t accumulate = 1;
  std::optional<double> clip;  // The gradient's greatest norm.
  bool bfloat16 = false;
  // Ends after this many epochs that were no better than the best.
  std::optional<int64_t> patience;
  // Keeps the best epoch even without a test split, as `patience` does.
  bool keep_best = false;
  uint64_t seed = 0;
  bool shuffle = true;
  // Ends early, without changing the learning rate of the steps before.
  std::optional<int64_t> max_steps;
  // Shortens the whole schedule, as far as the pace of the steps demands.
  std::optional<std::chrono::duration<double>> budget;
  int workers = 1;  // Threads that make batches. With 0 the loop makes them.
  bool cuda_graph = false;
};

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_LOOP_RECIPE_H_
