// muster.v1.DataService.

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/rpc/job_spec.h"
#include "common/rpc/time_messages.h"
#include "muster/v1/data_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/datasets.h"
#include "scheduler/api/folders.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/services.h"

namespace muster::scheduler {
namespace {

constexpr int kPartsShown = 100;

bool IsPresent(const Dataset& dataset) {
  return dataset.standing == Dataset::Standing::kPresent;
}

absl::Status CheckOwnsDataset(const Caller& caller, const Dataset& dataset) {
  if (caller.MayChange(dataset.owner)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "the data set ", dataset.name, " is ", dataset.owner,
      "'s, and only they or an admin may change it; choose another name"));
}

void FillDataset(const Dataset& dataset, v1::Dataset& out) {
  out.set_name(dataset.name);
  out.set_version(dataset.version);
  out.set_digest(dataset.digest);
  out.set_node_path(dataset.node_path);
  out.set_files(dataset.files);
  out.set_size_bytes(dataset.size_bytes);
  out.set_owner(dataset.owner);
  *out.mutable_add_time() = ToMessage(dataset.add_time);
}

void AddParts(const Folder& folder, v1::GetDatasetResponse& response) {
  std::map<std::string, FolderSize> parts;
  for (const v1::FileEntry& entry : folder.entries) {
    const std::string path = entry.kind() == v1::FILE_KIND_DIRECTORY
                                 ? entry.path() + "/"
                                 : entry.path();
    const size_t slash = path.find('/');
    FolderSize& part =
        parts[slash == std::string::npos ? path : path.substr(0, slash + 1)];
    if (entry.kind() == v1::FILE_KIND_REGULAR) ++part.files;
    part.bytes += entry.size_bytes();
  }
  for (const auto& [name, size] : parts | std::views::take(kPartsShown)) {
    v1::GetDatasetResponse::Part& part = *response.add_parts();
    part.set_name(name);
    part.set_files(size.files);
    part.set_size_bytes(size.bytes);
  }
}

class DataService final : public v1::DataService::Service {
 public:
  explicit DataService(const Backend& backend) : backend_(backend) {}

  grpc::Status AddDataset(grpc::ServerContext* context,
                          const v1::AddDatasetRequest* request,
                          v1::AddDatasetResponse* response) override {
    return ToGrpc(Add(*context, *request, *response));
  }

  grpc::Status ListDatasets(grpc::ServerContext* /*context*/,
                            const v1::ListDatasetsRequest* request,
                            v1::ListDatasetsResponse* response) override {
    return ToGrpc(PageAfterName(
        *request, *response,
        [&](std::string_view after, int limit) {
          return backend_.catalog.ListDatasets(after, limit);
        },
        [&](const Dataset& dataset) {
          FillDataset(dataset, *response->add_datasets());
          return absl::OkStatus();
        }));
  }

  grpc::Status GetDataset(grpc::ServerContext* /*context*/,
                          const v1::GetDatasetRequest* request,
                          v1::GetDatasetResponse* response) override {
    return ToGrpc(Get(*request, *response));
  }

  grpc::Status ListDatasetFiles(
      grpc::ServerContext* /*context*/,
      const v1::ListDatasetFilesRequest* request,
      v1::ListDatasetFilesResponse* response) override {
    return ToGrpc(ListFiles(*request, *response));
  }

  grpc::Status ReadDataset(
      grpc::ServerContext* context, const v1::ReadDatasetRequest* request,
      grpc::ServerWriter<v1::ReadDatasetResponse>* writer) override {
    return ToGrpc(Read(*request, StreamTo(backend_, context, writer)));
  }

  grpc::Status DeleteDataset(grpc::ServerContext* context,
                             const v1::DeleteDatasetRequest* request,
                             v1::DeleteDatasetResponse* response) override {
    return ForCaller(backend_, *context, [&](const Caller& caller) {
      return Delete(caller, *request, *response);
    });
  }

 private:
  absl::Status Add(const grpc::ServerContext& context,
                   const v1::AddDatasetRequest& request,
                   v1::AddDatasetResponse& response) {
    RETURN_IF_ERROR(At("a data set's name", CheckPlainName(request.name())));
    if (request.digest().empty() == request.node_path().empty())
      return absl::InvalidArgumentError("give either `digest` or `node_path`");
    ASSIGN_OR_RETURN(const Caller caller, CallerOf(backend_, context));
    const JobFiles::Naming naming(backend_.files);
    absl::StatusOr<FolderSize> size = FolderSize();
    if (request.digest().empty()) {
      RETURN_IF_ERROR(CheckNodePath(request.node_path()));
    } else {
      const absl::Status has =
          CheckHasFolder(backend_, caller, request.digest());
      size = has.ok() ? backend_.files.ClaimFolder(request.digest()) : has;
    }
    if (!size.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("no version was added, since ", size.status().message(),
                       "; send the folder again"));
    }

    const absl::MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(const std::vector<Dataset> versions,
                     backend_.catalog.FindVersions(request.name()));
    const auto latest =
        std::find_if(versions.rbegin(), versions.rend(), IsPresent);
    if (latest != versions.rend() && latest->digest == request.digest() &&
        latest->node_path == request.node_path()) {
      response.set_unchanged(true);
      FillDataset(*latest, *response.mutable_dataset());
      return absl::OkStatus();
    }
    if (latest != versions.rend())
      RETURN_IF_ERROR(CheckOwnsDataset(caller, *latest));
    const Dataset added = {
        .name = request.name(),
        .version = versions.empty() ? 1 : versions.back().version + 1,
        .digest = request.digest(),
        .node_path = request.node_path(),
        .files = size->files,
        .size_bytes = size->bytes,
        .owner = latest == versions.rend() ? caller.name : latest->owner,
        .add_time = absl::Now()};
    FillDataset(added, *response.mutable_dataset());
    return backend_.catalog.PutDatasets({&added, 1});
  }

