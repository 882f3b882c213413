# shellcheck shell=bash
# The build with AddressSanitizer and UndefinedBehaviorSanitizer, its tests and its fuzzers. Sourced by ./dev.

# Builds the given targets in build/sanitize, which is $build from then on.
build_sanitized() {
  local clang flags
  enter_environment cpu
  clang=$(environment sanitize)
  node=$(environment web)
  build=${root:?}/build/sanitize
  flags="--target=x86_64-conda-linux-gnu --gcc-toolchain=${prefix:?} --sysroot=$prefix/x86_64-conda-linux-gnu/sysroot"
  configure "$build" -S "$root" -G Ninja -DMUSTER_SANITIZE=ON -DCMAKE_PREFIX_PATH="$prefix" -DMUSTER_NPM="$node/bin/npm" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG" -DCMAKE_CXX_COMPILER="$clang/bin/clang++-22" \
    -DCMAKE_CXX_FLAGS="$flags" -DCMAKE_EXE_LINKER_FLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib"
  say "Building with sanitizers"
  cmake --build "$build" --parallel "$(compile_jobs)" --target "$@" >&2
  export ASAN_SYMBOLIZER_PATH=$clang/bin/llvm-symbolizer-22
  expose_product
}

# A finding fails it even if it was in a process whose end no test noticed.
run_sanitized_tests() {
  local status=0
  build_sanitized all
  rm -rf "$build/reports"
  mkdir -m 1777 "$build/reports"
  ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error --progress || status=1
  (cd "$root" && SANITIZED=1 pytest --numprocesses 2 "${@:-tests/e2e}") || status=1
  if compgen -G "$build/reports/*" >/dev/null; then die "the sanitizers' findings are in $build/reports"; fi
  return "$status"
}

run_fuzzers() {
  build_sanitized muster-fuzz muster_python
  PATH=$node/bin:$PATH python "$root/tests/fuzz/run.py" --build "$build" "$@"
}
