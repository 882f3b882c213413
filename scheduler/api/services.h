#ifndef MUSTER_SCHEDULER_API_SERVICES_H_
#define MUSTER_SCHEDULER_API_SERVICES_H_

#include <memory>

#include "grpcpp/impl/service_type.h"
#include "muster/v1/web_service.pb.h"
#include "scheduler/api/backend.h"

namespace muster::scheduler {

// The services of muster.v1, a file each. The server has held a call to its
// rule before it reaches them.
std::unique_ptr<grpc::Service> MakeAccessService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeJobService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeClusterService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeNodeService(const Backend& backend);
std::unique_ptr<grpc::Service> MakePoolService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeSharingService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeBlobService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeDataService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeExperimentService(const Backend& backend);

// `address` is where the page is.
std::unique_ptr<grpc::Service> MakeWebService(
    const Backend& backend, v1::GetWebAddressResponse address);

}  // namespace muster::scheduler

#endif  // MUSTER_SCHEDULER_API_SERVICES_H_
