// Text for people: counts, suggestions, and users' bytes made safe to show.

#ifndef MUSTER_COMMON_BASE_TEXT_H_
#define MUSTER_COMMON_BASE_TEXT_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

// "1 GPU", "2 GPUs".
std::string Count(int64_t count, std::string_view noun);

// "a, b, c and 4 more", naming at most `limit` items.
std::string ListSome(std::span<const std::string> items, size_t limit);

// The candidate that `word` is most likely a misspelling of, or "" if none is
// close.
std::string Nearest(std::string_view word,
                    std::span<const std::string> candidates);

bool IsUtf8(std::string_view text);

// `text` on one line, with control characters and bytes that are not UTF-8
// written as escapes, so that it cannot steer a terminal.
std::string Printable(std::string_view text);

// Editors on Windows put one before a file's text.
std::string_view WithoutByteOrderMark(std::string_view text);
// Without that, and with LF for each CRLF.
std::string AsUnixText(std::string_view text);

// With the bytes that each %XX of an address stands for.
std::string PercentDecoded(std::string_view text);

// The words as one would type them in a shell.
std::string ShellLine(std::span<const std::string> words);

}  // namespace muster

#endif  // MUSTER_COMMON_BASE_TEXT_H_
