#include "cli/slurm/job_key.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>
#include <string>

namespace muster::slurm {
namespace {

constexpr int64_t kDaySeconds = 86'400;

template <typename Write>
std::string PemOf(const Write& write) {
  const std::unique_ptr<BIO, int (*)(BIO*)> memory(BIO_new(BIO_s_mem()),
                                                   BIO_free);
  char* data = nullptr;
  const int64_t size =
      write(memory.get()) == 1 ? BIO_get_mem_data(memory.get(), &data) : 0;
  return size > 0 ? std::string(data, size) : "";
}

}  // namespace

absl::Status AddJobKey(steps::v1::Batch& batch) {
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(EVP_EC_gen("P-256"),
                                                           EVP_PKEY_free);
  const std::unique_ptr<X509, void (*)(X509*)> owned(X509_new(), X509_free);
  X509* certificate = owned.get();
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1);
  // Only the key matters, so no node's clock and no rerun should fail on dates.
  X509_gmtime_adj(X509_getm_notBefore(certificate), -365 * kDaySeconds);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 36'500 * kDaySeconds);
  X509_NAME* name = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const uint8_t*>(kStepsHostName),
                             -1, -1, 0);
  X509_set_issuer_name(certificate, name);
  if (key == nullptr || X509_set_pubkey(certificate, key.get()) != 1 ||
      X509_sign(certificate, key.get(), EVP_sha256()) == 0)
    return absl::InternalError(
        "OpenSSL could not make the job's key; check its configuration");
  batch.set_certificate(
      PemOf([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }));
  batch.set_key(PemOf([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0,
                                    nullptr, nullptr);
  }));
  return absl::OkStatus();
}

}  // namespace muster::slurm
