#include "cli/render/data_text.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/render/table.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rpc/time_messages.h"

namespace muster::cli {

std::string NameOf(const v1::Dataset& dataset) {
  return absl::StrCat(dataset.name(), "@", dataset.version());
}

std::string DescribeContent(const v1::Dataset& dataset) {
  if (!dataset.node_path().empty())
    return dataset.node_path() + " on the nodes";
  return absl::StrCat(
      Count(dataset.files(), "file"), ", ", FormatSize(dataset.size_bytes()),
      dataset.job() == 0 ? "" : absl::StrCat(", from job ", dataset.job()),
      dataset.bucket_url().empty() ? "" : ", in " + dataset.bucket_url());
}

std::string DescribeReaders(const v1::Readers& readers) {
  if (readers.everyone()) return "everyone";
  if (readers.queues().empty()) return "its owner alone";
  return absl::StrCat(
      readers.queues_size() == 1 ? "the queue " : "the queues ",
      ListSome(std::vector(readers.queues().begin(), readers.queues().end()),
               5));
}

std::string RenderDatasets(std::span<const v1::Dataset> datasets) {
  Table table = {{"NAME", "VERSION", "CONTENT", "OWNER", "READERS", "ADDED"}};
  for (const v1::Dataset& dataset : datasets) {
    table.push_back(
        {dataset.name(), absl::StrCat(dataset.version()),
         DescribeContent(dataset), dataset.owner(),
         DescribeReaders(dataset.readers()),
         RoundedDuration(absl::Now() - FromMessage(dataset.add_time())) +
             " ago"});
  }
  return RenderTable(table);
}

std::string RenderDataset(const v1::GetDatasetResponse& shown) {
  const v1::Dataset& dataset = shown.dataset();
  Table facts = {{"Data set", NameOf(dataset)},
                 {"Content", DescribeContent(dataset)}};
  if (!dataset.digest().empty()) {
    facts.push_back({"Digest", dataset.digest()});
    facts.push_back(
        {"Cached on",
         shown.nodes().empty()
             ? "no node yet"
             : ListSome(std::vector(shown.nodes().begin(), shown.nodes().end()),
                        10)});
  }
  Table parts = {{"PATH", "FILES", "SIZE"}};
  int64_t files_left = dataset.files();
  for (const v1::GetDatasetResponse::Part& part : shown.parts()) {
    parts.push_back({part.name(), absl::StrCat(part.files()),
                     FormatSize(part.size_bytes())});
    files_left -= part.files();
  }
  if (files_left > 0) parts.push_back({"...", absl::StrCat(files_left), ""});
  return absl::StrCat(RenderTable(facts),
                      shown.parts().empty() ? "" : "\n" + RenderTable(parts),
                      "\n",
                      RenderDatasets(std::vector(shown.versions().begin(),
                                                 shown.versions().end())));
}

std::string RenderFiles(std::span<const v1::FileEntry> entries) {
  if (entries.empty()) return "";
  Table table = {{"PATH", "SIZE"}};
  for (const v1::FileEntry& entry : entries) {
    if (entry.kind() == v1::FILE_KIND_REGULAR) {
      table.push_back({entry.path(), FormatSize(entry.size_bytes())});
    } else if (entry.kind() == v1::FILE_KIND_LINK) {
      table.push_back(
          {absl::StrCat(entry.path(), " -> ", entry.link_target()), ""});
    } else {
      const std::string folder = entry.path() + "/";
      const auto next =
          std::ranges::lower_bound(entries, folder, {}, &v1::FileEntry::path);
      if (next == entries.end() || !next->path().starts_with(folder))
        table.push_back({folder, ""});
    }
  }
  return RenderTable(table);
}

std::string RenderStorage(const v1::ReportStorageResponse& report) {
  Table users = {{"USER", "DATA SETS", "JOBS", "LOGS", "ALL"}};
  for (const v1::ReportStorageResponse::User& user : report.users())
    users.push_back({user.name(), FormatSize(user.dataset_bytes()),
                     FormatSize(user.job_bytes()), FormatSize(user.log_bytes()),
                     FormatSize(user.dataset_bytes() + user.job_bytes() +
                                user.log_bytes())});
  Table largest = {{"LARGEST", "NAME", "OWNER", "SIZE"}};
  for (const v1::ReportStorageResponse::Item& item : report.largest())
    largest.push_back(
        {item.job() == 0 ? "data set" : absl::StrCat("job ", item.job()),
         item.name(), item.owner(), FormatSize(item.size_bytes())});
  return absl::StrCat(
      "The cluster stores ", FormatSize(report.stored_bytes()), " of files",
      report.bucket_url().empty() ? ""
                                  : " in " + Printable(report.bucket_url()),
      ". The scheduler's disk has ", FormatSize(report.free_bytes()),
      " free.\n", report.users().empty() ? "" : "\n" + RenderTable(users),
      report.largest().empty() ? "" : "\n" + RenderTable(largest));
}

}  // namespace muster::cli
