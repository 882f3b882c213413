#include "scheduler/auth/access_store.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "scheduler/store/checksum.h"

namespace muster::scheduler {
namespace {

using RecordKind = AccessRecord::Kind;

constexpr size_t kMostUsers = 10'000;
constexpr int kMostTokensOfAUser = 100;
constexpr size_t kLongestLabel = 128;
// Each goes to the nodes with every task that names it.
constexpr int64_t kSecretBytesOfAUser = 256 * kKiB;
// Until then its holder is told that it has expired, not that it is unknown.
constexpr absl::Duration kExpiredKept = absl::Hours(30 * 24);

std::string SecretKey(std::string_view owner, std::string_view name) {
  return absl::StrCat(owner, "\n", name);
}

absl::Status CheckUser(const TeamUser& user) {
  RETURN_IF_ERROR(At("a user's name", CheckPlainName(user.name())));
  RETURN_IF_ERROR(At("account", CheckPlainName(user.account())));
  if (user.account() == "root")
    return absl::InvalidArgumentError(
        "account: no job runs as root; name another with --account");
  if (user.account() == "muster")
    return absl::InvalidArgumentError(
        "account: muster is the scheduler's own; name another with --account");
  for (const std::string& queue : user.queues())
    RETURN_IF_ERROR(At("queues", CheckPlainName(queue)));
  return absl::OkStatus();
}

template <typename Map>
absl::Status ApplyTo(Map& messages, const AccessRecord& record) {
  if (!record.bytes) {
    messages.erase(record.key);
    return absl::OkStatus();
  }
  return ParseWithChecksum(*record.bytes, messages[record.key])
             ? absl::OkStatus()
             : At("a user, a token or a secret", DamagedRecord());
}

template <typename Map>
std::optional<typename Map::mapped_type> FindIn(const Map& messages,
                                                const std::string& key) {
  const auto found = messages.find(key);
  if (found == messages.end()) return std::nullopt;
  return found->second;
}

bool IsUsers(const Credential& credential, const std::string& user) {
  return credential.kind() != Credential::KIND_NODE &&
         credential.holder() == user;
}

absl::Status NoSuchUser(std::string_view name) {
  return absl::NotFoundError(absl::StrCat(
      "there is no user '", Printable(name.substr(0, 80)),
      "'; `muster users` lists them, and `muster users add` makes one"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<AccessStore>> AccessStore::Load(
    Catalog& catalog) {
  ASSIGN_OR_RETURN(const std::vector<AccessRecord> records,
                   catalog.ListAccess());
  std::unique_ptr<AccessStore> access_store(new AccessStore(catalog));
  RETURN_IF_ERROR(access_store->Apply(records));
  return access_store;
}

absl::Status AccessStore::Commit(const std::vector<AccessRecord>& records) {
  RETURN_IF_ERROR(catalog_.PutAccess(records));
  return Apply(records);
}

absl::Status AccessStore::Apply(const std::vector<AccessRecord>& records) {
  const absl::MutexLock lock(mutex_);
  for (const AccessRecord& record : records) {
    switch (record.kind) {
      case RecordKind::kUser:
        RETURN_IF_ERROR(ApplyTo(users_, record));
        break;
      case RecordKind::kCredential:
        RETURN_IF_ERROR(ApplyTo(credentials_, record));
        break;
      case RecordKind::kSecret:
        RETURN_IF_ERROR(ApplyTo(secrets_, record));
        break;
      case RecordKind::kOwnSecrets:
        break;
    }
  }
  return absl::OkStatus();
}

bool AccessStore::IsTeam() const {
  const absl::ReaderMutexLock lock(mutex_);
  return !users_.empty();
}

std::optional<TeamUser> AccessStore::FindUser(const std::string& name) const {
  const absl::ReaderMutexLock lock(mutex_);
  return FindIn(users_, name);
}

std::map<std::string, TeamUser, std::less<>> AccessStore::Users() const {
  const absl::ReaderMutexLock lock(mutex_);
  return users_;
}

absl::Status AccessStore::AddUser(const TeamUser& user) {
  RETURN_IF_ERROR(CheckUser(user));
  const absl::MutexLock lock(changing_);
  if (FindUser(user.name()))
    return absl::AlreadyExistsError(absl::StrCat(
        "there is a user ", user.name(),
        " already; `muster users set` changes them, and `muster users invite` "
        "signs them in again"));
  if (Users().size() >= kMostUsers)
    return absl::ResourceExhaustedError(absl::StrCat(
        "a cluster has at most ", kMostUsers, " users; remove one"));
  return Commit(
      {{RecordKind::kUser, user.name(), SerializeWithChecksum(user)}});
}

absl::Status AccessStore::CheckAnotherAdmin(const std::string& name) const {
  for (const auto& [other, user] : Users()) {
    if (user.admin() && other != name) return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat(name,
                   " is the only admin; first make another, with `muster "
                   "users set NAME --admin`"));
}

absl::Status AccessStore::ChangeUser(
    const std::string& name,
    absl::FunctionRef<absl::Status(TeamUser&)> change) {
  const absl::MutexLock lock(changing_);
  std::optional<TeamUser> user = FindUser(name);
  if (!user) return NoSuchUser(name);
  RETURN_IF_ERROR(change(*user));
  RETURN_IF_ERROR(CheckUser(*user));
  if (!user->admin()) RETURN_IF_ERROR(CheckAnotherAdmin(name));
  return Commit({{RecordKind::kUser, name, SerializeWithChecksum(*user)}});
}

absl::Status AccessStore::RemoveUser(const std::string& name) {
  const absl::MutexLock lock(changing_);
  if (!FindUser(name)) return NoSuchUser(name);
  RETURN_IF_ERROR(CheckAnotherAdmin(name));
  std::vector<AccessRecord> records = {{RecordKind::kUser, name}};
  for (const Credential& credential : Credentials()) {
    if (IsUsers(credential, name))
      records.push_back({RecordKind::kCredential, credential.digest()});
  }
  for (const std::string& secret : SecretNames(name))
    records.push_back({RecordKind::kSecret, SecretKey(name, secret)});
  RETURN_IF_ERROR(Commit(records));
  return RemoveOwnSecrets(
      catalog_, [&](const std::string& /*key*/, std::string_view owner,
                    absl::Time /*store_time*/) { return owner == name; });
}

std::optional<Credential> AccessStore::FindCredential(
    const std::string& digest) const {
  const absl::ReaderMutexLock lock(mutex_);
  return FindIn(credentials_, digest);
}

std::vector<Credential> AccessStore::Credentials() const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<Credential> all;
  all.reserve(credentials_.size());
  for (const auto& [digest, credential] : credentials_)
    all.push_back(credential);
  return all;
}

absl::StatusOr<IssuedToken> AccessStore::Issue(Credential wanted,
                                               absl::Time now,
                                               const std::string& spent) {
  if (wanted.label().size() > kLongestLabel)
    return absl::InvalidArgumentError(
        absl::StrCat("label: is longer than ", kLongestLabel, " bytes"));
  const absl::MutexLock lock(changing_);
  const bool is_node = wanted.kind() == Credential::KIND_NODE;
  if (!is_node && !FindUser(wanted.holder()))
    return NoSuchUser(wanted.holder());
  std::vector<AccessRecord> records;
  if (!spent.empty()) {
    if (!FindCredential(spent))
      return absl::UnauthenticatedError(
          "the invitation has been used; ask for a new one");
    records.push_back({RecordKind::kCredential, spent});
  }
  int held = 0;
  int expired = 0;
  for (const Credential& other : Credentials()) {
    const bool is_sibling =
        other.holder() == wanted.holder() && other.kind() == wanted.kind();
    if (!HasExpired(other, now)) {
      held += is_sibling ? 1 : 0;
    } else if (HasExpired(other, now - kExpiredKept) ||
               (is_sibling && ++expired > kMostTokensOfAUser)) {
      records.push_back({RecordKind::kCredential, other.digest()});
    }
  }
  if (is_node && held > 0)
    return absl::AlreadyExistsError(absl::StrCat(
        "a node named ", wanted.holder(),
        " has joined already; give another --name, or have an admin run "
        "`muster nodes remove ",
        wanted.holder(), "`"));
  if (held >= kMostTokensOfAUser)
    return absl::ResourceExhaustedError(absl::StrCat(
        wanted.holder(), " has reached the limit of ", kMostTokensOfAUser,
        " tokens; `muster tokens revoke` ends some"));

  std::string secret = RandomHex(24);
  wanted.set_digest(DigestOf(secret));
  wanted.set_id(RandomHex(6));
  wanted.set_create_time(absl::ToUnixSeconds(now));
  records.push_back({RecordKind::kCredential, wanted.digest(),
                     SerializeWithChecksum(wanted)});
  RETURN_IF_ERROR(Commit(records));
  return IssuedToken{std::move(secret), std::move(wanted)};
}

absl::StatusOr<std::vector<Credential>> AccessStore::Revoke(
    absl::FunctionRef<bool(const Credential&)> matches) {
  const absl::MutexLock lock(changing_);
  std::vector<Credential> revoked = Credentials();
  std::erase_if(revoked, [&](const Credential& one) { return !matches(one); });
  std::vector<AccessRecord> records;
  records.reserve(revoked.size());
  for (const Credential& credential : revoked)
    records.push_back({RecordKind::kCredential, credential.digest()});
  if (!records.empty()) RETURN_IF_ERROR(Commit(records));
  return revoked;
}

std::optional<std::string> AccessStore::FindSecret(
    const std::string& owner, const std::string& name) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto secret = FindIn(secrets_, SecretKey(owner, name));
  return secret ? std::optional(secret->value()) : std::nullopt;
}

std::vector<std::string> AccessStore::SecretNames(
    const std::string& owner) const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<std::string> names;
  for (auto next = secrets_.lower_bound(SecretKey(owner, ""));
       next != secrets_.end() && next->second.owner() == owner; ++next)
    names.push_back(next->second.name());
  return names;
}

absl::Status AccessStore::SetSecret(const std::string& owner,
                                    const std::string& name,
                                    const std::optional<std::string>& value) {
  const absl::MutexLock lock(changing_);
  const std::optional<std::string> before = FindSecret(owner, name);
  if (before == value) return absl::OkStatus();
  if (!value) return Commit({{RecordKind::kSecret, SecretKey(owner, name)}});
  if (!before && std::ssize(SecretNames(owner)) >= kMaxSecrets)
    return absl::ResourceExhaustedError(
        absl::StrCat(owner, " has reached the limit of ", kMaxSecrets,
                     " secrets; `muster secrets remove` forgets one"));
  int64_t bytes = std::ssize(*value);
  for (const std::string& other : SecretNames(owner))
    bytes +=
        other == name ? 0 : std::ssize(FindSecret(owner, other).value_or(""));
  if (bytes > kSecretBytesOfAUser)
    return absl::ResourceExhaustedError(absl::StrCat(
        owner, " would pass the limit of ", FormatSize(kSecretBytesOfAUser),
        " for all secrets; `muster secrets remove` forgets one"));
  store::v1::Secret secret;
  secret.set_owner(owner);
  secret.set_name(name);
  secret.set_value(*value);
  return Commit({{RecordKind::kSecret, SecretKey(owner, name),
                  SerializeWithChecksum(secret)}});
}

}  // namespace muster::scheduler
