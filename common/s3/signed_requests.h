// Sends presigned requests, as S3Library's Get and Put describe.
#ifndef MUSTER_COMMON_S3_SIGNED_REQUESTS_H_
#define MUSTER_COMMON_S3_SIGNED_REQUESTS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/s3/s3.h"
#include "common/s3/signed_url.h"

namespace muster {

absl::Status GetSigned(const SignedUrl& url, std::string& bytes,
                       const S3Library::Interrupted& interrupted);
absl::Status PutSigned(const SignedUrl& url, std::string_view bytes,
                       const S3Library::Interrupted& interrupted);

// The status for an answer of S3. `code` is the name in its body, if any, and
// `http_status` 0 or less if there was no answer.
absl::Status S3Status(int http_status, std::string_view code,
                      std::string_view words);

// The file of trusted authorities, or empty for the library's own.
std::string CaBundle();

}  // namespace muster

#endif  // MUSTER_COMMON_S3_SIGNED_REQUESTS_H_
