// Making keys, certificates and tickets.
#ifndef MUSTER_COMMON_TLS_SIGNING_H_
#define MUSTER_COMMON_TLS_SIGNING_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/tls/certificate.h"

struct evp_pkey_st;

namespace muster {

using PrivateKey = std::unique_ptr<evp_pkey_st, void (*)(evp_pkey_st*)>;
// By OpenSSL's ids, and as its settings write them.
using CertificateExtensions = std::vector<std::pair<int, std::string>>;

// For machines whose clocks are behind.
inline constexpr absl::Duration kBackdating = absl::Hours(24);

PrivateKey NewPrivateKey();
std::string ToPem(const PrivateKey& key);

// Without an issuer, it signs itself.
absl::StatusOr<Certificate> SignCertificate(
    const std::string& name, const PrivateKey& key, absl::Time now,
    absl::Duration life, const CertificateExtensions& extensions,
    const Certificate& issuer, const PrivateKey& signer);

// With SHA-256, in hex.
std::string Hmac(std::string_view key, std::string_view text);

}  // namespace muster

#endif  // MUSTER_COMMON_TLS_SIGNING_H_
