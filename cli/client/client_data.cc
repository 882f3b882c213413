// The Client's calls for data sets, storage and experiments.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/client/transport.h"
#include "common/base/clock.h"
#include "common/base/status.h"

namespace muster::cli {

absl::StatusOr<v1::AddDatasetResponse> Client::AddDataset(
    const v1::AddDatasetRequest& request) const {
  if (!request.bucket_url().empty())
    RETURN_IF_ERROR(SendBucketKeys(request.bucket_url(), {}));
  return transport_->Call(transport_->data, &DataStub::AddDataset, request,
                          kBulkTimeout);
}

absl::StatusOr<std::vector<v1::Dataset>> Client::ListDatasets() const {
  return transport_->List(transport_->data, &DataStub::ListDatasets,
                          &v1::ListDatasetsResponse::mutable_datasets);
}

absl::StatusOr<v1::GetDatasetResponse> Client::GetDataset(
    const std::string& name, int version) const {
  v1::GetDatasetRequest request;
  request.set_name(name);
  request.set_version(version);
  return transport_->Call(transport_->data, &DataStub::GetDataset, request);
}

absl::Status Client::ReadDataset(const v1::ReadDatasetRequest& request,
                                 Reader<v1::ReadDatasetResponse> read) const {
  return transport_->Read(transport_->data, &DataStub::ReadDataset, request,
                          absl::InfiniteFuture(), read);
}

absl::StatusOr<v1::DeleteDatasetResponse> Client::DeleteDataset(
    const v1::DeleteDatasetRequest& request) const {
  return transport_->Call(transport_->data, &DataStub::DeleteDataset, request);
}

absl::StatusOr<v1::CollectGarbageResponse> Client::CollectGarbage(
    const v1::CollectGarbageRequest& request) const {
  return transport_->Call(transport_->cluster, &ClusterStub::CollectGarbage,
                          request, absl::InfiniteDuration());
}

absl::StatusOr<v1::RemoveJobsResponse> Client::RemoveJobs(
    const v1::RemoveJobsRequest& request) const {
  return transport_->Call(transport_->cluster, &ClusterStub::RemoveJobs,
                          request, absl::InfiniteDuration());
}

absl::StatusOr<v1::ReportStorageResponse> Client::ReportStorage() const {
  return transport_->Call(transport_->cluster, &ClusterStub::ReportStorage,
                          v1::ReportStorageRequest(), kBulkTimeout);
}

absl::StatusOr<std::vector<v1::Experiment>> Client::ListExperiments() const {
  return transport_->List(transport_->experiments,
                          &ExperimentStub::ListExperiments,
                          &v1::ListExperimentsResponse::mutable_experiments);
}

absl::StatusOr<std::vector<v1::CompareJobsResponse>> Client::Compare(
    const v1::CompareJobsRequest& request) const {
  std::vector<v1::CompareJobsResponse> rows;
  RETURN_IF_ERROR(
      transport_->RetryWhileUnavailable(SteadyNow() + kOutageTimeout, [&] {
        rows.clear();
        return transport_->Read(
            transport_->experiments, &ExperimentStub::CompareJobs, request,
            absl::InfiniteFuture(), [&](const v1::CompareJobsResponse& row) {
              rows.push_back(row);
              return absl::OkStatus();
            });
      }));
  return rows;
}

absl::StatusOr<v1::DiffJobsResponse> Client::Diff(int64_t a, int64_t b) const {
  v1::DiffJobsRequest request;
  request.set_a(a);
  request.set_b(b);
  return transport_->Call(transport_->experiments, &ExperimentStub::DiffJobs,
                          request);
}

absl::StatusOr<v1::ShareDatasetResponse> Client::ShareDataset(
    const v1::ShareDatasetRequest& request) const {
  return transport_->Call(transport_->data, &DataStub::ShareDataset, request);
}

absl::StatusOr<std::vector<v1::Run>> Client::ListRuns(int64_t job) const {
  v1::ListRunsRequest request;
  request.set_job(job);
  std::vector<v1::Run> runs;
  RETURN_IF_ERROR(
      transport_->RetryWhileUnavailable(SteadyNow() + kOutageTimeout, [&] {
        runs.clear();
        return transport_->Read(
            transport_->experiments, &ExperimentStub::ListRuns, request,
            absl::InfiniteFuture(), [&](const v1::ListRunsResponse& each) {
              runs.push_back(each.run());
              return absl::OkStatus();
            });
      }));
  return runs;
}

}  // namespace muster::cli
