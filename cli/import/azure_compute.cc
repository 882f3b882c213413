#include "cli/import/azure_compute.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "cli/import/azure_sizes.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::cli {
namespace {

void SetSize(const std::string& size, AzureCompute& compute) {
  v1::Pool& pool = compute.pool;
  (*pool.mutable_settings())["size"] = Printable(size);
  compute.lacks_gpus = absl::StartsWithIgnoreCase(size, "Standard_N");
  for (const AzureSize& known : kAzureSizes) {
    if (!absl::EqualsIgnoreCase(size, known.name)) continue;
    (*pool.mutable_settings())["size"] = known.name;
    pool.set_gpus(known.gpus);
    pool.set_gpu_model(known.gpu_model);
    pool.set_gpu_memory_bytes(known.gpu_memory_gib * kGiB);
    pool.set_cpus(known.cpus);
    pool.set_memory_bytes(known.memory_gib * kGiB);
    compute.lacks_gpus = false;
  }
}

}  // namespace

absl::StatusOr<AzureCompute> ReadAzureCompute(const Field& root) {
  const std::string& type = root["type"].Text();
  if (!absl::EqualsIgnoreCase(type, "amlcompute") &&
      !(type.empty() &&
        absl::StrContainsIgnoreCase(root["$schema"].Text(), "amlCompute")))
    return root.Error(
        type.empty() ? "has no type"
                     : "has the type '" + Printable(type.substr(0, 80)) + "'",
        ", and a compute cluster of Azure ML has `type: amlcompute`; for "
        "another pool, give its name and options");
  root["$schema"].MarkRead();
  root["description"].MarkRead();

  // The defaults are Azure ML's.
  AzureCompute compute;
  v1::Pool& pool = compute.pool;
  pool.set_name(Printable(root["name"].Text()));
  if (pool.name().empty())
    return root.Error("has no name; add a line like `name: gpu`");
  SetSize(root["size"].present() ? root["size"].Text() : "Standard_DS3_v2",
          compute);
  ASSIGN_OR_RETURN(const int least,
                   root["min_instances"].Whole(0, kMaxNodes, 0));
  ASSIGN_OR_RETURN(const int most,
                   root["max_instances"].Whole(0, kMaxNodes, 1));
  ASSIGN_OR_RETURN(const int idle, root["idle_time_before_scale_down"].Whole(
                                       0, INT32_MAX, 120));
  pool.set_min_nodes(least);
  pool.set_max_nodes(most);
  pool.mutable_idle()->set_seconds(idle);
  if (root["location"].present())
    (*pool.mutable_settings())["location"] = Printable(root["location"].Text());
  if (const Field& tier = root["tier"]; tier.present()) {
    const std::string word =
        absl::StrReplaceAll(absl::AsciiStrToLower(tier.Text()), {{"_", ""}});
    if (word != "dedicated" && word != "lowpriority")
      return tier.Error("must be dedicated or low_priority");
    (*pool.mutable_settings())["tier"] =
        word == "dedicated" ? word : "low_priority";
  }
  compute.unread_keys = root.Unread();
  return compute;
}

}  // namespace muster::cli
