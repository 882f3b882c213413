#ifndef MUSTER_COMMON_S3_SIGNED_URL_H_
#define MUSTER_COMMON_S3_SIGNED_URL_H_

#include <cstdint>
#include <map>
#include <string>

namespace muster {

// As muster.v1.SignedUrl, for the loaded library, which has no messages.
struct SignedUrl {
  template <typename Message>
  static SignedUrl Of(const Message& message) {
    return {message.url(),
            {message.headers().begin(), message.headers().end()},
            message.size_bytes()};
  }

  template <typename Message>
  void Fill(Message& message) const {
    message.set_url(url);
    message.mutable_headers()->insert(headers.begin(), headers.end());
    message.set_size_bytes(size_bytes);
  }

  std::string url;
  std::map<std::string, std::string> headers;
  int64_t size_bytes = 0;
};

}  // namespace muster

#endif  // MUSTER_COMMON_S3_SIGNED_URL_H_
