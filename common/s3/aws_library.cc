// The S3Library, on the AWS SDK.

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/auth/signer/AWSAuthV4Signer.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <aws/core/platform/Environment.h>
#include <aws/core/utils/StringUtils.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetBucketVersioningRequest.h>
#include <aws/s3/model/HeadBucketRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectVersionsRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/s3/s3.h"
#include "common/s3/signed_requests.h"
#include "common/s3/signed_url.h"

namespace muster {
namespace {

namespace model = Aws::S3::Model;
using Aws::Http::HttpMethod;
using Keys = std::shared_ptr<Aws::Auth::AWSCredentialsProvider>;

constexpr int64_t kUrlLifeSeconds = 3600;
constexpr size_t kKeysPerDeletion = 1000;  // S3's limit.
constexpr char kFirstRegion[] = "us-east-1";

template <typename Outcome>
absl::Status StatusOf(const Outcome& outcome) {
  if (outcome.IsSuccess()) return absl::OkStatus();
  const auto& error = outcome.GetError();
  return S3Status(static_cast<int>(error.GetResponseCode()),
                  error.GetExceptionName(), error.GetMessage());
}

// A user may have named any server, which could send without end.
template <typename Request>
Request Bounded(Request request) {
  constexpr int64_t kLargestAnswerBytes = 32 << 20;
  const auto received = std::make_shared<std::atomic<int64_t>>(0);
  request.SetDataReceivedEventHandler(
      [received](const Aws::Http::HttpRequest*, Aws::Http::HttpResponse*,
                 int64_t bytes) { *received += bytes; });
  request.SetContinueRequestHandler(
      [received, deadline = SteadyNow() +
                            absl::Minutes(2)](const Aws::Http::HttpRequest*) {
        return *received < kLargestAnswerBytes && SteadyNow() < deadline;
      });
  return request;
}

std::string FirstSet(std::initializer_list<const char*> variables,
                     const char* key_of_profile) {
  for (const char* name : variables) {
    if (std::string value = Aws::Environment::GetEnv(name); !value.empty())
      return value;
  }
  return Aws::Config::GetCachedConfigValue(Aws::Auth::GetConfigProfileName(),
                                           key_of_profile);
}

S3Access LocalPlace() {
  return {.endpoint = FirstSet({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"},
                               "endpoint_url"),
          .region = FirstSet({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region")};
}

// Without the machine's role, which is not its user's to hand on.
class UsersKeys final : public Aws::Auth::AWSCredentialsProviderChain {
 public:
  UsersKeys() {
    AddProvider(
        std::make_shared<Aws::Auth::EnvironmentAWSCredentialsProvider>());
    AddProvider(
        std::make_shared<Aws::Auth::ProfileConfigFileAWSCredentialsProvider>());
    AddProvider(std::make_shared<Aws::Auth::ProcessCredentialsProvider>());
    AddProvider(std::make_shared<Aws::Auth::SSOCredentialsProvider>());
  }
};

Aws::S3::S3ClientConfiguration ConfigurationFor(const S3Access& place) {
  Aws::S3::S3ClientConfiguration configuration(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  configuration.region = place.region.empty() ? kFirstRegion : place.region;
  configuration.endpointOverride = place.endpoint;
  // Other servers seldom have a host name for each bucket.
  configuration.useVirtualAddressing = place.endpoint.empty();
  configuration.caFile = CaBundle();
  configuration.allowSystemProxy = true;
  configuration.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
  configuration.connectTimeoutMs = 5000;
  configuration.requestTimeoutMs = 20'000;
  configuration.retryStrategy =
      std::make_shared<Aws::Client::DefaultRetryStrategy>(3, 100);
  return configuration;
}

// S3 names it even to those whom it refuses.
absl::StatusOr<std::string> FindRegion(const std::string& bucket,
                                       const S3Access& place,
                                       const Keys& keys) {
  const auto outcome =
      Aws::S3::S3Client(keys, nullptr, ConfigurationFor(place))
          .HeadBucket(Bounded(model::HeadBucketRequest().WithBucket(bucket)));
  if (absl::IsUnavailable(StatusOf(outcome))) return StatusOf(outcome);
  std::string region;
  if (outcome.IsSuccess()) {
    region = outcome.GetResult().GetBucketRegion();
  } else {
    auto headers = outcome.GetError().GetResponseHeaders();
    region = headers["x-amz-bucket-region"];
  }
  return region.empty() ? ConfigurationFor(place).region : region;
}

class AwsBucket final : public S3Bucket {
 public:
  AwsBucket(std::string name, const S3Access& place, const Keys& keys)
      : name_(std::move(name)),
        region_(place.region),
        client_(keys, nullptr, ConfigurationFor(place)),
        signer_(keys, "s3", region_,
                Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Never,
                /*urlEscapePath=*/false) {
    // The client knows where the bucket is, but signs no version's id.
    const std::string sample =
        client_.GeneratePresignedUrl(name_, "-", HttpMethod::HTTP_GET);
    base_ = sample.substr(0, sample.rfind('/', sample.find('?')));
  }

  const std::string& region() const override { return region_; }

  absl::Status List(
      const std::string& prefix, bool with_versions, absl::Duration patience,
      absl::FunctionRef<absl::Status(const S3Object&)> visit) const override {
    const absl::Time deadline = SteadyNow() + patience;
    if (with_versions && KeepsVersions()) {
      absl::Status listed = ListVersions(prefix, deadline, visit);
      if (!absl::IsPermissionDenied(listed)) return listed;
    }
    auto request = model::ListObjectsV2Request()
                       .WithBucket(name_)
                       .WithPrefix(prefix)
                       .WithEncodingType(model::EncodingType::url);
    while (true) {
      const auto outcome = client_.ListObjectsV2(Bounded(request));
      RETURN_IF_ERROR(StatusOf(outcome));
      const auto& page = outcome.GetResult();
      for (const model::Object& object : page.GetContents())
        RETURN_IF_ERROR(visit({KeyIn(page, object.GetKey()), object.GetSize(),
                               object.GetETag()}));
      if (!page.GetIsTruncated()) return absl::OkStatus();
      RETURN_IF_ERROR(CheckAdvances(request.GetContinuationToken(),
                                    page.GetNextContinuationToken(), deadline));
      request.SetContinuationToken(page.GetNextContinuationToken());
    }
  }

  absl::Status Check(const std::string& key) const override {
    return StatusOf(client_.HeadObject(
        Bounded(model::HeadObjectRequest().WithBucket(name_).WithKey(key))));
  }

  absl::Status Remove(std::span<const std::string> keys) const override {
    for (size_t first = 0; first < keys.size(); first += kKeysPerDeletion) {
      auto some = model::Delete().WithQuiet(true);
      for (const std::string& key :
           keys.subspan(first, std::min(kKeysPerDeletion, keys.size() - first)))
        some.AddObjects(model::ObjectIdentifier().WithKey(key));
      const auto outcome = client_.DeleteObjects(
          model::DeleteObjectsRequest().WithBucket(name_).WithDelete(some));
      RETURN_IF_ERROR(StatusOf(outcome));
      // The request succeeds even if each of its deletions fails.
      if (const auto& errors = outcome.GetResult().GetErrors(); !errors.empty())
        return absl::UnavailableError(absl::StrCat(
            "the object store did not delete ", errors.front().GetKey(), ": ",
            errors.front().GetCode()));
    }
    return absl::OkStatus();
  }

  SignedUrl SignGet(const S3Object& object, int64_t offset,
                    int64_t size_bytes) const override {
    Aws::Http::HeaderValueCollection headers = {
        {"range",
         absl::StrCat("bytes=", offset, "-", offset + size_bytes - 1)}};
    if (!object.etag.empty()) headers["if-match"] = object.etag;
    return Sign(HttpMethod::HTTP_GET, object, headers, size_bytes);
  }

  SignedUrl SignPut(const std::string& key, int64_t size_bytes,
                    std::string_view digest) const override {
    std::string raw;
    if (!absl::HexStringToBytes(digest, &raw)) raw.clear();
    return Sign(HttpMethod::HTTP_PUT, {key},
                {{"content-length", absl::StrCat(size_bytes)},
                 {"x-amz-checksum-sha256", absl::Base64Escape(raw)}},
                size_bytes);
  }

 private:
  // A key may hold characters that XML cannot, so they are asked for encoded.
  template <typename Page>
  static std::string KeyIn(const Page& page, const std::string& key) {
    return page.GetEncodingType() == model::EncodingType::url
               ? Aws::Utils::StringUtils::URLDecode(key.c_str())
               : key;
  }

  static absl::Status CheckAdvances(const std::string& marker,
                                    const std::string& next,
                                    absl::Time deadline) {
    if (SteadyNow() > deadline)
      return absl::InvalidArgumentError(
          "listing it takes too long; name a longer prefix");
    return next != marker && !next.empty()
               ? absl::OkStatus()
               : absl::FailedPreconditionError(
                     "the object store's list does not lead to its next page");
  }

  bool KeepsVersions() const {
    const auto outcome = client_.GetBucketVersioning(
        Bounded(model::GetBucketVersioningRequest().WithBucket(name_)));
    return outcome.IsSuccess() && outcome.GetResult().GetStatus() ==
                                      model::BucketVersioningStatus::Enabled;
  }

  absl::Status ListVersions(
      const std::string& prefix, absl::Time deadline,
      absl::FunctionRef<absl::Status(const S3Object&)> visit) const {
    auto request = model::ListObjectVersionsRequest()
                       .WithBucket(name_)
                       .WithPrefix(prefix)
                       .WithEncodingType(model::EncodingType::url);
    while (true) {
      const auto outcome = client_.ListObjectVersions(Bounded(request));
      RETURN_IF_ERROR(StatusOf(outcome));
      const auto& page = outcome.GetResult();
      for (const model::ObjectVersion& version : page.GetVersions()) {
        if (version.GetIsLatest())
          RETURN_IF_ERROR(
              visit({KeyIn(page, version.GetKey()), version.GetSize(),
                     version.GetETag(), version.GetVersionId()}));
      }
      if (!page.GetIsTruncated()) return absl::OkStatus();
      const std::string key = KeyIn(page, page.GetNextKeyMarker());
      RETURN_IF_ERROR(
          CheckAdvances(request.GetKeyMarker() + request.GetVersionIdMarker(),
                        key + page.GetNextVersionIdMarker(), deadline));
      request.SetKeyMarker(key);
      request.SetVersionIdMarker(page.GetNextVersionIdMarker());
    }
  }

  SignedUrl Sign(HttpMethod method, const S3Object& object,
                 const Aws::Http::HeaderValueCollection& headers,
                 int64_t size_bytes) const {
    Aws::Http::URI uri(base_);
    uri.AddPathSegments(object.key);
    if (!object.version_id.empty())
      uri.AddQueryStringParameter("versionId", object.version_id);
    Aws::Http::Standard::StandardHttpRequest request(uri, method);
    for (const auto& [name, value] : headers)
      request.SetHeaderValue(name, value);
    signer_.PresignRequest(request, kUrlLifeSeconds);
    return {
        request.GetURIString(), {headers.begin(), headers.end()}, size_bytes};
  }

  const std::string name_;
  const std::string region_;
  Aws::S3::S3Client client_;
  const Aws::Client::AWSAuthV4Signer signer_;
  std::string base_;
};

class AwsLibrary final : public S3Library {
 public:
  // It is never shut down, since threads may use it until the process ends.
  AwsLibrary() { Aws::InitAPI({}); }

  S3Access LocalAccess() const override {
    S3Access access = LocalPlace();
    const Aws::Auth::AWSCredentials keys = UsersKeys().GetAWSCredentials();
    access.key_id = keys.GetAWSAccessKeyId();
    access.secret_key = keys.GetAWSSecretKey();
    access.session_token = keys.GetSessionToken();
    return access;
  }

  absl::StatusOr<std::unique_ptr<S3Bucket>> Open(
      const std::string& bucket,
      const std::optional<S3Access>& access) const override {
    S3Access place = access ? *access : LocalPlace();
    Keys keys;
    if (access) {
      keys = std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(
          access->key_id, access->secret_key, access->session_token);
    } else {
      keys = std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
    }
    if (place.region.empty() && !place.endpoint.empty())
      place.region = kFirstRegion;
    if (place.region.empty()) {
      ASSIGN_OR_RETURN(place.region, FindRegion(bucket, place, keys));
    }
    return std::make_unique<AwsBucket>(bucket, place, keys);
  }

  absl::Status Get(const SignedUrl& url, std::string& bytes,
                   const Interrupted& interrupted) const override {
    return GetSigned(url, bytes, interrupted);
  }

  absl::Status Put(const SignedUrl& url, std::string_view bytes,
                   const Interrupted& interrupted) const override {
    return PutSigned(url, bytes, interrupted);
  }
};

}  // namespace
}  // namespace muster

extern "C" [[gnu::visibility("default")]] const muster::S3Library*
MusterS3Library() {
  return new muster::AwsLibrary();
}
