# AddressSanitizer and UndefinedBehaviorSanitizer for all that follows, with libFuzzer's counters.
# It needs clang.

add_compile_options(-g1 -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link
  -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
add_compile_definitions(MUSTER_SANITIZE _GLIBCXX_ASSERTIONS)

# Abseil, Protobuf and gRPC are prebuilt by GCC. Their headers would change the layout of types if
# they saw a sanitizer, and newer clangs mangle some of their templates in another way.
add_compile_options("-D__has_feature(feature)=0" -Wno-builtin-macro-redefined -U__SANITIZE_ADDRESS__
  -fclang-abi-compat=17)

# Compiled in, since jobs' processes get no variables of the tests.
add_library(muster_sanitizer_options STATIC tests/fuzz/sanitizer_options.cc)
target_compile_definitions(muster_sanitizer_options PRIVATE MUSTER_REPORTS="${PROJECT_BINARY_DIR}/reports")
link_libraries($<BUILD_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,muster_sanitizer_options>>)
