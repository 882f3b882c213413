// muster.v1.DataService.

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/base/job_bounds.h"
#include "common/base/labels.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/jobs/job_spec.h"
#include "common/rpc/time_messages.h"
#include "common/s3/s3.h"
#include "muster/v1/data_service.grpc.pb.h"
#include "scheduler/api/call.h"
#include "scheduler/api/datasets.h"
#include "scheduler/api/folders.h"
#include "scheduler/api/job_storage.h"
#include "scheduler/api/paging.h"
#include "scheduler/api/part_sender.h"
#include "scheduler/api/rights.h"
#include "scheduler/api/services.h"
#include "scheduler/auth/caller.h"
#include "scheduler/blobs/job_files.h"
#include "scheduler/core/cluster.h"
#include "scheduler/core/ids.h"
#include "scheduler/core/job.h"
#include "scheduler/engine/engine.h"
#include "scheduler/retention/stored_job.h"
#include "scheduler/store/catalog.h"

namespace muster::scheduler {
namespace {

constexpr int kPartsShown = 100;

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
  DataService(const Authenticator& auth, const JobStorage& storage,
              Engine& engine)
      : auth_(auth), storage_(storage), engine_(engine) {}

  grpc::Status AddDataset(grpc::ServerContext* context,
                          const v1::AddDatasetRequest* request,
                          v1::AddDatasetResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      return Add(caller, *request, *response);
    });
  }

  grpc::Status ListDatasets(grpc::ServerContext* context,
                            const v1::ListDatasetsRequest* request,
                            v1::ListDatasetsResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      return PageAfterName(
          *request, *response,
          [&](std::string_view after, int limit) {
            return ListReadable(caller, std::string(after), limit);
          },
          [&](const Dataset& dataset) {
            Fill(dataset, *response->add_datasets());
            return absl::OkStatus();
          });
    });
  }

  grpc::Status GetDataset(grpc::ServerContext* context,
                          const v1::GetDatasetRequest* request,
                          v1::GetDatasetResponse* response) override {
    return ForReader(*context, *request, [&](const Dataset& dataset) {
      return Get(dataset, *response);
    });
  }

  grpc::Status ListDatasetFiles(
      grpc::ServerContext* context, const v1::ListDatasetFilesRequest* request,
      v1::ListDatasetFilesResponse* response) override {
    return ForReader(*context, *request, [&](const Dataset& dataset) {
      ASSIGN_OR_RETURN(const auto folder, BrowsedFolderOf(dataset));
      return PageOfFiles(*request, *folder, *response);
    });
  }

  grpc::Status ReadDataset(
      grpc::ServerContext* context, const v1::ReadDatasetRequest* request,
      grpc::ServerWriter<v1::ReadDatasetResponse>* writer) override {
    return ForReader(*context, *request, [&](const Dataset& dataset) {
      return Read(dataset, *request, StreamTo(auth_, context, writer));
    });
  }

  grpc::Status ShareDataset(grpc::ServerContext* context,
                            const v1::ShareDatasetRequest* request,
                            v1::ShareDatasetResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const Readers readers, Checked(request->readers()));
      ASSIGN_OR_RETURN(const Dataset latest,
                       scheduler::ShareDataset(storage_.catalog, caller,
                                               request->name(), readers));
      Fill(latest, *response->mutable_dataset());
      return absl::OkStatus();
    });
  }

  grpc::Status DeleteDataset(grpc::ServerContext* context,
                             const v1::DeleteDatasetRequest* request,
                             v1::DeleteDatasetResponse* response) override {
    return ForCaller(auth_, *context, [&](const Caller& caller) {
      return Delete(caller, *request, *response);
    });
  }

 private:
  template <typename Request>
  grpc::Status ForReader(
      const grpc::ServerContext& context, const Request& request,
      absl::FunctionRef<absl::Status(const Dataset&)> serve) const {
    return ForCaller(auth_, context, [&](const Caller& caller) {
      ASSIGN_OR_RETURN(const Dataset dataset,
                       RequireDataset(storage_.catalog, caller, request.name(),
                                      request.version()));
      return serve(dataset);
    });
  }

  absl::StatusOr<std::vector<Dataset>> ListReadable(const Caller& caller,
                                                    std::string after,
                                                    int limit) const {
    std::vector<Dataset> readable;
    while (true) {
      ASSIGN_OR_RETURN(const std::vector<Dataset> page,
                       storage_.catalog.ListDatasets(after, limit));
      for (const Dataset& dataset : page) {
        if (MayRead(caller, dataset)) readable.push_back(dataset);
        if (std::ssize(readable) == limit) return readable;
      }
      if (std::ssize(page) < limit) return readable;
      after = page.back().name;
    }
  }

  absl::StatusOr<Readers> Checked(const v1::Readers& given) const {
    const Readers readers = {given.everyone(),
                             {given.queues().begin(), given.queues().end()}};
    RETURN_IF_ERROR(engine_.Inspect([&](const Cluster& cluster) {
      for (const std::string& queue : readers.queues) {
        if (!cluster.state().queues.contains(queue))
          return absl::InvalidArgumentError(absl::StrCat(
              "there is no queue '", Printable(queue.substr(0, 80)),
              "'; `muster queues` lists them"));
      }
      return absl::OkStatus();
    }));
    return readers;
  }

  absl::Status TakeFilesOfJob(const Caller& caller,
                              const v1::AddDatasetRequest& request,
                              Dataset& wanted) const {
    RETURN_IF_ERROR(CheckMayRead(storage_.store, caller, request.job()));
    ASSIGN_OR_RETURN(
        const Job job,
        RequireProducer(storage_.store, storage_.best_trials, request.job()));
    RETURN_IF_ERROR(CheckNotExpired(storage_.store, storage_.catalog, job));
    wanted.job = job.id;
    wanted.readers = ReadersOf(job);
    ASSIGN_OR_RETURN(wanted.digest, OutputsAsInput(storage_, Number(job.id),
                                                   request.job_path(),
                                                   /*reader=*/"", caller.name));
    return absl::OkStatus();
  }

  absl::Status Add(const Caller& caller, const v1::AddDatasetRequest& request,
                   v1::AddDatasetResponse& response) const {
    RETURN_IF_ERROR(At("a data set's name", CheckPlainName(request.name())));
    const std::array sources = {
        !request.digest().empty(), !request.node_path().empty(),
        request.job() != 0, !request.bucket_url().empty()};
    if (std::ranges::count(sources, true) != 1)
      return absl::InvalidArgumentError(
          "give one of `digest`, `node_path`, `job` and `bucket_url`");
    Dataset wanted = {.name = request.name(),
                      .digest = request.digest(),
                      .node_path = request.node_path(),
                      .readers = {.queues = caller.queues}};
    if (!caller.is_of_team) wanted.readers.queues = {kDefaultQueue};
    if (!request.bucket_url().empty()) {
      ASSIGN_OR_RETURN(const S3Url url, S3Url::Parse(request.bucket_url()));
      wanted.bucket_url = url.ToString();
      ASSIGN_OR_RETURN(wanted.digest, storage_.buckets.Pin(caller, url));
    }
    const JobFiles::CollectionGuard collection_guard(storage_.files);
    if (request.job() != 0)
      RETURN_IF_ERROR(TakeFilesOfJob(caller, request, wanted));
    if (request.has_readers()) {
      ASSIGN_OR_RETURN(wanted.readers, Checked(request.readers()));
    }
    absl::StatusOr<FolderSize> size = FolderSize();
    if (wanted.digest.empty()) {
      RETURN_IF_ERROR(CheckNodePath(request.node_path()));
    } else {
      const absl::Status has =
          wanted.bucket_url.empty()
              ? CheckHasFolder(storage_.uploads, caller, wanted.digest)
              : absl::OkStatus();
      size = has.ok()
                 ? storage_.files.TakeFolder(caller.connection, wanted.digest)
                 : has;
      if (size.ok() && size->bucket_owner && wanted.bucket_url.empty())
        return absl::InvalidArgumentError(
            "digest: is of a bucket's list; give `bucket_url`");
    }
    if (!size.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("no version was added, since ", size.status().message(),
                       "; send the folder again"));
    }
    if (request.job() != 0 && size->files == 0)
      return absl::FailedPreconditionError(absl::StrCat(
          "job ", request.job(), " has no files to add; `muster ls ",
          request.job(), "` shows when it has"));
    wanted.files = size->files;
    wanted.size_bytes = size->bytes;
    ASSIGN_OR_RETURN(const AddedVersion added,
                     AddVersion(storage_.catalog, caller, std::move(wanted),
                                request.has_readers()));
    response.set_unchanged(added.unchanged);
    Fill(added.dataset, *response.mutable_dataset());
    return absl::OkStatus();
  }

  absl::Status Get(const Dataset& dataset,
                   v1::GetDatasetResponse& response) const {
    Fill(dataset, *response.mutable_dataset());
    ASSIGN_OR_RETURN(const std::vector<Dataset> versions,
                     PresentVersions(storage_.catalog, dataset.name));
    for (const Dataset& version : versions)
      Fill(version, *response.add_versions());
    ASSIGN_OR_RETURN(const Folder folder, FolderOf(dataset));
    AddParts(folder, response);
    return engine_.Call([&](Cluster& cluster) {
      for (const auto& [name, node] : cluster.state().nodes) {
        if (node.IsOnline() &&
            node.health.cached_inputs.contains(dataset.digest))
          response.add_nodes(name);
      }
      return absl::OkStatus();
    });
  }

  absl::Status Read(const Dataset& dataset,
                    const v1::ReadDatasetRequest& request,
                    const Stream<v1::ReadDatasetResponse>& stream) const {
    const std::string name = absl::StrCat(dataset.name, "@", dataset.version);
    if (!dataset.node_path.empty())
      return absl::FailedPreconditionError(absl::StrCat(
          name, " is only the path ", dataset.node_path,
          " on the nodes, and Muster has no copy; fetch it from there"));
    if (!dataset.bucket_url.empty())
      return absl::FailedPreconditionError(absl::StrCat(
          name, " is only a list of the objects in ", dataset.bucket_url,
          ", and Muster has no copy; fetch them from there"));
    if (!request.path().empty()) {
      ASSIGN_OR_RETURN(const auto browsed, BrowsedFolderOf(dataset));
      return SendFolder(storage_.files, *browsed, request.path(), name + " has",
                        PartSender(stream, request.takes_urls()));
    }
    ASSIGN_OR_RETURN(const Folder folder, FolderOf(dataset));
    return SendFolder(storage_.files, folder, request.path(), name + " has",
                      PartSender(stream, request.takes_urls()));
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
        ReadFolder(storage_.files.blobs(), dataset.digest);
    if (!absl::IsNotFound(folder.status()) &&
        !absl::IsDataLoss(folder.status()))
      return folder;
    return storage_.files.AfterRead(absl::DataLossError(absl::StrCat(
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
    const absl::MutexLock lock(DatasetsMutex());
    RETURN_IF_ERROR(RequireDataset(storage_.catalog, caller, request.name(),
                                   request.version(),
                                   /*or_removed=*/request.purge())
                        .status());
    ASSIGN_OR_RETURN(std::vector<Dataset> versions,
                     storage_.catalog.FindVersions(request.name()));
    const Dataset::State new_state =
        request.purge() ? Dataset::State::kPurged : Dataset::State::kRemoved;
    std::erase_if(versions, [&](const Dataset& dataset) {
      return dataset.state >= new_state ||
             (!request.all_versions() && dataset.version != request.version());
    });
    for (Dataset& dataset : versions) {
      RETURN_IF_ERROR(CheckOwnsDataset(caller, dataset));
      dataset.state = new_state;
      Fill(dataset, *response.add_removed());
    }
    return storage_.catalog.PutDatasets(versions);
  }

  const Authenticator& auth_;
  const JobStorage& storage_;
  Engine& engine_;
  mutable absl::Mutex browsed_mutex_;
  mutable std::string browsed_digest_ ABSL_GUARDED_BY(browsed_mutex_);
  mutable std::shared_ptr<const Folder> browsed_
      ABSL_GUARDED_BY(browsed_mutex_);
};

}  // namespace

std::unique_ptr<grpc::Service> MakeDataService(const Authenticator& auth,
                                               const JobStorage& storage,
                                               Engine& engine) {
  return std::make_unique<DataService>(auth, storage, engine);
}

}  // namespace muster::scheduler
