#include "common/tls/job_key.h"

#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/tls/certificate.h"
#include "common/tls/signing.h"

namespace muster {

absl::Status AddJobKey(steps::v1::Batch& batch) {
  constexpr absl::Duration kYear = absl::Hours(365 * 24);
  const PrivateKey key = NewPrivateKey();
  // Only the key matters, so no node's clock and no rerun should fail on dates.
  ASSIGN_OR_RETURN(const Certificate certificate,
                   SignCertificate(kStepsHostName, key, absl::Now() - kYear,
                                   100 * kYear, {}, nullptr, key));
  batch.set_certificate(ToPem(certificate));
  batch.set_key(ToPem(key));
  return absl::OkStatus();
}

}  // namespace muster
