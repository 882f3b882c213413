#include "trainer/seeds.h"

#include <array>
#include <random>

namespace muster::trainer {

// The standard fixes seed_seq to the bit.
uint64_t DeriveSeed(uint64_t seed, Purpose purpose, uint64_t index,
                    uint64_t other) {
  std::seed_seq sequence = {seed,  seed >> 32,  static_cast<uint64_t>(purpose),
                            index, index >> 32, other};
  std::array<uint32_t, 2> halves = {};
  sequence.generate(halves.begin(), halves.end());
  return uint64_t{halves[0]} << 32 | halves[1];
}

uint64_t HashOf(std::string_view bytes, uint64_t hash) {
  for (const char byte : bytes)
    hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace muster::trainer
