// Signs browsers in and out.

#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "nlohmann/json.hpp"
#include "scheduler/auth/sessions.h"
#include "scheduler/store/catalog.h"
#include "scheduler/web/routes.h"
#include "scheduler/web/web_server.h"

namespace muster::scheduler {
namespace {

// Clusters on one host each have their own.
std::string CookieName(const Gateway& gateway) {
  return "muster-" + gateway.cluster_id;
}

void SetCookie(const Gateway& gateway, std::string_view value,
               absl::Duration life, httplib::Response& response) {
  response.set_header(
      "Set-Cookie",
      absl::StrCat(CookieName(gateway), "=", value,
                   "; Path=/; HttpOnly; SameSite=Strict; Max-Age=",
                   absl::ToInt64Seconds(life),
                   gateway.https ? "; Secure" : ""));
}

// Each with its cookie.
std::vector<std::pair<std::string, Session>> SessionsOf(
    const Gateway& gateway, const httplib::Request& request) {
  std::vector<std::pair<std::string, Session>> sessions;
  const std::string cookies = request.get_header_value("Cookie");
  for (std::string_view cookie : absl::StrSplit(cookies, ';')) {
    cookie = absl::StripAsciiWhitespace(cookie);
    if (!absl::ConsumePrefix(&cookie, CookieName(gateway) + "=")) continue;
    if (std::optional<Session> session =
            gateway.sessions.Find(cookie, absl::Now()))
      sessions.emplace_back(cookie, *std::move(session));
  }
  return sessions;
}

absl::StatusOr<BrowserCredential> CredentialOf(
    const Gateway& gateway, const httplib::Request& request) {
  const absl::Time now = absl::Now();
  for (const auto& [cookie, session] : SessionsOf(gateway, request)) {
    if (!request.path.starts_with("/files/")) {
      BrowserCredential shown = {cookie,
                                 request.get_header_value("Muster-Key")};
      if (gateway.tokens.Identify("Bearer " + shown.AsToken()).ok())
        return shown;
    } else if (BrowserCredential known = {cookie, session.key};
               known.AcceptsTicket(request.get_param_value("ticket"), now)) {
      return known;
    } else {
      return absl::UnauthenticatedError(
          "this link to a file has expired, or is another browser's; take a "
          "new one from the page");
    }
  }
  return SignedOut();
}

absl::Status Describe(const Gateway& gateway,
                      const BrowserCredential& credential,
                      httplib::Response& response) {
  ASSIGN_OR_RETURN(const Caller caller,
                   gateway.tokens.Identify("Bearer " + credential.AsToken()));
  const nlohmann::json description = {
      {"user", caller.name},
      {"key", credential.key},
      {"files_ticket", credential.MakeTicket(absl::Now())}};
  response.set_header("Cache-Control", "no-store");
  response.set_content(
      description.dump(-1, ' ', false,
                       nlohmann::json::error_handler_t::replace),
      "application/json");
  return absl::OkStatus();
}

absl::StatusOr<std::string> TokenDigestOf(const Gateway& gateway,
                                          const httplib::Request& request) {
  // No form can send this type, and no other site's script.
  const nlohmann::json body =
      request.get_header_value("Content-Type").starts_with("application/json")
          ? nlohmann::json::parse(request.body, nullptr, false)
          : nlohmann::json();
  const auto has_text = [&](const char* key) {
    return body.contains(key) && body[key].is_string();
  };
  if (has_text("code"))
    return gateway.sessions.RedeemCode(body["code"].get<std::string>(),
                                       absl::Now());
  if (!has_text("token"))
    return absl::InvalidArgumentError(
        "send application/json with a `code` or a `token`");
  const std::string token = body["token"];
  ASSIGN_OR_RETURN(const Caller caller,
                   gateway.tokens.Identify(absl::StrCat(
                       "Bearer ", absl::StripAsciiWhitespace(token))));
  if (caller.role != Caller::Role::kUser || caller.is_browser)
    return absl::PermissionDeniedError(
        "this is not a user's token; `muster web` signs you in without one");
  return caller.token_digest;
}

absl::Status SignIn(const Gateway& gateway, const httplib::Request& request,
                    httplib::Response& response) {
  ASSIGN_OR_RETURN(const std::string token_digest,
                   TokenDigestOf(gateway, request));
  // Its other tabs keep working if it keeps its session.
  if (const absl::StatusOr<BrowserCredential> held =
          CredentialOf(gateway, request);
      held.ok()) {
    const std::optional<Session> session =
        gateway.sessions.Find(held->cookie, absl::Now());
    if (session && session->token_digest == token_digest)
      return Describe(gateway, *held, response);
  }
  ASSIGN_OR_RETURN(const BrowserCredential credential,
                   gateway.sessions.Open(token_digest, absl::Now()));
  SetCookie(gateway, credential.cookie, kSessionLife, response);
  return Describe(gateway, credential, response);
}

absl::Status Recall(const Gateway& gateway, const httplib::Request& request,
                    httplib::Response& response) {
  ASSIGN_OR_RETURN(const BrowserCredential credential,
                   CredentialOf(gateway, request));
  return Describe(gateway, credential, response);
}

absl::Status SignOut(const Gateway& gateway, const httplib::Request& request,
                     httplib::Response& response) {
  ASSIGN_OR_RETURN(const BrowserCredential credential,
                   CredentialOf(gateway, request));
  RETURN_IF_ERROR(gateway.sessions.Close(credential.cookie));
  SetCookie(gateway, "", absl::ZeroDuration(), response);
  response.set_content("{}", "application/json");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> AuthorizationOf(const Gateway& gateway,
                                            const httplib::Request& request) {
  // Any other kind is a proxy's.
  if (std::string own = request.get_header_value("Authorization");
      own.starts_with("Bearer "))
    return own;
  ASSIGN_OR_RETURN(const BrowserCredential credential,
                   CredentialOf(gateway, request));
  return "Bearer " + credential.AsToken();
}

bool IsUnauthenticatedRequest(const Gateway& gateway,
                              const httplib::Request& request) {
  return SessionsOf(gateway, request).empty() &&
         !gateway.tokens.Identify(request.get_header_value("Authorization"))
              .ok();
}

void AddSessionRoutes(const Gateway& gateway, httplib::Server& http) {
  http.Post("/session", Route(gateway, SignIn));
  http.Get("/session", Route(gateway, Recall));
  http.Delete("/session", Route(gateway, SignOut));
}

}  // namespace muster::scheduler