  absl::Status Get(const v1::GetDatasetRequest& request,
                   v1::GetDatasetResponse& response) const {
    ASSIGN_OR_RETURN(
        const Dataset dataset,
        RequireDataset(backend_.catalog, request.name(), request.version()));
    FillDataset(dataset, *response.mutable_dataset());
    ASSIGN_OR_RETURN(const std::vector<Dataset> versions,
                     backend_.catalog.FindVersions(request.name()));
    for (const Dataset& version : versions) {
      if (IsPresent(version)) FillDataset(version, *response.add_versions());
    }
    ASSIGN_OR_RETURN(const Folder folder, FolderOf(dataset));
    AddParts(folder, response);
    return backend_.engine.Call([&](Cluster& cluster) {
      for (const auto& [name, node] : cluster.state().nodes) {
        if (node.IsOnline() &&
            node.health.cached_inputs.contains(dataset.digest))
          response.add_nodes(name);
      }
      return absl::OkStatus();
    });
  }

  absl::Status ListFiles(const v1::ListDatasetFilesRequest& request,
                         v1::ListDatasetFilesResponse& response) const {
    ASSIGN_OR_RETURN(
        const Dataset dataset,
        RequireDataset(backend_.catalog, request.name(), request.version()));
    ASSIGN_OR_RETURN(const auto folder, BrowsedFolderOf(dataset));
    return PageOfFiles(request, *folder, response);
  }

  absl::Status Read(const v1::ReadDatasetRequest& request,
                    const Stream<v1::ReadDatasetResponse>& stream) const {
    ASSIGN_OR_RETURN(
        const Dataset dataset,
        RequireDataset(backend_.catalog, request.name(), request.version()));
    const std::string name = absl::StrCat(dataset.name, "@", dataset.version);
    if (!dataset.node_path.empty())
      return absl::FailedPreconditionError(absl::StrCat(
          name, " is only the path ", dataset.node_path,
          " on the nodes, and Muster has no copy; fetch it from there"));
    if (!request.path().empty()) {
      ASSIGN_OR_RETURN(const auto browsed, BrowsedFolderOf(dataset));
      return SendFolder(backend_, *browsed, request.path(), name + " has",
                        PartSender(stream));
    }
    ASSIGN_OR_RETURN(const Folder folder, FolderOf(dataset));
    return SendFolder(backend_, folder, request.path(), name + " has",
                      PartSender(stream));
  }

  // The last is kept, since a page of previews asks for many of its files.
  absl::StatusOr<std::shared_ptr<const Folder>> BrowsedFolderOf(
      const Dataset& dataset) const {
    const absl::MutexLock lock(browsed_mutex_);
    if (browsed_ == nullptr || browsed_digest_ != dataset.digest) {
      browsed_.reset();
      ASSIGN_OR_RETURN(Folder folder, FolderOf(dataset));
      browsed_ = std::make_shared<const Folder>(std::move(folder));
      browsed_digest_ = dataset.digest;
    }
    return browsed_;
  }

  absl::StatusOr<Folder> FolderOf(const Dataset& dataset) const {
    absl::StatusOr<Folder> folder =
        ReadFolder(backend_.files.blobs(), dataset.digest);
    if (!absl::IsNotFound(folder.status()) &&
        !absl::IsDataLoss(folder.status()))
      return folder;
    return backend_.files.AfterRead(absl::DataLossError(absl::StrCat(
        "the scheduler's list of the files of ", dataset.name, "@",
        dataset.version,
        " is damaged or gone; add the same folder again to repair it")));
  }

  absl::Status Delete(const Caller& caller,
                      const v1::DeleteDatasetRequest& request,
                      v1::DeleteDatasetResponse& response) {
    if (request.all_versions() == (request.version() != 0))
      return absl::InvalidArgumentError(
          "give either `version` or `all_versions`");
    const absl::MutexLock lock(mutex_);
    RETURN_IF_ERROR(RequireDataset(backend_.catalog, request.name(),
                                   request.version(),
                                   /*or_removed=*/request.purge())
                        .status());
    ASSIGN_OR_RETURN(std::vector<Dataset> versions,
                     backend_.catalog.FindVersions(request.name()));
    const Dataset::Standing standing = request.purge()
                                           ? Dataset::Standing::kPurged
                                           : Dataset::Standing::kRemoved;
    std::erase_if(versions, [&](const Dataset& dataset) {
      return dataset.standing >= standing ||
             (!request.all_versions() && dataset.version != request.version());
    });
    for (Dataset& dataset : versions) {
      RETURN_IF_ERROR(CheckOwnsDataset(caller, dataset));
      dataset.standing = standing;
      FillDataset(dataset, *response.add_removed());
    }
    return backend_.catalog.PutDatasets(versions);
  }

  const Backend& backend_;
  absl::Mutex mutex_;  // From reading a name's versions to changing them.
  mutable absl::Mutex browsed_mutex_;
  mutable std::string browsed_digest_ ABSL_GUARDED_BY(browsed_mutex_);
  mutable std::shared_ptr<const Folder> browsed_
      ABSL_GUARDED_BY(browsed_mutex_);
};

}  // namespace

std::unique_ptr<grpc::Service> MakeDataService(const Backend& backend) {
  return std::make_unique<DataService>(backend);
}

}  // namespace muster::scheduler
