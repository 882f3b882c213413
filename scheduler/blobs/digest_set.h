#ifndef MUSTER_SCHEDULER_BLOBS_DIGEST_SET_H_
#define MUSTER_SCHEDULER_BLOBS_DIGEST_SET_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"

namespace muster::scheduler {

// It keeps only 64 bits of each, to save memory. So it is for what is to be
// spared, where a collision only spares one blob too many.
class DigestSet {
 public:
  static uint64_t PrefixOf(std::string_view digest) {
    uint64_t prefix = 0;
    return absl::SimpleHexAtoi(digest.substr(0, 16), &prefix) ? prefix : 0;
  }

  // Returns whether it is new.
  bool Add(std::string_view digest) { return Add(PrefixOf(digest)); }
  bool Add(uint64_t prefix) { return prefixes_.insert(prefix).second; }
  void Add(const DigestSet& others) {
    prefixes_.insert(others.prefixes_.begin(), others.prefixes_.end());
  }
  void Remove(std::string_view digest) { prefixes_.erase(PrefixOf(digest)); }
  bool Has(std::string_view digest) const { return Has(PrefixOf(digest)); }
  bool Has(uint64_t prefix) const { return prefixes_.contains(prefix); }
  size_t size() const { return prefixes_.size(); }

 private:
  absl::flat_hash_set<uint64_t> prefixes_;
};

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_BLOBS_DIGEST_SET_H_
