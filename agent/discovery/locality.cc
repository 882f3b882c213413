#include "agent/discovery/locality.h"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <set>

namespace muster::agent {
namespace {

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// Of the CPUs that this process may use. Null if it cannot be read.
Topology LoadTopology() {
  hwloc_topology_t handle = nullptr;
  const bool made = hwloc_topology_init(&handle) == 0;
  Topology topology(made ? handle : nullptr, hwloc_topology_destroy);
  if (!made) return topology;
  hwloc_topology_set_type_filter(handle, HWLOC_OBJ_PCI_DEVICE,
                                 HWLOC_TYPE_FILTER_KEEP_ALL);
  if (hwloc_topology_load(handle) != 0)
    return {nullptr, hwloc_topology_destroy};
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> usable(
      hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (hwloc_get_cpubind(handle, usable.get(), HWLOC_CPUBIND_THREAD) == 0)
    hwloc_topology_restrict(handle, usable.get(), 0);
  return topology;
}

std::vector<int> CpusOf(hwloc_const_cpuset_t set) {
  std::vector<int> cpus;
  for (int cpu = hwloc_bitmap_first(set); cpu >= 0;
       cpu = hwloc_bitmap_next(set, cpu))
    cpus.push_back(cpu);
  return cpus;
}

}  // namespace

Locality::Locality(const std::map<std::string, std::string>& pci_addresses) {
  const Topology topology = LoadTopology();
  if (topology == nullptr) return;
  std::map<std::string, hwloc_obj_t> nearest;
  for (const auto& [gpu, address] : pci_addresses) {
    if (hwloc_obj_t device =
            hwloc_get_pcidev_by_busidstring(topology.get(), address.c_str()))
      nearest[gpu] = hwloc_get_non_io_ancestor_obj(topology.get(), device);
  }
  const hwloc_const_cpuset_t all = hwloc_get_root_obj(topology.get())->cpuset;
  for (auto [gpu, part] : nearest) {
    for (; hwloc_bitmap_isequal(part->cpuset, all) == 0; part = part->parent) {
      const auto is_within = [whole = part->cpuset](const auto& other) {
        return hwloc_bitmap_isincluded(other.second->cpuset, whole) != 0;
      };
      domains_[gpu].push_back(
          {CpusOf(part->cpuset),
           static_cast<int>(std::ranges::count_if(nearest, is_within))});
    }
  }
}

std::vector<int> Locality::CpusNear(std::span<const std::string> gpus,
                                    int64_t millicpus_per_gpu) const {
  std::set<int> cpus;
  for (const std::string& gpu : gpus) {
    if (!domains_.contains(gpu)) return {};
    const std::vector<Domain>& domains = domains_.at(gpu);
    const auto enough = std::ranges::find_if(domains, [&](const Domain& each) {
      return std::ssize(each.cpus) * 1000 >= each.gpus * millicpus_per_gpu;
    });
    if (enough == domains.end()) return {};
    cpus.insert(enough->cpus.begin(), enough->cpus.end());
  }
  return {cpus.begin(), cpus.end()};
}

}  // namespace muster::agent
