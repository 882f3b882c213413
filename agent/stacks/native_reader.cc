#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "agent/stacks/stack_reader.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace muster::agent {
namespace {

using Frame = muster::v1::StackGroup::Frame;

constexpr size_t kMostThreads = 64;

// Without its parameters and template arguments, which can take pages.
std::string ShortName(const char* symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), &std::free);
  std::string name;
  int depth = 0;
  for (const char c : std::string_view(demangled ? demangled.get() : symbol)) {
    if (c == '@') break;
    depth += c == '(' || c == '<' ? 1 : 0;
    if (depth == 0) name += c;
    depth -= (c == ')' || c == '>') && depth > 0 ? 1 : 0;
    if (name.ends_with("::::")) name.resize(name.size() - 2);
    if (name == "::") name.clear();
  }
  const std::string_view plain = absl::StripSuffix(name, " const");
  return std::string(plain.substr(0, plain.find(" [clone")));
}

// Unlike a stop by signal, this leaves no trace, even if the tracer is killed.
class Paused {
 public:
  explicit Paused(pid_t thread) : thread_(thread) {
    int status = 0;
    is_paused_ = ptrace(PTRACE_SEIZE, thread, 0, 0) == 0 &&
                 ptrace(PTRACE_INTERRUPT, thread, 0, 0) == 0 &&
                 waitpid(thread, &status, __WALL) == thread &&
                 WIFSTOPPED(status);
    // A signal came first, and must still arrive.
    if (is_paused_ && status >> 16 == 0) signal_ = WSTOPSIG(status);
  }
  Paused(const Paused&) = delete;
  Paused& operator=(const Paused&) = delete;
  ~Paused() {
    if (is_paused_) ptrace(PTRACE_DETACH, thread_, 0, signal_);
  }

  explicit operator bool() const { return is_paused_; }

 private:
  const pid_t thread_;
  bool is_paused_ = false;
  intptr_t signal_ = 0;
};

class NativeReader final : public StackReader {
 public:
  explicit NativeReader(pid_t pid) : pid_(pid) {}

  absl::StatusOr<std::vector<ThreadStack>> Read(Threads wanted) override {
    if (dwfl_ == nullptr) RETURN_IF_ERROR(Attach());
    std::vector<ThreadStack> threads;
    ASSIGN_OR_RETURN(threads.emplace_back(), ReadThread(pid_));
    if (wanted == Threads::kMain) return threads;
    for (const std::string& name :
         NamesIn(absl::StrCat("/proc/", pid_, "/task"))) {
      pid_t id = 0;
      if (!absl::SimpleAtoi(name, &id) || id == pid_ ||
          threads.size() == kMostThreads)
        continue;
      if (absl::StatusOr<ThreadStack> thread = ReadThread(id); thread.ok())
        threads.push_back(*std::move(thread));
    }
    return threads;
  }

 private:
  absl::Status Attach() {
    // No separate files of debug information, which it would download.
    static constexpr Dwfl_Callbacks kCallbacks = {
        .find_elf = dwfl_linux_proc_find_elf,
        .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr,
                             const char*, const char*, GElf_Word,
                             char**) { return -1; }};
    dwfl_.reset(dwfl_begin(&kCallbacks));
    int error = dwfl_linux_proc_report(dwfl_.get(), pid_);
    dwfl_report_end(dwfl_.get(), nullptr, nullptr);
    if (error == 0)
      error = dwfl_linux_proc_attach(dwfl_.get(), pid_,
                                     /*assume_ptrace_stopped=*/true);
    if (error == 0) return absl::OkStatus();
    dwfl_.reset();
    return absl::UnavailableError(error > 0 ? std::strerror(error)
                                            : dwfl_errmsg(-1));
  }

  absl::StatusOr<ThreadStack> ReadThread(pid_t id) {
    std::vector<Dwarf_Addr> addresses;
    if (const Paused paused(id); paused) {
      dwfl_getthread_frames(dwfl_.get(), id, AddAddress, &addresses);
    } else if (errno == EPERM) {
      return absl::PermissionDeniedError(
          "the kernel does not let it be traced; a debugger may be attached, "
          "or kernel.yama.ptrace_scope is above 0");
    } else {
      return absl::NotFoundError("it has ended");
    }
    ThreadStack thread;
    thread.set_name(Printable(absl::StripAsciiWhitespace(
        ReadFile(absl::StrCat("/proc/", pid_, "/task/", id, "/comm"), kKiB)
            .value_or(""))));
    for (const Dwarf_Addr address : addresses)
      *thread.add_frames() = FrameAt(address);
    return thread;
  }

  static int AddAddress(Dwfl_Frame* frame, void* list) {
    auto& addresses = *static_cast<std::vector<Dwarf_Addr>*>(list);
    Dwarf_Addr address = 0;
    bool is_exact = false;
    if (!dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
    // A return address may be the first of the next function.
    addresses.push_back(is_exact ? address : address - 1);
    return addresses.size() < kMostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
  }

  // A search reads all of a library's symbols.
  const Frame& FrameAt(Dwarf_Addr address) {
    const auto [entry, is_new] = frames_.try_emplace(address);
    Frame& frame = entry->second;
    if (!is_new) return frame;
    frame.set_function("?");
    Dwfl_Module* module = dwfl_addrmodule(dwfl_.get(), address);
    if (module == nullptr) return frame;
    frame.set_file(
        Printable(Path(dwfl_module_info(module, nullptr, nullptr, nullptr,
                                        nullptr, nullptr, nullptr, nullptr))
                      .filename()
                      .native()));
    if (const char* symbol = dwfl_module_addrname(module, address))
      frame.set_function(Printable(ShortName(symbol)));
    return frame;
  }

  const pid_t pid_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl_{nullptr, &dwfl_end};
  absl::flat_hash_map<Dwarf_Addr, Frame> frames_;
};

}  // namespace

std::unique_ptr<StackReader> ReadNative(pid_t pid) {
  return std::make_unique<NativeReader>(pid);
}

}  // namespace muster::agent
