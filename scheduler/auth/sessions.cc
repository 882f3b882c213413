#include "scheduler/auth/sessions.h"

#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/files/digest.h"

namespace muster::scheduler {
namespace {

constexpr absl::Duration kCodeLife = absl::Minutes(5);
constexpr absl::Duration kTicketLife = absl::Hours(1);
// Past these, the oldest makes way.
constexpr size_t kMostCodes = 1000;
constexpr int64_t kMostSessionsOfAToken = 100;

std::string TicketUntil(const BrowserCredential& credential, int64_t seconds) {
  const std::string text = absl::StrCat(credential.cookie, " ", seconds);
  std::array<uint8_t, EVP_MAX_MD_SIZE> mac = {};
  unsigned size = 0;
  HMAC(EVP_sha256(), credential.key.data(),
       static_cast<int>(credential.key.size()),
       reinterpret_cast<const uint8_t*>(text.data()), text.size(), mac.data(),
       &size);
  return absl::StrCat(seconds, "-",
                      absl::BytesToHexString(
                          {reinterpret_cast<const char*>(mac.data()), size}));
}

}  // namespace

std::optional<BrowserCredential> BrowserCredential::FromToken(
    std::string_view token) {
  const std::vector<std::string> parts =
      absl::StrSplit(token, absl::MaxSplits('.', 2));
  if (parts.size() != 3 || parts[0] != "browser") return std::nullopt;
  return BrowserCredential{parts[1], parts[2]};
}

std::string BrowserCredential::AsToken() const {
  return absl::StrCat("browser.", cookie, ".", key);
}

std::string BrowserCredential::MakeTicket(absl::Time now) const {
  return TicketUntil(*this, absl::ToUnixSeconds(now + kTicketLife));
}

bool BrowserCredential::AcceptsTicket(std::string_view ticket,
                                      absl::Time now) const {
  int64_t until = 0;
  return absl::SimpleAtoi(ticket.substr(0, ticket.find('-')), &until) &&
         absl::FromUnixSeconds(until) > now &&
         DigestOf(ticket) == DigestOf(TicketUntil(*this, until));
}

absl::StatusOr<std::unique_ptr<Sessions>> Sessions::Load(Catalog& catalog) {
  ASSIGN_OR_RETURN(const std::vector<Session> stored, catalog.ListSessions());
  std::unique_ptr<Sessions> loaded(new Sessions(catalog));
  const absl::MutexLock lock(loaded->mutex_);
  for (const Session& session : stored)
    loaded->sessions_[session.cookie_digest] = session;
  return loaded;
}

std::string Sessions::IssueCode(const std::string& token_digest,
                                absl::Time now) {
  std::string code = RandomHex(16);
  const absl::MutexLock lock(mutex_);
  // The token's own go first, so that its flood voids nobody else's link.
  if (codes_.size() >= kMostCodes)
    codes_.erase(std::ranges::min_element(codes_, {}, [&](const auto& entry) {
      const auto& [digest, expire_time] = entry.second;
      return std::pair(digest != token_digest && expire_time > now,
                       expire_time);
    }));
  codes_[DigestOf(code)] = {token_digest, now + kCodeLife};
  return code;
}

absl::StatusOr<std::string> Sessions::RedeemCode(std::string_view code,
                                                 absl::Time now) {
  const absl::MutexLock lock(mutex_);
  const auto entry = codes_.extract(DigestOf(code));
  if (entry.empty() || entry.mapped().expire_time <= now)
    return absl::UnauthenticatedError(
        "this link has been used, or is over five minutes old; `muster web` "
        "makes a new one");
  return entry.mapped().token_digest;
}

absl::StatusOr<BrowserCredential> Sessions::Open(
    const std::string& token_digest, absl::Time now) {
  std::vector<Session> older;
  {
    const absl::MutexLock lock(mutex_);
    for (const auto& [digest, session] : sessions_) {
      if (session.token_digest == token_digest || session.expire_time <= now)
        older.push_back(session);
    }
  }
  std::ranges::sort(older, std::greater(), &Session::expire_time);
  for (int64_t i = 0; i < std::ssize(older); ++i) {
    if (i + 1 >= kMostSessionsOfAToken || older[i].expire_time <= now)
      RETURN_IF_ERROR(Remove(older[i].cookie_digest));
  }

  BrowserCredential credential = {RandomHex(32), RandomHex(32)};
  const Session session = {DigestOf(credential.cookie), credential.key,
                           token_digest, now + kSessionLife};
  RETURN_IF_ERROR(catalog_.AddSession(session));
  const absl::MutexLock lock(mutex_);
  sessions_[session.cookie_digest] = session;
  return credential;
}

std::optional<Session> Sessions::Find(std::string_view cookie,
                                      absl::Time now) const {
  const std::string digest = DigestOf(cookie);
  const absl::MutexLock lock(mutex_);
  const auto found = sessions_.find(digest);
  if (found == sessions_.end() || found->second.expire_time <= now)
    return std::nullopt;
  return found->second;
}

absl::Status Sessions::Close(std::string_view cookie) {
  return Remove(DigestOf(cookie));
}

absl::Status Sessions::Remove(const std::string& cookie_digest) {
  RETURN_IF_ERROR(catalog_.RemoveSession(cookie_digest));
  const absl::MutexLock lock(mutex_);
  sessions_.erase(cookie_digest);
  return absl::OkStatus();
}

}  // namespace muster::scheduler
