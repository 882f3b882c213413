#include "trainer/weights/download.h"

#include <curl/curl.h>
#include <openssl/sha.h>

#include <array>
#include <iomanip>
#include <map>
#include <memory>

#include "trainer/error.h"
#include "trainer/files.h"
#include "trainer/launch.h"

namespace muster::trainer {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxDownloadBytes = size_t{2} << 30;
constexpr size_t kShortestHash = 8;

fs::path HubFolder() {
  fs::path home = ProcessEnvironment("TORCH_HOME");
  if (home.empty()) {
    const fs::path cache = ProcessEnvironment("XDG_CACHE_HOME");
    home = (cache.empty() ? fs::path(ProcessEnvironment("HOME")) / ".cache"
                          : cache) /
           "torch";
  }
  return home / "hub/checkpoints";
}

std::string Sha256Of(std::string_view bytes) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest = {};
  SHA256(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
         digest.data());
  std::string hex;
  for (const int byte : digest)
    hex += Concat(std::hex, std::setfill('0'), std::setw(2), byte);
  return hex;
}

size_t Receive(const char* data, size_t /*one*/, size_t count, void* target) {
  std::string& bytes = *static_cast<std::string*>(target);
  if (bytes.size() + count > kMaxDownloadBytes) return 0;
  bytes.append(data, count);
  return count;
}

std::string Download(const std::string& url) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(),
                                                    curl_easy_cleanup);
  std::string bytes;
  std::array<char, CURL_ERROR_SIZE> cause = {};
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
#if CURL_AT_LEAST_VERSION(7, 85, 0)
  curl_easy_setopt(curl.get(), CURLOPT_PROTOCOLS_STR, "http,https");
#else  // Ubuntu 22.04 has 7.81.
  curl_easy_setopt(curl.get(), CURLOPT_PROTOCOLS,
                   long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
#endif
  // The curl of Muster's archive knows only Debian's file of authorities.
  const char* const red_hats =
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem";
  if (std::error_code error; fs::exists(red_hats, error))
    curl_easy_setopt(curl.get(), CURLOPT_CAINFO, red_hats);
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, 20L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, 60L);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, cause.data());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, Receive);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &bytes);
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK)
    throw std::runtime_error(Concat(
        "cannot fetch ", url, ": ",
        code == CURLE_WRITE_ERROR ? "it is larger than the limit of 2 GiB"
                                  : cause.data(),
        "; download it where you can, and give it with --init FILE"));
  return bytes;
}

}  // namespace

std::string PretrainedUrl(const std::string& model) {
  const std::map<std::string, std::string> hashes = {{"resnet18", "f37072fd"},
                                                     {"resnet34", "b627a593"},
                                                     {"resnet50", "11ad3fa6"}};
  std::string base = ProcessEnvironment("MUSTER_WEIGHTS_URL");
  if (base.empty()) base = "https://download.pytorch.org/models";
  return Concat(base, base.ends_with('/') ? "" : "/", model, "-",
                hashes.at(model), ".pth");
}

fs::path FetchWeights(const std::string& url) {
  const fs::path name =
      fs::path(url.substr(0, url.find_first_of("?#"))).filename();
  const std::string stem = name.stem();
  const std::string hash = stem.substr(stem.rfind('-') + 1);
  if (hash.size() < kShortestHash ||
      hash.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw InputError(Concat(url,
                            " has no hash in its name to check it by; download "
                            "it, and give it with --init FILE"));
  fs::path path = HubFolder() / name;
  std::error_code error;
  if (fs::exists(path, error) &&
      Sha256Of(ReadWholeFile(path, path.native())).starts_with(hash))
    return path;

  const std::string bytes = Download(url);
  if (const std::string found = Sha256Of(bytes); !found.starts_with(hash))
    throw InputError(Concat("what ", url, " sent has the SHA-256 ", found,
                            ", which should begin with ", hash,
                            "; check the server and any proxy, or give a good "
                            "copy with --init FILE"));
  if (fs::create_directories(path.parent_path(), error); error)
    throw InputError(Concat("cannot make ", path.parent_path().native(),
                            " for the weights: ", error.message(),
                            "; set TORCH_HOME to another folder"));
  WriteWholeFile(path, bytes);
  return path;
}

}  // namespace muster::trainer
