#include "scheduler/blobs/bucket_store.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/files/digest.h"
#include "common/s3/s3.h"
#include "common/s3/signed_url.h"
#include "scheduler/store/pack_table.h"

namespace muster::scheduler {
namespace {

class BucketStore final : public ObjectStore, ObjectStore::Signer {
 public:
  BucketStore(const S3Library& s3, std::unique_ptr<S3Bucket> bucket,
              const S3Url& url)
      : s3_(s3),
        bucket_(std::move(bucket)),
        url_(url.ToString()),
        prefix_(url.path + "/") {}

  absl::Status Put(PackId id, std::string_view bytes,
                   std::string_view digest) override {
    return Passing(s3_.Put(SignPut(id, std::ssize(bytes),
                                   digest.empty() ? DigestOf(bytes) : digest),
                           bytes, nullptr));
  }

  absl::Status Get(PackId id, int64_t offset, int64_t size_bytes,
                   std::string& bytes) const override {
    const absl::Status got =
        s3_.Get(SignGet(id, offset, size_bytes), bytes, nullptr);
    return absl::IsNotFound(got) || absl::IsAborted(got)
               ? absl::NotFoundError(got.message())
               : Passing(got);
  }

  absl::Status Remove(std::span<const PackId> ids) override {
    std::vector<std::string> keys;
    for (const PackId id : ids) keys.push_back(KeyOf(id));
    return Passing(bucket_->Remove(keys));
  }

  absl::Status ForEach(
      absl::FunctionRef<void(PackId, int64_t)> visit) const override {
    return Passing(bucket_->List(
        prefix_, /*with_versions=*/false, absl::InfiniteDuration(),
        [&](const S3Object& object) {
          if (const auto id =
                  PackOfName(absl::StripPrefix(object.key, prefix_)))
            visit(*id, object.size_bytes);
          return absl::OkStatus();
        }));
  }

  ObjectStore::Signer* signer() override { return this; }
  const std::string& url() const override { return url_; }

  absl::Status Probe() override { return PutMarker(DigestOf(kPacksFormat)); }

  absl::Status LastResult() const override {
    const absl::MutexLock lock(result_mutex_);
    return last_result_;
  }

  bool ChecksPuts() override {
    const absl::MutexLock lock(mutex_);
    if (checks_puts_) return *checks_puts_;
    const absl::Status wrong = PutMarker(DigestOf(""));
    if (!wrong.ok() && !absl::IsDataLoss(wrong)) return false;
    LOG_IF(WARNING, wrong.ok())
        << url_
        << " does not check checksums, so uploads pass through the scheduler";
    checks_puts_ = !wrong.ok();
    return *checks_puts_;
  }

  SignedUrl SignGet(PackId id, int64_t offset,
                    int64_t size_bytes) const override {
    return bucket_->SignGet({KeyOf(id)}, offset, size_bytes);
  }

  SignedUrl SignPut(PackId id, int64_t size_bytes,
                    std::string_view digest) const override {
    return bucket_->SignPut(KeyOf(id), size_bytes, digest);
  }

  absl::Status Check(PackId id) const override {
    absl::Status found = bucket_->Check(KeyOf(id));
    return absl::IsNotFound(found) ? found : Passing(found);
  }

 private:
  std::string KeyOf(PackId id) const { return prefix_ + NameOfPack(id); }

  absl::Status PutMarker(const std::string& digest) const {
    const std::string_view bytes = kPacksFormat;
    // Someone is waiting to hear whether it works.
    const absl::Time deadline = SteadyNow() + absl::Seconds(5);
    const absl::Status put = s3_.Put(
        bucket_->SignPut(prefix_ + kPacksMarker, std::ssize(bytes), digest),
        bytes, [&] { return SteadyNow() > deadline; });
    return absl::IsCancelled(put)
               ? absl::UnavailableError("the object store does not answer")
               : put;
  }

  absl::Status Passing(const absl::Status& status) const {
    const absl::MutexLock lock(result_mutex_);
    last_result_ = status.ok()
                       ? status
                       : absl::UnavailableError(absl::StrCat(
                             kBucketIsAway, url_, ", and ", status.message()));
    LOG_IF_EVERY_N_SEC(WARNING, !status.ok(), 60)
        << "Transfers wait: " << last_result_.message();
    return last_result_;
  }

  const S3Library& s3_;
  const std::unique_ptr<S3Bucket> bucket_;
  const std::string url_;
  const std::string prefix_;
  absl::Mutex mutex_;
  std::optional<bool> checks_puts_ ABSL_GUARDED_BY(mutex_);
  mutable absl::Mutex result_mutex_;
  mutable absl::Status last_result_ ABSL_GUARDED_BY(result_mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<ObjectStore>> OpenBucketStore(const S3Url& url) {
  ASSIGN_OR_RETURN(const S3Library* s3, S3Library::Load());
  ASSIGN_OR_RETURN(std::unique_ptr<S3Bucket> bucket,
                   s3->Open(url.bucket, std::nullopt));
  return std::make_unique<BucketStore>(*s3, std::move(bucket), url);
}

}  // namespace muster::scheduler
