// A blob's name: the SHA-256 of its bytes, in lower-case hex.

#ifndef MUSTER_COMMON_FILES_DIGEST_H_
#define MUSTER_COMMON_FILES_DIGEST_H_

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace muster {

class Hasher {
 public:
  Hasher();

  void Add(std::string_view bytes);
  // The digest of all that was added, after which the hasher starts afresh.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string DigestOf(std::string_view bytes);

// Whether the text has a digest's form, and so is safe as a file name.
bool IsDigest(std::string_view text);

}  // namespace muster

#endif  // MUSTER_COMMON_FILES_DIGEST_H_
