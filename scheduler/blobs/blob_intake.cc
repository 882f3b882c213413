#include "scheduler/blobs/blob_intake.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/files/manifest.h"
#include "scheduler/blobs/blob_index.h"

namespace muster::scheduler {
namespace {

constexpr size_t kMostBrokenUploads = 1024;
constexpr size_t kMostSignedPacks = 16384;
// These count towards no quota yet.
constexpr int kMostSignedPacksOfUser = 128;
constexpr absl::Duration kLifeOfSignedPack = absl::Hours(1);
constexpr size_t kLongestListOfChunks =
    kMaxFileBytes / kChunkBytes * DigestList::kDigestBytes;

absl::Status CannotResume() {
  return absl::UnavailableError(
      "the start of a blob is no longer here; ask again what is missing");
}

absl::Status Mismatch(std::string_view digest) {
  return absl::DataLossError(
      absl::StrCat("blob ", digest, " does not match its digest"));
}

absl::Status CheckDigest(std::string_view digest) {
  return IsDigest(digest)
             ? absl::OkStatus()
             : absl::InvalidArgumentError(
                   "a blob's digest must be 64 lower-case hex digits");
}

}  // namespace

absl::Status BlobIntake::Stream::Begin(const v1::BlobChunk& piece) {
  RETURN_IF_ERROR(CheckDigest(piece.digest()));
  if (piece.offset() == 0) {
    current_.emplace().digest = piece.digest();
    return absl::OkStatus();
  }
  const absl::MutexLock lock(intake_.mutex_);
  const auto broken = intake_.broken_.find({sender_.owner, piece.digest()});
  if (broken == intake_.broken_.end() ||
      std::cmp_not_equal(broken->second.chunks.size() * kChunkBytes,
                         piece.offset()))
    return CannotResume();
  current_ = std::move(intake_.broken_.extract(broken).mapped());
  return absl::OkStatus();
}

absl::Status BlobIntake::Stream::Add(const v1::BlobChunk& piece) {
  if (!current_) RETURN_IF_ERROR(Begin(piece));
  if (piece.digest() != current_->digest)
    return absl::InvalidArgumentError(absl::StrCat(
        "blob ", current_->digest, " has no last chunk, and another began"));
  listed_ += piece.chunk_digests();
  if (listed_.size() > kLongestListOfChunks)
    return absl::InvalidArgumentError("a blob is larger than " +
                                      FormatSize(kMaxFileBytes));
  for (std::string_view data = piece.data(); !data.empty();) {
    if (std::ssize(bytes_) == kChunkBytes) RETURN_IF_ERROR(StoreChunk());
    const std::string_view part = data.substr(0, kChunkBytes - bytes_.size());
    bytes_ += part;
    data.remove_prefix(part.size());
  }
  if (!piece.last()) return absl::OkStatus();
  absl::Status stored = listed_.empty() ? StoreBlob() : JoinListed();
  current_.reset();
  bytes_.clear();
  listed_.clear();
  return absl::IsNotFound(stored) ? CannotResume() : stored;
}

void BlobIntake::Stream::Record(const std::string& digest, int64_t bytes) {
  intake_.holds_.Add(sender_.holder, {&digest, 1});
  if (!sender_.owner.empty())
    recorded_.push_back({sender_.owner, digest, bytes});
}

absl::Status BlobIntake::Stream::StoreChunk() {
  const std::string digest = DigestOf(bytes_);
  Record(digest, std::ssize(bytes_));
  RETURN_IF_ERROR(writer_.Add(digest, bytes_));
  current_->hasher.Add(bytes_);
  current_->chunks.Add(digest);
  bytes_.clear();
  return absl::OkStatus();
}

absl::Status BlobIntake::Stream::StoreBlob() {
  const std::string& digest = current_->digest;
  const bool is_large = current_->chunks.size() + (bytes_.empty() ? 0 : 1) > 1;
  if (!bytes_.empty() && is_large) RETURN_IF_ERROR(StoreChunk());
  current_->hasher.Add(bytes_);
  if (current_->hasher.Finish() != digest) return Mismatch(digest);
  // It broke off just at its end, and is stored as a chunk.
  if (!is_large && !current_->chunks.empty()) return absl::OkStatus();
  Record(digest, std::ssize(bytes_));
  return is_large
             ? writer_.Join(digest, current_->chunks, /*is_unchecked=*/false)
             : writer_.Add(digest, bytes_);
}

absl::Status BlobIntake::Stream::JoinListed() {
  const std::string& digest = current_->digest;
  const DigestList chunks(listed_);
  if (!bytes_.empty() || !current_->chunks.empty() ||
      listed_.size() % DigestList::kDigestBytes != 0)
    return absl::InvalidArgumentError(absl::StrCat(
        "blob ", digest, " must have either data, or 32 bytes for each chunk"));
  if (sender_.trust == Sender::Trust::kNone) {
    RETURN_IF_ERROR(writer_.Commit());
    RETURN_IF_ERROR(intake_.uploads_.Add(std::exchange(recorded_, {})));
    for (size_t place = 0; place < chunks.size(); ++place) {
      ASSIGN_OR_RETURN(const bool sent,
                       intake_.uploads_.Has(sender_.owner, chunks[place]));
      if (!sent) return CannotResume();
    }
  }
  const std::optional<BlobInfo> known = intake_.store_.index().Find(digest);
  const bool is_same = known && known->chunks.bytes() == listed_;
  // A node's word must not put other chunks in the place of a stored blob's.
  const bool checks = sender_.trust == Sender::Trust::kNone
                          ? !is_same || known->is_unchecked
                          : known && !is_same;
  if (checks) {
    RETURN_IF_ERROR(writer_.Commit());
    for (size_t place = 0; place < chunks.size(); ++place) {
      const absl::StatusOr<std::string> chunk =
          intake_.store_.ReadSome(std::array{chunks[place]}, /*checks=*/false);
      if (absl::IsDataLoss(chunk.status())) return CannotResume();
      RETURN_IF_ERROR(chunk.status());
      current_->hasher.Add(*chunk);
      intake_.holds_.Add(sender_.holder, {&digest, 1});  // It is not idle.
    }
    if (current_->hasher.Finish() != digest) return Mismatch(digest);
  }
  RETURN_IF_ERROR(writer_.Join(
      digest, chunks, !checks && sender_.trust == Sender::Trust::kUnchecked));
  Record(digest, 0);
  return absl::OkStatus();
}

absl::Status BlobIntake::Stream::Finish(absl::Status status) {
  if (current_) {
    if (status.ok() && std::ssize(bytes_) == kChunkBytes) status = StoreChunk();
    status.Update(absl::InvalidArgumentError(
        absl::StrCat("blob ", current_->digest, " has no last chunk")));
  }
  if (current_ && !current_->chunks.empty()) {
    const absl::MutexLock lock(intake_.mutex_);
    auto& broken = intake_.broken_;
    if (broken.size() >= kMostBrokenUploads)
      broken.erase(std::ranges::min_element(
          broken, {}, [](const auto& each) { return each.second.time; }));
    current_->time = SteadyNow();
    const std::pair key(sender_.owner, current_->digest);
    broken.insert_or_assign(key, *std::move(current_));
  }
  status.Update(writer_.Commit());
  std::erase_if(recorded_, [&](const Upload& upload) {
    return !intake_.store_.Contains(upload.digest);
  });
  status.Update(intake_.uploads_.Add(std::move(recorded_)));
  return status;
}

int64_t BlobIntake::ResumeOffset(const Sender& sender,
                                 const std::string& digest) {
  const absl::MutexLock lock(mutex_);
  if (broken_.empty()) return 0;
  const auto broken = broken_.find({sender.owner, digest});
  return broken == broken_.end()
             ? 0
             : static_cast<int64_t>(broken->second.chunks.size()) * kChunkBytes;
}

absl::StatusOr<v1::SignPackResponse> BlobIntake::SignPack(
    const Sender& sender, const v1::SignPackRequest& request) {
  if (store_.signer() == nullptr || !store_.signer()->ChecksPuts())
    return absl::FailedPreconditionError(
        "this cluster's files cannot be sent to a bucket; use UploadBlobs");
  RETURN_IF_ERROR(CheckDigest(request.digest()));
  SignedPack pack = {
      .owner = sender.owner, .job = sender.job, .time = SteadyNow()};
  DigestList digests;
  int64_t bytes = 0;
  for (const v1::SignPackRequest::Blob& blob : request.blobs()) {
    RETURN_IF_ERROR(CheckDigest(blob.digest()));
    if (blob.size_bytes() < 0 || blob.size_bytes() > kChunkBytes - bytes)
      return absl::InvalidArgumentError("blobs: a pack holds at most 4 MiB");
    bytes += blob.size_bytes();
    digests.Add(blob.digest());
    pack.record.add_sizes(blob.size_bytes());
    holds_.Add(sender.holder, {&blob.digest(), 1});
  }
  if (digests.empty() || request.blobs_size() > kMostBlobsInPack ||
      (digests.size() == 1 && digests[0] != request.digest()))
    return absl::InvalidArgumentError(
        absl::StrCat("blobs: a pack holds from 1 to ", kMostBlobsInPack,
                     ", and one alone has the pack's digest"));
  pack.record.set_digests(digests.bytes());
  if (!sender.owner.empty()) {
    RETURN_IF_ERROR(uploads_.Reserve(sender.owner, bytes));
    uploads_.Release(sender.owner, bytes);
  }
  v1::SignPackResponse response;
  const absl::MutexLock lock(mutex_);
  while (!signed_.empty() &&
         pack.time - signed_.begin()->second.time > kLifeOfSignedPack)
    signed_.erase(signed_.begin());
  if (signed_.size() >= kMostSignedPacks ||
      (!sender.owner.empty() &&
       std::ranges::count_if(signed_, [&](const auto& other) {
         return other.second.owner == sender.owner;
       }) >= kMostSignedPacksOfUser))
    return absl::FailedPreconditionError(
        "too many packs are signed and not committed; use UploadBlobs");
  response.set_pack(store_.NewId());
  store_.signer()
      ->SignPut(response.pack(), bytes, request.digest())
      .Fill(*response.mutable_url());
  signed_[response.pack()] = std::move(pack);
  return response;
}

absl::Status BlobIntake::CheckPack(PackId id, const PackRecord& record) const {
  ASSIGN_OR_RETURN(const std::string bytes,
                   store_.ReadObject(id, std::reduce(record.sizes().begin(),
                                                     record.sizes().end())));
  const DigestList digests(record.digests());
  std::string_view rest = bytes;
  for (int place = 0; place < record.sizes_size(); ++place) {
    if (DigestOf(rest.substr(0, record.sizes(place))) != digests[place])
      return Mismatch(digests[place]);
    rest.remove_prefix(record.sizes(place));
  }
  return absl::OkStatus();
}

absl::Status BlobIntake::CommitPack(const Sender& sender, PackId id) {
  const absl::Status again = absl::UnavailableError(
      "that pack has not arrived; sign and send it again");
  PackRecord record;
  {
    const absl::MutexLock lock(mutex_);
    const auto pack = signed_.find(id);
    if (pack == signed_.end() || pack->second.owner != sender.owner ||
        pack->second.job != sender.job ||
        SteadyNow() - pack->second.time > kLifeOfSignedPack)
      return again;
    record = std::move(signed_.extract(pack).mapped().record);
  }
  const DigestList digests(record.digests());
  // The bucket has checked the digest of the whole.
  const bool is_known =
      digests.size() == 1 || sender.trust == Sender::Trust::kFull;
  bool checks = !is_known && sender.trust == Sender::Trust::kNone;
  // A node's word must not put other bytes in the place of a stored blob's.
  for (size_t place = 0; !is_known && !checks && place < digests.size();
       ++place)
    checks = store_.Contains(digests[place]);
  record.set_is_unchecked(!is_known && !checks);
  const absl::Status found =
      checks ? CheckPack(id, record) : store_.signer()->Check(id);
  RETURN_IF_ERROR(absl::IsNotFound(found) ? again : found);
  RETURN_IF_ERROR(store_.Commit({{id, record}}, sender.job));
  if (sender.owner.empty()) return absl::OkStatus();
  std::vector<Upload> uploads;
  uploads.reserve(digests.size());
  for (int place = 0; place < record.sizes_size(); ++place)
    uploads.push_back({sender.owner, digests[place], record.sizes(place)});
  return uploads_.Add(std::move(uploads));
}

}  // namespace muster::scheduler
