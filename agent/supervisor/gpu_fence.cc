#include "agent/supervisor/gpu_fence.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <vector>

#include "common/base/status.h"

namespace muster::agent {
namespace {

constexpr int kNvidiaMajor = 195;
// From here on: nvidia-modeset and nvidiactl, which every job needs.
constexpr int kFirstSharedMinor = 254;

// It returns 1, which allows, unless every one of its tests falls through.
std::vector<bpf_insn> DeviceFilter(std::span<const int> minors) {
  std::vector<bpf_insn> program;
  const auto add = [&](int code, int target, int source, int offset,
                       int value) {
    program.push_back({.code = static_cast<uint8_t>(code),
                       .dst_reg = static_cast<uint8_t>(target),
                       .src_reg = static_cast<uint8_t>(source),
                       .off = static_cast<int16_t>(offset),
                       .imm = value});
  };
  const auto load = [&](int offset) {
    add(BPF_LDX | BPF_MEM | BPF_W, BPF_REG_2, BPF_REG_1, offset, 0);
  };
  const auto allow_if = [&](int comparison, int value) {
    add(BPF_JMP | comparison, BPF_REG_2, 0, 0, value);
  };
  add(BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 1);
  load(offsetof(bpf_cgroup_dev_ctx, access_type));
  add(BPF_ALU | BPF_AND, BPF_REG_2, 0, 0, 0xffff);
  allow_if(BPF_JNE, BPF_DEVCG_DEV_CHAR);
  load(offsetof(bpf_cgroup_dev_ctx, major));
  allow_if(BPF_JNE, kNvidiaMajor);
  load(offsetof(bpf_cgroup_dev_ctx, minor));
  allow_if(BPF_JGE, kFirstSharedMinor);
  for (const int minor : minors) allow_if(BPF_JEQ, minor);
  add(BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 0);
  for (size_t i = 0; i < program.size(); ++i) {
    if (BPF_CLASS(program[i].code) == BPF_JMP)
      program[i].off = static_cast<int16_t>(program.size() - i - 1);
  }
  add(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
  return program;
}

}  // namespace

absl::Status FenceGpus(const Path& cgroup, std::span<const int> minors) {
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(cgroup, O_RDONLY));
  const std::vector<bpf_insn> program = DeviceFilter(minors);
  bpf_attr request;
  std::memset(&request, 0, sizeof(request));
  request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  request.insns = reinterpret_cast<uintptr_t>(program.data());
  request.insn_cnt = program.size();
  request.license = reinterpret_cast<uintptr_t>("");
  const UniqueFd filter(static_cast<int>(
      syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request))));
  if (!filter.valid()) return ErrnoError("load", "a device filter");
  std::memset(&request, 0, sizeof(request));
  request.target_fd = folder.get();
  request.attach_bpf_fd = filter.get();
  request.attach_type = BPF_CGROUP_DEVICE;
  request.attach_flags = BPF_F_ALLOW_MULTI;
  return syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof(request)) == 0
             ? absl::OkStatus()
             : ErrnoError("filter the devices of", cgroup.native());
}

}  // namespace muster::agent
