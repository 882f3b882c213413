#ifndef MUSTER_COMMON_TLS_CERTIFICATE_H_
#define MUSTER_COMMON_TLS_CERTIFICATE_H_

// Reading X.509 certificates, and finding a scheduler's authority.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/address.h"

struct x509_st;

namespace muster {

using Certificate = std::shared_ptr<x509_st>;

// All that the text holds, in its order.
std::vector<Certificate> ParseCertificates(std::string_view pem);
std::string ToPem(const Certificate& certificate);
absl::Time ExpiryOf(const Certificate& certificate);
bool IsSelfSigned(const Certificate& certificate);
// The SHA-256 of its encoding, in hex.
std::string PinOf(const Certificate& certificate);

// The certificate with this pin, of those that the server shows, as PEM. It
// sends nothing but a handshake, and trusts nothing else that it hears.
absl::StatusOr<std::string> FetchAuthority(const Address& server,
                                           std::string_view pin);

}  // namespace muster

#endif  // MUSTER_COMMON_TLS_CERTIFICATE_H_
