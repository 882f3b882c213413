// Reading secrets, and keeping them out of what others can read.
#ifndef MUSTER_COMMON_BASE_SECRETS_H_
#define MUSTER_COMMON_BASE_SECRETS_H_

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace muster {

// Going by a variable's name, such as HF_TOKEN, or by a password in an address.
bool LooksLikeCredential(std::string_view name, std::string_view value);

// Adds the NAME=VALUE lines of a .env file. Errors name a line, never its text.
absl::Status ParseEnvFile(std::string_view text,
                          std::map<std::string, std::string>& variables);

// Finds secrets in what a job writes. Masking keeps the length, and so all
// offsets.
class SecretFinder {
 public:
  // A shorter value would mask ordinary words and numbers.
  static constexpr size_t kShortestValue = 6;

  void Add(std::string_view value);
  bool empty() const { return values_.empty(); }
  // How far a secret can reach beyond any one of its bytes.
  int64_t reach() const { return reach_; }

  void Mask(std::string& text) const;
  // For JSON. It spares numbers and keys, which are the names of metrics.
  void MaskStrings(std::string& text) const;
  // It passes over numbers, which any file may hold by chance.
  bool IsIn(std::string_view text) const;
  // How many bytes at the end may be the start of a secret.
  size_t UnfinishedBytes(std::string_view text) const;

 private:
  std::set<std::string> values_;
  int64_t reach_ = 0;
};

// Masks the token in the link that Jupyter prints, which reaches this far.
inline constexpr int64_t kServerTokenReach = 128;
void MaskServerTokens(std::string& text);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_SECRETS_H_
