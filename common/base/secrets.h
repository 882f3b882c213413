// Keeping secrets out of what others can read.
#ifndef MUSTER_COMMON_BASE_SECRETS_H_
#define MUSTER_COMMON_BASE_SECRETS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/base/file.h"

namespace muster {

// Going by a variable's name, such as HF_TOKEN, or by a password in an address.
bool LooksLikeCredential(std::string_view name, std::string_view value);

// Whether it has a long run of mixed letters and digits, as generated keys do.
bool LooksRandom(std::string_view value);

// Finds secrets in what a job writes. Masking keeps the length, and so all
// offsets.
class SecretFinder {
 public:
  // A shorter value would mask ordinary words and numbers.
  static constexpr size_t kShortestValue = 6;

  // A value that is not `certain` to be secret is hidden by Mask alone.
  void Add(std::string_view value, bool certain = true);
  bool empty() const { return values_.empty(); }
  // How far a secret can reach beyond any one of its bytes.
  int64_t reach() const { return reach_; }

  void Mask(std::string& text) const;
  // For events. It spares numbers, keys, which are the names of metrics, and
  // the start of a run's folder.
  void MaskStrings(std::string& text) const;
  // It passes over numbers, which any file may hold by chance.
  bool IsIn(std::string_view text) const;
  // Of a file that is not text it reads only the start, where checkpoints have
  // their settings. True if it cannot be read.
  bool MayBeInFile(const Path& path) const;
  // How many bytes at the end may be the start of a secret.
  size_t UnfinishedBytes(std::string_view text) const;

 private:
  std::map<std::string, bool> values_;  // Whether each is certain.
  int64_t reach_ = 0;
};

// Masks the token in the link that Jupyter prints, which reaches this far.
inline constexpr int64_t kServerTokenReach = 128;
void MaskServerTokens(std::string& text);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_SECRETS_H_
