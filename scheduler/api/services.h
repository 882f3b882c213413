#ifndef MUSTER_SCHEDULER_API_SERVICES_H_
#define MUSTER_SCHEDULER_API_SERVICES_H_

#include <memory>
#include <vector>

#include "grpcpp/impl/service_type.h"
#include "muster/v1/web_service.pb.h"
#include "scheduler/api/backend.h"

namespace muster::scheduler {

// The services of muster.v1. The server has authorized a call before it reaches
// them.
std::vector<std::unique_ptr<grpc::Service>> MakePublicServices(
    const Backend& backend);

// Those of them that have a file of their own.
std::unique_ptr<grpc::Service> MakeNodeService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeSharingService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeBlobService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeDataService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeExperimentService(const Backend& backend);

// `address` is where the page is.
std::unique_ptr<grpc::Service> MakeWebService(
    const Backend& backend, v1::GetWebAddressResponse address);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_SERVICES_H_
