#include "common/tls/certificate.h"

#include <netdb.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cstring>
#include <ctime>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "common/files/digest.h"

namespace muster {
namespace {

using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;

absl::StatusOr<UniqueFd> Dial(const Address& server) {
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(server.host.c_str(), absl::StrCat(server.port).c_str(),
                      &hints, &first);
      error != 0)
    return absl::UnavailableError(gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first,
                                                             freeaddrinfo);
  constexpr timeval kTimeout = {.tv_sec = 5, .tv_usec = 0};
  int error = 0;
  for (const addrinfo* next = first; next != nullptr; next = next->ai_next) {
    UniqueFd fd(socket(next->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
      setsockopt(fd.get(), SOL_SOCKET, option, &kTimeout, sizeof(kTimeout));
    if (connect(fd.get(), next->ai_addr, next->ai_addrlen) == 0) return fd;
    error = errno;
  }
  return absl::UnavailableError(error == EINPROGRESS ? "it does not answer"
                                                     : std::strerror(error));
}

}  // namespace

std::vector<Certificate> ParseCertificates(std::string_view pem) {
  const Bio source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                   BIO_free);
  std::vector<Certificate> certificates;
  while (X509* next =
             source == nullptr
                 ? nullptr
                 : PEM_read_bio_X509(source.get(), nullptr, nullptr, nullptr))
    certificates.emplace_back(next, X509_free);
  return certificates;
}

std::string ToPem(const Certificate& certificate) {
  const Bio sink(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(sink.get(), certificate.get());
  char* bytes = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(sink.get(), &bytes));
  return {bytes, size};
}

absl::Time ExpiryOf(const Certificate& certificate) {
  std::tm time = {};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &time);
  return absl::FromTM(time, absl::UTCTimeZone());
}

bool IsSelfSigned(const Certificate& certificate) {
  return X509_self_signed(certificate.get(), /*verify_signature=*/1) == 1;
}

std::string PinOf(const Certificate& certificate) {
  std::string der(i2d_X509(certificate.get(), nullptr), '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  i2d_X509(certificate.get(), &end);
  return DigestOf(der);
}

absl::StatusOr<std::string> FetchAuthority(const Address& server,
                                           std::string_view pin) {
  const absl::StatusOr<UniqueFd> socket = Dial(server);
  if (!socket.ok())
    return absl::UnavailableError(absl::StrCat(
        "cannot reach the scheduler at ", server.ToString(), " (",
        socket.status().message(),
        "); check that it runs, and that no firewall closes the port"));
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(
      SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const std::unique_ptr<SSL, void (*)(SSL*)> session(SSL_new(context.get()),
                                                     SSL_free);
  constexpr unsigned char kProtocols[] = {2, 'h', '2'};
  SSL_set_alpn_protos(session.get(), kProtocols, sizeof(kProtocols));
  SSL_set_fd(session.get(), socket->get());
  if (SSL_connect(session.get()) != 1)
    return absl::FailedPreconditionError(
        absl::StrCat(server.ToString(),
                     " does not speak TLS, so it is no team's scheduler; check "
                     "the address and its port"));
  const auto* chain = SSL_get_peer_cert_chain(session.get());
  for (int i = 0; i < sk_X509_num(chain); ++i) {
    const Certificate shown(X509_dup(sk_X509_value(chain, i)), X509_free);
    if (PinOf(shown) == pin) return ToPem(shown);
  }
  return absl::PermissionDeniedError(absl::StrCat(
      server.ToString(),
      " does not show the authority that the invitation names, so nothing was "
      "sent to it; check the address, and that the whole line was copied"));
}

}  // namespace muster
