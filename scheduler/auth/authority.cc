#include "scheduler/auth/authority.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/log/log.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/tls/certificate.h"
#include "common/tls/signing.h"

namespace muster::scheduler {
namespace {

using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;

constexpr absl::Duration kAuthorityLife = absl::Hours(24 * 365 * 30);
constexpr absl::Duration kCertificateLife = absl::Hours(24 * 90);
bool IsIpAddress(const std::string& host) {
  in6_addr ignored = {};
  return inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

std::string AsGeneralName(const std::string& host) {
  return (IsIpAddress(host) ? "IP:" : "DNS:") + host;
}

// That is for the far end of an SSH tunnel.
std::vector<std::string> WithLoopback(std::span<const std::string> hosts) {
  std::vector<std::string> names = {"localhost", "127.0.0.1"};
  names.insert(names.begin(), hosts.begin(), hosts.end());
  return names;
}

bool NamesHost(const Certificate& certificate, const std::string& host) {
  return (IsIpAddress(host)
              ? X509_check_ip_asc(certificate.get(), host.c_str(), 0)
              : X509_check_host(certificate.get(), host.data(), host.size(), 0,
                                nullptr)) == 1;
}

}  // namespace

bool Authority::CanVouchFor(const std::string& host) const {
  const std::vector<Certificate> own =
      ParseCertificates(ReadFile(CertificateFile(), kMiB).value_or(""));
  if (own.empty()) return true;  // Renew reports that.
  const std::unique_ptr<NAME_CONSTRAINTS, void (*)(NAME_CONSTRAINTS*)> limits(
      static_cast<NAME_CONSTRAINTS*>(X509_get_ext_d2i(
          own.front().get(), NID_name_constraints, nullptr, nullptr)),
      NAME_CONSTRAINTS_free);
  if (limits == nullptr) return true;
  const PrivateKey key = NewPrivateKey();
  const absl::StatusOr<Certificate> trial = SignCertificate(
      "Muster scheduler", key, absl::Now(), kCertificateLife,
      {{NID_subject_alt_name, AsGeneralName(host)}}, nullptr, key);
  // The first call has OpenSSL read the extensions.
  return trial.ok() && X509_check_purpose(trial->get(), -1, 0) == 1 &&
         NAME_CONSTRAINTS_check(trial->get(), limits.get()) == X509_V_OK;
}

absl::Status Authority::Create(std::span<const std::string> hosts,
                               absl::Time now) const {
  std::string limits = "critical";
  for (const std::string& name : WithLoopback(hosts)) {
    absl::StrAppend(&limits, ",permitted;", AsGeneralName(name));
    if (IsIpAddress(name))
      limits += absl::StrContains(name, ':')
                    ? "/ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
                    : "/255.255.255.255";
  }
  const PrivateKey key = NewPrivateKey();
  ASSIGN_OR_RETURN(
      const Certificate certificate,
      SignCertificate("Muster authority " + RandomHex(4), key, now,
                      kAuthorityLife,
                      {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                       {NID_key_usage, "critical,keyCertSign,cRLSign"},
                       {NID_ext_key_usage, "serverAuth"},
                       {NID_name_constraints, limits},
                       {NID_subject_key_identifier, "hash"}},
                      nullptr, key));
  RETURN_IF_ERROR(MakeDirectories(folder_));
  RETURN_IF_ERROR(
      ReplaceFile(KeyFile(), ToPem(key), Durability::kSurvivesPowerCut));
  return ReplaceFile(CertificateFile(), ToPem(certificate),
                     Durability::kSurvivesPowerCut);
}

absl::Status Authority::Renew(std::span<const std::string> hosts,
                              absl::Time now) const {
  const std::vector<std::string> names = WithLoopback(hosts);
  const std::vector<Certificate> chain =
      ParseCertificates(ReadFile(SchedulerFile(), kMiB).value_or(""));
  if (!chain.empty() && ExpiryOf(chain.front()) - now > kCertificateLife / 3 &&
      ExpiryOf(chain.front()) - now <= kCertificateLife + kBackdating &&
      std::ranges::all_of(names, [&](const std::string& name) {
        return NamesHost(chain.front(), name);
      }))
    return absl::OkStatus();

  ASSIGN_OR_RETURN(const std::string own_pem,
                   ReadFile(CertificateFile(), kMiB));
  ASSIGN_OR_RETURN(const std::string key_pem, ReadFile(KeyFile(), kMiB));
  const std::vector<Certificate> own = ParseCertificates(own_pem);
  const Bio source(
      BIO_new_mem_buf(key_pem.data(), static_cast<int>(key_pem.size())),
      BIO_free);
  const PrivateKey signer(
      PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr,
                              const_cast<char*>("")),
      EVP_PKEY_free);
  if (own.empty() || signer == nullptr)
    return absl::DataLossError(
        absl::StrCat("the authority in ", folder_.native(),
                     " is damaged; copy ca.pem and ca.key from a backup"));
  const std::string alternatives =
      absl::StrJoin(names, ",", [](std::string* out, const std::string& name) {
        *out += AsGeneralName(name);
      });
  const PrivateKey key = NewPrivateKey();
  ASSIGN_OR_RETURN(
      const Certificate certificate,
      SignCertificate("Muster scheduler", key, now, kCertificateLife,
                      {{NID_basic_constraints, "critical,CA:FALSE"},
                       {NID_key_usage, "critical,digitalSignature"},
                       {NID_ext_key_usage, "serverAuth"},
                       {NID_subject_key_identifier, "hash"},
                       {NID_authority_key_identifier, "keyid"},
                       {NID_subject_alt_name, alternatives}},
                      own.front(), signer));
  LOG(INFO) << "Signed a new certificate for " << absl::StrJoin(names, ", ");
  return ReplaceFile(
      SchedulerFile(),
      absl::StrCat(ToPem(certificate), ToPem(own.front()), ToPem(key)),
      Durability::kSurvivesPowerCut);
}

}  // namespace muster::scheduler
