// Which CPUs are near each GPU. A rank that runs there also gets its memory
// there, since Linux takes pages from beside the CPU that first touches them.

#ifndef MUSTER_AGENT_DISCOVERY_LOCALITY_H_
#define MUSTER_AGENT_DISCOVERY_LOCALITY_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace muster::agent {

class Locality {
 public:
  Locality() = default;
  // Asks hwloc. `pci_addresses` are by GPU, and like "0000:3b:00.0".
  explicit Locality(const std::map<std::string, std::string>& pci_addresses);

  // Whether any GPU is nearer to some CPUs than to others.
  bool IsUneven() const { return !domains_.empty(); }

  // The nearest CPUs that are enough for every GPU beside them to have
  // `millicpus_per_gpu`. Empty if that takes the whole machine.
  std::vector<int> CpusNear(std::span<const std::string> gpus,
                            int64_t millicpus_per_gpu) const;

 private:
  // A part of the machine, such as a NUMA node or a socket.
  struct Domain {
    std::vector<int> cpus;
    int gpus = 0;
  };

  // By GPU, from the smallest to the largest that is not the whole machine.
  std::map<std::string, std::vector<Domain>> domains_;
};

}  // namespace muster::agent

#endif  // MUSTER_AGENT_DISCOVERY_LOCALITY_H_
