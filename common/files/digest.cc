#include "common/files/digest.h"

#include <openssl/evp.h>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"

namespace muster {
namespace {

constexpr size_t kDigestBytes = 32;

// Looked up once, since that takes a lock.
const EVP_MD* Sha256() {
  static const EVP_MD* const kAlgorithm =
      EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return kAlgorithm;
}

}  // namespace

Hasher::Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  CHECK(EVP_DigestInit_ex(context_.get(), Sha256(), nullptr));
}

void Hasher::Add(std::string_view bytes) {
  CHECK(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

std::string Hasher::Finish() {
  std::string digest(kDigestBytes, '\0');
  CHECK(EVP_DigestFinal_ex(context_.get(),
                           reinterpret_cast<unsigned char*>(digest.data()),
                           nullptr));
  CHECK(EVP_DigestInit_ex(context_.get(), nullptr, nullptr));
  return absl::BytesToHexString(digest);
}

std::string DigestOf(std::string_view bytes) {
  Hasher hasher;
  hasher.Add(bytes);
  return hasher.Finish();
}

bool IsDigest(std::string_view text) {
  return text.size() == 2 * kDigestBytes &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace muster
