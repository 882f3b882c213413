// All that is random in a run follows from its one seed.

#ifndef MUSTER_TRAINER_SEEDS_H_
#define MUSTER_TRAINER_SEEDS_H_

#include <cstdint>
#include <string_view>

namespace muster::trainer {

enum class Purpose : uint8_t { kOrder, kDropout, kAugmentation, kSplit };

// An unrelated number for each set of arguments, the same on any machine.
uint64_t DeriveSeed(uint64_t seed, Purpose purpose, uint64_t index,
                    uint64_t other = 0);

// FNV-1a. To go on from earlier bytes, pass their hash.
uint64_t HashOf(std::string_view bytes, uint64_t hash = 0xcbf29ce484222325);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_SEEDS_H_
