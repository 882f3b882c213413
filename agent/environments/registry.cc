#include "agent/environments/registry.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/environments/build.h"
#include "common/base/account.h"
#include "common/base/address.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

constexpr char kDockerHub[] = "registry-1.docker.io";
constexpr char kAccept[] =
    "Accept: application/vnd.oci.image.index.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json";

// Returns what it prints. `authorization` stays off the command line.
std::string Curl(std::vector<std::string> words,
                 const std::string& authorization) {
  const UniqueFd headers(memfd_create("headers", MFD_CLOEXEC));
  std::array<int, 2> ends = {};
  if (!headers.valid() || pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const UniqueFd reader(ends[0]);
  UniqueFd writer(ends[1]);
  if (!authorization.empty())
    WriteAll(headers.get(), "Authorization: " + authorization, "")
        .IgnoreError();
  lseek(headers.get(), 0, SEEK_SET);
  words.insert(words.begin(),
               {"env", "curl", "--silent", "--show-error", "--location",
                "--globoff", "--proto", "=http,https", "--connect-timeout", "3",
                "--max-time", "15", "--header", "@-"});
  if (Spawn({.program = "/usr/bin/env",
             .argv = std::move(words),
             .environment = InstallersVariables({}),
             .output_fd = writer.get(),
             .input_fd = headers.get()}) < 0)
    return "";
  writer.Close();
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0;
       std::ssize(text) < kMiB &&
       (count = read(reader.get(), buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), count);
  return text;
}

// Of the last response, or empty.
std::string HeaderIn(std::string_view responses, std::string_view name) {
  std::string value;
  for (const std::string_view line : absl::StrSplit(responses, '\n')) {
    if (absl::StartsWithIgnoreCase(line, absl::StrCat(name, ":")))
      value = absl::StripAsciiWhitespace(line.substr(name.size() + 1));
  }
  return value;
}

// Of `Bearer realm="...",service="..."`.
std::string FieldIn(std::string_view challenge, std::string_view name) {
  const size_t at = challenge.find(absl::StrCat(name, "=\""));
  if (at == std::string_view::npos) return "";
  challenge.remove_prefix(at + name.size() + 2);
  return std::string(challenge.substr(0, challenge.find('"')));
}

std::string TextIn(const nlohmann::json& object, const char* key) {
  return object.contains(key) && object[key].is_string()
             ? object[key].get<std::string>()
             : "";
}

// What `apptainer registry login` or `docker login` has saved, or empty.
std::string LoginAt(const std::string& host) {
  for (const char* file :
       {".apptainer/docker-config.json", ".singularity/docker-config.json",
        ".docker/config.json"}) {
    const auto settings = nlohmann::json::parse(
        ReadFile(Path(CurrentAccount().home) / file, kMiB).value_or(""),
        nullptr,
        /*allow_exceptions=*/false);
    if (!settings.contains("auths")) continue;
    for (const auto& login : settings["auths"].items()) {
      std::string_view site = absl::StripPrefix(login.key(), "https://");
      site = site.substr(0, site.find('/'));
      const bool is_hub = site == "docker.io" || site == "index.docker.io";
      if (const std::string secret = TextIn(login.value(), "auth");
          !secret.empty() && host == (is_hub ? kDockerHub : site))
        return "Basic " + secret;
    }
  }
  return "";
}

std::string Answer(const std::string& challenge, const RegistryImage& image) {
  std::string login = LoginAt(image.host);
  if (!absl::StartsWithIgnoreCase(challenge, "Bearer")) return login;
  const auto grant = nlohmann::json::parse(
      Curl({"--get", "--data-urlencode",
            "service=" + FieldIn(challenge, "service"), "--data-urlencode",
            absl::StrCat("scope=repository:", image.repository, ":pull"),
            "--url", FieldIn(challenge, "realm")},
           login),
      nullptr, /*allow_exceptions=*/false);
  const std::string token = TextIn(grant, "token");
  return "Bearer " +
         Printable(token.empty() ? TextIn(grant, "access_token") : token);
}

}  // namespace

std::optional<RegistryImage> RegistryImage::Parse(std::string_view reference) {
  if (absl::StrContains(reference, '@')) return std::nullopt;
  RegistryImage image = {.host = kDockerHub, .tag = "latest"};
  if (const size_t colon = reference.find(':', reference.rfind('/') + 1);
      colon != std::string_view::npos) {
    image.tag = reference.substr(colon + 1);
    reference = reference.substr(0, colon);
  }
  image.name = reference;
  if (const std::string_view first = reference.substr(0, reference.find('/'));
      first != reference &&
      (first == "localhost" ||
       first.find_first_of(".:") != std::string_view::npos)) {
    if (first != "docker.io" && first != "index.docker.io") image.host = first;
    reference.remove_prefix(first.size() + 1);
  }
  const bool is_official =
      image.host == kDockerHub && !absl::StrContains(reference, '/');
  image.repository = absl::StrCat(is_official ? "library/" : "", reference);
  return image;
}

std::string RegistryImage::AddressOf(std::string_view digest) const {
  return absl::StrCat("docker://", name, "@", digest);
}

absl::StatusOr<std::string> ResolveTag(const RegistryImage& image) {
  const auto ask = [&](const char* scheme, const std::string& authorization) {
    return Curl({"--head", "--header", kAccept, "--url",
                 absl::StrCat(scheme, "://", image.host, "/v2/",
                              image.repository, "/manifests/", image.tag)},
                authorization);
  };
  const char* scheme = "https";
  std::string response = ask(scheme, "");
  // As with the runtimes, a registry on this machine needs no TLS.
  if (const std::string host = image.host.substr(0, image.host.rfind(':'));
      !response.starts_with("HTTP") && Address{.host = host}.IsLoopback())
    response = ask(scheme = "http", "");
  if (const std::string challenge = HeaderIn(response, "www-authenticate");
      !challenge.empty())
    response = ask(scheme, Answer(challenge, image));
  std::string digest = HeaderIn(response, "docker-content-digest");
  if (digest.starts_with("sha256:") &&
      IsDigest(digest.substr(digest.find(':') + 1)))
    return digest;
  return absl::NotFoundError(
      response.substr(0, response.find_first_of("\r\n")));
}

}  // namespace muster::agent
