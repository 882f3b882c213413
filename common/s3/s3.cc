#include "common/s3/s3.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/files/manifest.h"

namespace muster {
namespace {

constexpr size_t kLongestBucketName = 63;
constexpr size_t kLongestKey = 1024;

// Where two name one field, the later goes first.
constexpr std::pair<const char*, std::string S3Access::*> kVariables[] = {
    {"AWS_ENDPOINT_URL", &S3Access::endpoint},
    {"AWS_ENDPOINT_URL_S3", &S3Access::endpoint},
    {"AWS_DEFAULT_REGION", &S3Access::region},
    {"AWS_REGION", &S3Access::region},
    {"AWS_ACCESS_KEY_ID", &S3Access::key_id},
    {"AWS_SECRET_ACCESS_KEY", &S3Access::secret_key},
    {"AWS_SESSION_TOKEN", &S3Access::session_token}};

absl::StatusOr<const S3Library*> LoadLibrary() {
  const Path path = ProgramDirectory().parent_path() / "lib/libmuster-s3.so";
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry =
      library == nullptr ? nullptr : dlsym(library, "MusterS3Library");
  if (entry == nullptr)
    return absl::FailedPreconditionError(
        absl::StrCat("cannot load Muster's support for S3 (", dlerror(),
                     "); install Muster again"));
  return reinterpret_cast<const S3Library* (*)()>(entry)();
}

}  // namespace

absl::StatusOr<const S3Library*> S3Library::Load() {
  static const absl::NoDestructor kLibrary(LoadLibrary());
  return *kLibrary;
}

absl::Status S3Bucket::CheckListing(const std::string& path) const {
  const absl::Status listed = List(
      path.empty() ? "" : path + "/", /*with_versions=*/false, absl::Minutes(1),
      [](const S3Object& /*first*/) { return absl::CancelledError(); });
  return absl::IsCancelled(listed) ? absl::OkStatus() : listed;
}

absl::StatusOr<S3Url> S3Url::Parse(std::string_view text) {
  std::string_view rest = text;
  const bool has_scheme = absl::ConsumePrefix(&rest, kS3Scheme);
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(rest, absl::MaxSplits('/', 1));
  S3Url url = {std::string(parts.first),
               std::string(absl::StripSuffix(parts.second, "/"))};
  const auto is_plain = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-' ||
           c == '.' || c == '_';
  };
  if (has_scheme && !url.bucket.empty() && absl::ascii_isalnum(url.bucket[0]) &&
      url.bucket.size() <= kLongestBucketName &&
      std::ranges::all_of(url.bucket, is_plain) &&
      url.path.size() < kLongestKey && IsUtf8(url.path) &&
      (url.path.empty() || ValidatePath(url.path).ok()))
    return url;
  return absl::InvalidArgumentError(
      absl::StrCat("'", Printable(text.substr(0, 200)),
                   "' is not like s3://BUCKET/PREFIX, with a bucket's name in "
                   "lower case and "
                   "no part that is empty, '.' or '..'"));
}

std::string S3Url::ToString() const {
  return absl::StrCat(kS3Scheme, bucket, path.empty() ? "" : "/", path);
}

std::string S3Url::SecretName() const {
  return "S3_" + absl::StrReplaceAll(absl::AsciiStrToUpper(bucket),
                                     {{"-", "_"}, {".", "_"}});
}

S3Access S3AccessOf(const std::map<std::string, std::string>& variables) {
  S3Access access;
  for (const auto& [name, field] : kVariables) {
    if (const auto value = variables.find(name);
        value != variables.end() && !value->second.empty())
      access.*field = value->second;
  }
  return access;
}

std::string ToEnvFile(const S3Access& access) {
  std::string text;
  for (const auto& [name, field] : kVariables) {
    if (!(access.*field).empty())
      absl::StrAppend(&text, name, "='", access.*field, "'\n");
  }
  return text;
}

}  // namespace muster
