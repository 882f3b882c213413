#include "scheduler/diagnosis/known_errors.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"

namespace muster::scheduler {
namespace {

struct Pattern {
  std::array<std::string_view, 4> any_of;
  KnownError error;
};

// NCCL adds its general errors to the particular ones, so those come last.
constexpr auto kPatterns = std::to_array<Pattern>({
    {{"CUDA out of memory", "CUDA error: out of memory",
      "Cuda failure 2 'out of memory'", "CUBLAS_STATUS_ALLOC_FAILED"},
     {"its GPU ran out of memory",
      "Use a smaller batch with gradient accumulation, mixed precision or "
      "activation checkpointing, or ask for larger GPUs with --gpu-memory. If "
      "the message shows much memory as reserved but unallocated, try --env "
      "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True. --memory is the "
      "node's main memory, and does not help.",
      KnownError::Kind::kGpuMemory}},
    {{"insufficient shared memory", "out of shared memory",
      "unable to allocate shared memory", "unable to write to file </torch_"},
     {"/dev/shm is full",
      "A DataLoader keeps its batches there. Use fewer workers, a lower "
      "prefetch_factor or smaller batches, keep no batch after its step, or "
      "ask for more with --memory."}},
    {{"Error while creating shared memory segment",
      "failed to extend /dev/shm/nccl"},
     {"/dev/shm has no room for NCCL",
      "Ask for more with --memory, or do without it, more slowly, with --env "
      "NCCL_SHM_DISABLE=1."}},
    {{"Duplicate GPU detected"},
     {"two of its ranks use the same GPU",
      "Call torch.cuda.set_device(int(os.environ['LOCAL_RANK'])) before the "
      "first collective, and start no more processes than there are GPUs."}},
    {{"invalid device ordinal"},
     {"it named a GPU that it does not have",
      "A job's GPUs are numbered from 0 on each node, so use LOCAL_RANK and "
      "not RANK. With --ddp, do not start torchrun as well."}},
    {{"driver version is insufficient", "driver on your system is too old"},
     {"the node's NVIDIA driver is too old for its CUDA libraries",
      "Install a PyTorch that was built for an older CUDA, or ask an admin for "
      "a newer driver."}},
    {{"no kernel image is available"},
     {"its code was not built for this model of GPU",
      "Install a PyTorch that supports the model, or choose another with "
      "--gpu-model."}},
    {{"ibv_reg_mr", "ibv_create_qp failed", "ibv_create_cq failed"},
     {"NCCL could not lock memory for InfiniBand",
      "Ask an admin to run the agent with no limit of locked memory. "
      "Meanwhile --env NCCL_IB_DISABLE=1 uses sockets, more slowly."}},
    {{"NET/IB : Got completion", "NET/IB: Got completion",
      "ibv_modify_qp failed"},
     {"an InfiniBand link failed",
      "If it happens again, check the nodes' ports with ibstat. --env "
      "NCCL_IB_DISABLE=1 uses sockets, more slowly."}},
    {{"Watchdog caught collective operation timeout"},
     {"a collective timed out, since some rank never joined it",
      "That rank may be another than this one. The flight recorder's files "
      "nccl_trace_rank_* are among the outputs, and torchfrtrace compares "
      "them. If one rank only takes long, as to save or evaluate, give "
      "init_process_group a longer timeout."}},
    {{"socketStartConnect", "socketPollConnect", "no socket interface found"},
     {"NCCL could not connect to another rank",
      "It may have picked a network that the other nodes cannot reach. Name "
      "the right one with --env NCCL_SOCKET_IFNAME=NAME; `muster doctor` tries "
      "the connections."}},
    {{"ncclRemoteError", "remote process exited or there was a network error",
      "Connection closed by peer"},
     {"it lost its connection to another rank",
      "This rank is most likely only a victim. Look for one that failed, or "
      "that ended early, as when it has fewer batches than the others.",
      KnownError::Kind::kPeerLost}},
    {{"not enough slots available"},
     {"mpirun wants more ranks than the job has slots",
      "A job has a slot for each GPU, or those of --procs-per-node or Slurm's "
      "--ntasks. Ask for more, or leave out mpirun's -np."}},
    {{"Executable: none", "Executable: slot"},
     {"mpirun took an option's value for the program",
      "Open MPI 5 needs two dashes in --bind-to and --map-by."}},
    {{"with the \"PE=N\" option"},
     {"mpirun's PE=N needs ranks that are bound to cores",
      "Muster turns binding off, since jobs share a node's cores. Leave PE=N "
      "out, or add --bind-to core and give the job --exclusive."}},
    {{"BAD TERMINATION OF ONE OF YOUR APPLICATION"},
     {"one of its MPI ranks was killed",
      "The log has its host, and its signal as the EXIT CODE, under BAD "
      "TERMINATION."}},
    {{"unable to reach each other for", "failed to TCP connect to a peer"},
     {"its MPI ranks could not reach each other",
      "Open MPI may have picked a network that the other nodes cannot reach. "
      "Name the right one with --env OMPI_MCA_btl_tcp_if_include=NAME."}},
    {{"ncclUnhandledCudaError", "ncclSystemError", "ncclInternalError",
      "ncclInvalidUsage"},
     {"NCCL failed",
      "Run it again with --env NCCL_DEBUG=INFO, and look for the first line "
      "with WARN."}},
});

// The number after the last of these words, and `log` from there on.
std::optional<int> NumberAfter(std::string_view words, std::string_view& log) {
  const size_t at = log.rfind(words);
  if (at == std::string_view::npos) return std::nullopt;
  log.remove_prefix(at + words.size());
  int number = 0;
  if (std::from_chars(log.begin(), log.end(), number).ec != std::errc())
    return std::nullopt;
  return number;
}

}  // namespace

std::optional<MpiFailure> FindMpiFailure(std::string_view log) {
  // Open MPI wraps its lines anywhere.
  const std::string text = absl::StrReplaceAll(log, {{"\n", " "}});
  for (const auto& [rank_words, signal_words] :
       {std::pair("noticed that process rank ", "exited on signal "),
        {"=   RANK ", "KILLED BY SIGNAL: "},
        {"has exited due to process rank ", ""},
        {"MPI_ABORT was invoked on rank ", ""}}) {
    std::string_view rest = text;
    if (const std::optional<int> rank = NumberAfter(rank_words, rest))
      return MpiFailure{*rank,
                        *signal_words == '\0'
                            ? 0
                            : NumberAfter(signal_words, rest).value_or(0)};
  }
  // As in "Process name: [prterun-head-12@1,3]".
  std::string_view rest = text;
  rest.remove_prefix(std::min(rest.rfind("Process name: ["), rest.size()));
  rest = rest.substr(0, rest.find("Exit code:"));
  const std::optional<int> rank = NumberAfter(",", rest);
  return rank ? std::optional(MpiFailure{*rank}) : std::nullopt;
}

const KnownError* RecogniseError(std::string_view log) {
  for (const Pattern& pattern : kPatterns) {
    if (std::ranges::any_of(pattern.any_of, [&](std::string_view text) {
          return !text.empty() && absl::StrContains(log, text);
        }))
      return &pattern.error;
  }
  return nullptr;
}

}  // namespace muster::scheduler
