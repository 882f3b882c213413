#include "common/base/account.h"

#include <grp.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "common/base/process.h"

namespace muster {
namespace {

constexpr auto kUnchanged = static_cast<uid_t>(-1);

// The C library's functions would change every thread of the process.
template <typename... Arguments>
void ForThisThread(int call, Arguments... arguments) {
  const int error = errno;
  if (syscall(call, arguments...) != 0) {
    // To carry on would be to do a user's work as root.
    std::perror("cannot change the account");
    std::abort();
  }
  errno = error;
}

}  // namespace

UnixAccount CurrentAccount() {
  passwd entry = {};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  const uid_t uid = geteuid();
  getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  if (found != nullptr) return {entry.pw_name, entry.pw_dir, uid, getegid()};
  // Containers often run as a number that has no account.
  const std::string home = GetEnv("HOME");
  return {absl::StrCat(uid), home.empty() ? "/" : home, uid, getegid()};
}

absl::StatusOr<UnixAccount> FindAccount(const std::string& name) {
  passwd entry = {};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr)
    return absl::NotFoundError(absl::StrCat("there is no Unix account ", name));
  UnixAccount account = {name, entry.pw_dir, entry.pw_uid, entry.pw_gid, {}};
  int count = 32;
  do {
    account.groups.resize(count);
  } while (getgrouplist(name.c_str(), account.gid, account.groups.data(),
                        &count) < 0);
  account.groups.resize(count);
  return account;
}

absl::StatusOr<UnixAccount> FindJobAccount(const std::string& name) {
  absl::StatusOr<UnixAccount> account = FindAccount(name);
  if (!account.ok() || account->uid != 0) return account;
  return absl::PermissionDeniedError(absl::StrCat(
      "the account ", name, " is root, as which no job of a team runs"));
}

ActingAs::ActingAs(const std::optional<UnixAccount>& account) {
  if (!account || (getuid() == 0 && geteuid() == account->uid)) return;
  acts_ = true;
  own_gid_ = getegid();
  own_groups_.resize(getgroups(0, nullptr));
  own_groups_.resize(
      getgroups(static_cast<int>(own_groups_.size()), own_groups_.data()));
  ForThisThread(SYS_setgroups, account->groups.size(), account->groups.data());
  ForThisThread(SYS_setresgid, kUnchanged, account->gid, kUnchanged);
  ForThisThread(SYS_setresuid, kUnchanged, account->uid, kUnchanged);
}

ActingAs::~ActingAs() {
  if (!acts_) return;
  ForThisThread(SYS_setresuid, kUnchanged, 0, kUnchanged);
  ForThisThread(SYS_setresgid, kUnchanged, own_gid_, kUnchanged);
  ForThisThread(SYS_setgroups, own_groups_.size(), own_groups_.data());
}

// The saved ids stay root's, and an exec replaces those.
SheddingRoot::SheddingRoot()
    : sheds_(getuid() == 0 && geteuid() != 0), real_gid_(getgid()) {
  if (!sheds_) return;
  ForThisThread(SYS_setresgid, getegid(), kUnchanged, kUnchanged);
  ForThisThread(SYS_setresuid, geteuid(), kUnchanged, kUnchanged);
}

SheddingRoot::~SheddingRoot() {
  if (!sheds_) return;
  ForThisThread(SYS_setresuid, 0, kUnchanged, kUnchanged);
  ForThisThread(SYS_setresgid, real_gid_, kUnchanged, kUnchanged);
}

}  // namespace muster
