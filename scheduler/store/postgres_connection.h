#ifndef MUSTER_SCHEDULER_STORE_POSTGRES_CONNECTION_H_
#define MUSTER_SCHEDULER_STORE_POSTGRES_CONNECTION_H_

#include <functional>
#include <memory>
#include <string>

#include "scheduler/store/database.h"

namespace muster::scheduler {

// "muster at db.example.org", with no password. INVALID_ARGUMENT if `url` is
// nothing that libpq takes.
absl::StatusOr<std::string> DescribePostgresUrl(const std::string& url);

// Whether a server there takes connections now, from anyone.
bool IsPostgresUp(const std::string& url);

struct Fence {
  // Each transaction begins with this query, and goes on only if it has a row.
  // Empty is none.
  std::string query;
  // Is told when it has none, and when a transaction's outcome is not known.
  std::function<void(const absl::Status&)> on_doubt;
};

// It connects at first use, and again after a break.
std::unique_ptr<SqlConnection> ConnectToPostgres(std::string url,
                                                 Fence fence = {});

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_STORE_POSTGRES_CONNECTION_H_
