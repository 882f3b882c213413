#ifndef MUSTER_SCHEDULER_API_PAGING_H_
#define MUSTER_SCHEDULER_API_PAGING_H_

#include <algorithm>
#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "common/base/status.h"

namespace muster::scheduler {

template <typename Request>
absl::StatusOr<int> PageSize(const Request& request) {
  if (request.page_size() < 0)
    return absl::InvalidArgumentError("page_size must not be negative");
  return request.page_size() == 0 ? 100 : std::min(request.page_size(), 1000);
}

// For lists whose token is a number. `first` stands for the first page.
template <typename Request>
absl::StatusOr<int64_t> PageStart(const Request& request, int64_t first) {
  int64_t start = first;
  if (request.page_token().empty() ||
      (absl::SimpleAtoi(request.page_token(), &start) && start >= 0))
    return start;
  return absl::InvalidArgumentError(
      "page_token is not one that this list gave out");
}

// For lists in order of name. `add` is given each value of the page.
template <typename Request, typename Map, typename Response, typename Add>
absl::Status PageByName(const Request& request, const Map& map,
                        Response& response, const Add& add) {
  ASSIGN_OR_RETURN(int left, PageSize(request));
  auto entry = map.upper_bound(request.page_token());
  for (; entry != map.end() && left > 0; ++entry, --left) add(entry->second);
  if (entry != map.end()) response.set_next_page_token(std::prev(entry)->first);
  return absl::OkStatus();
}

// The same for a list that `find(after, limit)` reads from the catalog.
template <typename Request, typename Response, typename Find, typename Add>
absl::Status PageAfterName(const Request& request, Response& response,
                           const Find& find, const Add& add) {
  ASSIGN_OR_RETURN(const int size, PageSize(request));
  ASSIGN_OR_RETURN(auto items, find(request.page_token(), size + 1));
  if (std::ssize(items) > size) {
    items.pop_back();
    response.set_next_page_token(items.back().name);
  }
  for (const auto& item : items) RETURN_IF_ERROR(add(item));
  return absl::OkStatus();
}

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_PAGING_H_
