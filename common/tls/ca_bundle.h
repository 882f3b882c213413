#ifndef MUSTER_COMMON_TLS_CA_BUNDLE_H_
#define MUSTER_COMMON_TLS_CA_BUNDLE_H_

#include <unistd.h>

#include <cstdlib>
#include <string>

namespace muster {

// For libcurl: the file of trusted authorities, or empty for its own choice.
inline std::string SystemCaBundle() {
  if (const char* path = std::getenv("SSL_CERT_FILE");
      path != nullptr && *path != '\0')
    return path;
  // The archive's libcurl knows only Debian's place.
  constexpr char kOfRedHat[] = "/etc/pki/tls/certs/ca-bundle.crt";
  return access(kOfRedHat, R_OK) == 0 ? kOfRedHat : "";
}

}  // namespace muster

#endif  // MUSTER_COMMON_TLS_CA_BUNDLE_H_
