// Sends every process's findings to one folder, also a daemon's or a job's.

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage):
// the sanitizers' interface.
extern "C" {

// The programs end without tidying up, so leaks would say nothing. Containers
// are shared with libraries that do not keep their annotations.
const char* __asan_default_options() {
  return "detect_leaks=0:detect_container_overflow=0:quarantine_size_mb=32:log_"
         "path=" MUSTER_REPORTS "/finding";
}

const char* __ubsan_default_options() {
  return "print_stacktrace=1:log_path=" MUSTER_REPORTS "/finding";
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
