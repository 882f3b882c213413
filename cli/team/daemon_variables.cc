#include "cli/team/daemon_variables.h"

#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/env_file.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/s3/s3.h"

namespace muster::cli {
namespace {

absl::Status TryKeys(const S3Library& s3, const S3Url& url,
                     const S3Access& access) {
  ASSIGN_OR_RETURN(const auto bucket, s3.Open(url.bucket, access));
  return bucket->CheckListing(url.path);
}

}  // namespace

absl::StatusOr<std::string> RenewAwsVariables(std::string_view blobs,
                                              const std::string& kept) {
  const absl::StatusOr<S3Url> url = S3Url::Parse(blobs);
  RETURN_IF_ERROR(At("--blobs", url.status()));
  ASSIGN_OR_RETURN(const S3Library* s3, S3Library::Load());
  const S3Access access = s3->LocalAccess();
  std::string text = ToEnvFile(access);
  const bool has_keys = !access.key_id.empty();
  if (!has_keys &&
      (text.empty() || absl::StrContains(kept, "AWS_ACCESS_KEY_ID")))
    return kept;
  if (const std::string bundle = GetEnv("AWS_CA_BUNDLE"); !bundle.empty())
    absl::StrAppend(&text, "AWS_CA_BUNDLE='", Absolute(bundle).native(), "'\n");
  // The scheduler tries a new bucket itself, and also the machine's role.
  if (!has_keys || kept.empty() || text == kept) return text;
  if (const absl::Status tried = TryKeys(*s3, *url, access); !tried.ok())
    return absl::FailedPreconditionError(
        absl::StrCat("cannot read ", url->ToString(),
                     " with your AWS keys, since ", tried.message(),
                     "; correct the AWS_* variables, or unset them to keep the "
                     "scheduler's"));
  return text;
}

absl::StatusOr<std::vector<std::string>> EntriesOfEnvFile(
    std::string_view text) {
  std::map<std::string, std::string> variables;
  RETURN_IF_ERROR(ParseEnvFile(text, variables));
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables)
    entries.push_back(absl::StrCat(name, "=", value));
  return entries;
}

}  // namespace muster::cli
