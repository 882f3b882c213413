#ifndef MUSTER_COMMON_BASE_ACCOUNT_H_
#define MUSTER_COMMON_BASE_ACCOUNT_H_

// Unix accounts, and doing things with no more than the rights of one.

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace muster {

struct UnixAccount {
  std::string name;
  std::string home;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

// Whom this process runs as, without the further groups.
UnixAccount CurrentAccount();
// NOT_FOUND if there is none. It may ask a directory server.
absl::StatusOr<UnixAccount> FindAccount(const std::string& name);
// The same, but never root.
absl::StatusOr<UnixAccount> FindJobAccount(const std::string& name);

// While one exists, the calling thread, which is root's, has only the account's
// rights. So have the threads and processes that it starts, for good. Without
// an account, or within another, it does nothing.
class ActingAs {
 public:
  explicit ActingAs(const std::optional<UnixAccount>& account);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

 private:
  bool acts_ = false;
  gid_t own_gid_ = 0;
  std::vector<gid_t> own_groups_;
};

// A process keeps its parent's real ids, with which it could become root again.
// So while one of these exists, a thread that acts as an account has that
// account's real ids too. That lets the account signal it, so keep it short.
class SheddingRoot {
 public:
  SheddingRoot();
  SheddingRoot(const SheddingRoot&) = delete;
  SheddingRoot& operator=(const SheddingRoot&) = delete;
  ~SheddingRoot();

 private:
  bool sheds_;
  gid_t real_gid_;
};

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_ACCOUNT_H_
