#include "cli/client/transport.h"
#include "common/base/address.h"

namespace muster::cli {

absl::StatusOr<std::string> Client::WebUrl() const {
  ASSIGN_OR_RETURN(const v1::GetWebAddressResponse page,
                   transport_->Call(transport_->web, &WebStub::GetWebAddress,
                                    v1::GetWebAddressRequest()));
  if (!page.url().empty()) return page.url();
  ASSIGN_OR_RETURN(const std::vector<Address> addresses,
                   ParseAddresses(transport_->settings().address));
  Address address = addresses.front();
  address.port = page.port();
  return absl::StrCat(page.tls() ? "https://" : "http://", address.ToString());
}

absl::StatusOr<std::string> Client::CreateSignInCode() const {
  ASSIGN_OR_RETURN(const v1::CreateSignInCodeResponse response,
                   transport_->Call(transport_->web, &WebStub::CreateSignInCode,
                                    v1::CreateSignInCodeRequest()));
  return response.code();
}

}  // namespace muster::cli
