#include "common/tls/signing.h"

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/process.h"

namespace muster {
namespace {

absl::Status OpenSslError(std::string_view action) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  return absl::InternalError(absl::StrCat(
      "cannot ", action, ": ", reason == nullptr ? "OpenSSL failed" : reason));
}

}  // namespace

PrivateKey NewPrivateKey() { return {EVP_EC_gen("P-256"), EVP_PKEY_free}; }

std::string ToPem(const PrivateKey& key) {
  const std::unique_ptr<BIO, int (*)(BIO*)> sink(BIO_new(BIO_s_mem()),
                                                 BIO_free);
  PEM_write_bio_PrivateKey(sink.get(), key.get(), nullptr, nullptr, 0, nullptr,
                           nullptr);
  char* bytes = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(sink.get(), &bytes));
  return {bytes, size};
}

absl::StatusOr<Certificate> SignCertificate(
    const std::string& name, const PrivateKey& key, absl::Time now,
    absl::Duration life, const CertificateExtensions& extensions,
    const Certificate& issuer, const PrivateKey& signer) {
  Certificate certificate(X509_new(), X509_free);
  X509* made = certificate.get();
  X509* parent = issuer == nullptr ? made : issuer.get();
  bool ok = key != nullptr && X509_set_version(made, X509_VERSION_3) == 1 &&
            ASN1_INTEGER_set_uint64(
                X509_get_serialNumber(made),
                std::stoull(RandomHex(7), nullptr, 16) + 1) == 1 &&
            ASN1_TIME_set(X509_getm_notBefore(made),
                          absl::ToTimeT(now - kBackdating)) != nullptr &&
            ASN1_TIME_set(X509_getm_notAfter(made),
                          absl::ToTimeT(now + life)) != nullptr &&
            X509_NAME_add_entry_by_txt(
                X509_get_subject_name(made), "CN", MBSTRING_UTF8,
                reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                0) == 1 &&
            X509_set_issuer_name(made, X509_get_subject_name(parent)) == 1 &&
            X509_set_pubkey(made, key.get()) == 1;
  X509V3_CTX context = {};
  X509V3_set_ctx(&context, parent, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, void (*)(X509_EXTENSION*)> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()),
        X509_EXTENSION_free);
    ok = ok && extension != nullptr &&
         X509_add_ext(made, extension.get(), -1) == 1;
  }
  if (!ok || X509_sign(made, signer.get(), EVP_sha256()) == 0)
    return OpenSslError("make a certificate");
  return certificate;
}

std::string Hmac(std::string_view key, std::string_view text) {
  std::string code(32, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(code.data()), nullptr);
  return absl::BytesToHexString(code);
}

}  // namespace muster
