#include "agent/mlflow/server.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/hash/hash.h"
#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "agent/cache/folder_cache.h"
#include "agent/mlflow/places.h"
#include "agent/mlflow/records.h"
#include "agent/mlflow/registry.h"
#include "agent/mlflow/tracking.h"
#include "agent/supervisor/task_directory.h"
#include "agent/tasks/node_context.h"
#include "common/base/account.h"
#include "common/base/process.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/base/units.h"
#include "common/files/digest.h"
#include "common/files/local_tree.h"
#include "common/files/manifest.h"
#include "common/files/tree_writer.h"
#include "httplib.h"
#include "nlohmann/json.hpp"

namespace muster::agent {
namespace {

// Between the rendezvous ports and those that Linux gives to outgoing
// connections.
constexpr int kFirstPort = 30000;
constexpr int kLastPort = 32767;
constexpr size_t kMaxConnections = 256;
constexpr uint64_t kMaxCallBytes = 16 * kMiB;
constexpr std::string_view kArtifactsRoute =
    "/api/2.0/mlflow-artifacts/artifacts";

// Only UNAVAILABLE makes the client try again.
void Answer(const absl::StatusOr<nlohmann::json>& result,
            httplib::Response& response) {
  nlohmann::json body = result.value_or(nlohmann::json());
  if (!result.ok()) {
    std::pair<int, const char*> error = {httplib::BadRequest_400,
                                         "INVALID_PARAMETER_VALUE"};
    if (absl::IsUnauthenticated(result.status()))
      error = {httplib::Unauthorized_401, "UNAUTHENTICATED"};
    if (absl::IsNotFound(result.status()))
      error = {httplib::NotFound_404, "RESOURCE_DOES_NOT_EXIST"};
    if (absl::IsUnimplemented(result.status()))
      error = {httplib::NotImplemented_501, "NOT_IMPLEMENTED"};
    if (absl::IsUnavailable(result.status()))
      error = {httplib::ServiceUnavailable_503, "TEMPORARILY_UNAVAILABLE"};
    response.status = error.first;
    body = {{"error_code", error.second},
            {"message", result.status().message()}};
  }
  response.set_content(
      body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
      "application/json");
}

// Keeps what a call reads from being dropped meanwhile.
struct Artifact {
  Path path;
  Path folder;  // Which it must not lead out of.
  std::unique_ptr<FolderCache::Lease> lease;
};

absl::StatusOr<LocalFile> InspectArtifact(const Artifact& artifact) {
  const Path source = Absolute(artifact.path);
  if (!IsWithin(source.native(), artifact.folder.native()))
    return absl::NotFoundError(
        "the artifact is a link that leads out of the outputs");
  return Inspect(source, "");
}

// Calls throw if their arguments are of the wrong types.
template <typename Serve>
auto Guarded(const Serve& serve) -> decltype(serve()) {
  try {
    return serve();
  } catch (const nlohmann::json::exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("the call's arguments cannot be read: ", error.what()));
  }
}

class MlflowServer {
 public:
  MlflowServer(Path tasks_directory, TransferClient& transfer_client,
               FolderCache& cache)
      : tasks_directory_(std::move(tasks_directory)),
        transfer_client_(transfer_client),
        cache_(cache) {
    http_.new_task_queue = [] {
      return new httplib::ThreadPool(1, kMaxConnections, kMaxConnections);
    };
    // By default a second agent would silently share the port.
    http_.set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    });
    http_.set_tcp_nodelay(true)
        .set_payload_max_length(SIZE_MAX)
        .set_read_timeout(60)
        .set_write_timeout(60);
    http_.set_pre_routing_handler(
        [this](const httplib::Request& request, httplib::Response& response) {
          const absl::Status admitted = Admit(request);
          if (admitted.ok()) return httplib::Server::HandlerResponse::Unhandled;
          Answer(admitted, response);
          response.set_header("Connection", "close");  // Its body is not read.
          return httplib::Server::HandlerResponse::Handled;
        });
    const std::string artifact = absl::StrCat(kArtifactsRoute, "/([^]*)");
    http_.Put(artifact, [this](const httplib::Request& request,
                               httplib::Response& response,
                               const httplib::ContentReader& reader) {
      Answer(StoreArtifact(request, reader), response);
    });
    http_.Get(artifact, [this](const httplib::Request& request,
                               httplib::Response& response) {
      if (const absl::Status sent = SendArtifact(request, response); !sent.ok())
        Answer(sent, response);
    });
    http_.Get(
        std::string(kArtifactsRoute),
        [this](const httplib::Request& request, httplib::Response& response) {
          Answer(ListArtifacts(request), response);
        });
    const auto call = [this](const httplib::Request& request,
                             httplib::Response& response) {
      Answer(Guarded([&] { return Call(request); }), response);
    };
    http_.Get(".*", call).Post(".*", call).Patch(".*", call).Delete(".*", call);
  }

  bool Bind(int port) { return http_.bind_to_port("127.0.0.1", port); }
  void Serve() { http_.listen_after_bind(); }

 private:
  // A token begins with the name of its task's directory, and ends with a rank.
  absl::StatusOr<TrackedTask> TaskOf(const httplib::Request& request) const {
    const std::string header = request.get_header_value("Authorization");
    const std::string_view token = absl::StripPrefix(header, "Bearer ");
    const std::string_view name =
        token.substr(0, token.find_first_not_of("0123456789."));
    TaskDirectory directory(tasks_directory_ / name);
    if (!name.empty() && !name.starts_with('.')) {
      const absl::StatusOr<Launch> launch = directory.ReadLaunch();
      const size_t length = launch.ok() ? launch->token.size() : 0;
      if (launch.ok() &&
          DigestOf(launch->token) == DigestOf(token.substr(0, length)) &&
          !directory.ReadProgress().value_or(Progress()).exited) {
        directory.set_owner(launch->owner);
        const auto is_callers = [&](const Launch::Process& process) {
          return token.substr(length) == absl::StrCat("-", process.rank);
        };
        const auto process =
            std::ranges::find_if(launch->processes, is_callers);
        return TrackedTask{directory,
                           process == launch->processes.end()
                               ? launch->processes.front().rank
                               : process->rank,
                           launch->resumed};
      }
    }
    return absl::UnauthenticatedError(
        "this is Muster's endpoint for the jobs of one node, and the call "
        "lacks the MLFLOW_TRACKING_TOKEN of one that is running there");
  }

  absl::Status Admit(const httplib::Request& request) const {
    RETURN_IF_ERROR(TaskOf(request).status());
    if ((request.method == "PUT" &&
         request.path.starts_with(absl::StrCat(kArtifactsRoute, "/"))) ||
        (request.get_header_value_u64("Content-Length") <= kMaxCallBytes &&
         !request.has_header("Transfer-Encoding")))
      return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "a call must state its length, of at most ", FormatSize(kMaxCallBytes),
        "; log the bulk as an artifact"));
  }

  absl::StatusOr<nlohmann::json> Call(const httplib::Request& request) {
    ASSIGN_OR_RETURN(const TrackedTask task, TaskOf(request));
    auto arguments = request.body.empty()
                         ? nlohmann::json::object()
                         : nlohmann::json::parse(request.body, nullptr,
                                                 /*allow_exceptions=*/false);
    if (!arguments.is_object())
      return absl::InvalidArgumentError("the call's body is not a JSON object");
    for (const auto& [name, value] : request.params) arguments[name] = value;
    const MlflowRecords records(task);
    const std::string_view name =
        absl::StripPrefix(request.path, "/api/2.0/mlflow/");
    absl::StatusOr<nlohmann::json> reply;
    if (ModelRegistry::Answers(name)) {
      reply = ModelRegistry(records, LockOf(task), transfer_client_)
                  .Answer(request.method, name, arguments);
    } else {
      const absl::MutexLock lock(LockOf(task));
      reply = Track(records, request.method, name, arguments);
    }
    if (!absl::IsUnimplemented(reply.status())) return reply;
    return absl::UnimplementedError(absl::StrCat(
        "Muster does not support MLflow's call ", request.method, " ",
        Printable(request.path.substr(0, 200)),
        ". It takes runs with their metrics, parameters, tags, artifacts and "
        "models; for more, name an MLflow server with --env "
        "MLFLOW_TRACKING_URI=..."));
  }

  absl::Mutex& LockOf(const TrackedTask& task) const {
    return task_locks_[absl::HashOf(task.directory.root().native()) %
                       task_locks_.size()];
  }

  absl::StatusOr<std::string> Locate(const TrackedTask& task,
                                     std::string_view address,
                                     bool for_writing) const {
    const absl::MutexLock lock(LockOf(task));
    return Guarded([&] {
      return LocateArtifact(MlflowRecords(task), address, for_writing);
    });
  }

  // A registered model comes through the node's cache, as an input does.
  absl::StatusOr<Artifact> FindArtifact(const TrackedTask& task,
                                        std::string_view address) const {
    if (!absl::ConsumePrefix(&address, "registry/")) {
      ASSIGN_OR_RETURN(const std::string path,
                       Locate(task, address, /*for_writing=*/false));
      return Artifact{task.directory.Work() / path,
                      Absolute(task.directory.Work()) / "outputs"};
    }
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(address, absl::MaxSplits('/', 1));
    ASSIGN_OR_RETURN(
        const std::string digest,
        ModelRegistry::FindManifest(MlflowRecords(task), parts.first));
    auto lease = std::make_unique<FolderCache::Lease>(cache_, digest);
    ASSIGN_OR_RETURN(const Path tree, cache_.Share(digest, {}));
    return Artifact{tree / parts.second, Absolute(tree), std::move(lease)};
  }

  // The cache is closed to the job's owner, and nobody else can write there.
  static std::optional<UnixAccount> ReaderOf(const TrackedTask& task,
                                             const Artifact& artifact) {
    return artifact.lease == nullptr ? task.directory.owner() : std::nullopt;
  }

  // By way of a draft, since the script may be sending the very file that is
  // replaced.
  absl::StatusOr<nlohmann::json> StoreArtifact(
      const httplib::Request& request,
      const httplib::ContentReader& reader) const {
    ASSIGN_OR_RETURN(const TrackedTask task, TaskOf(request));
    const absl::StatusOr<std::string> path =
        Locate(task, request.matches[1].str(), /*for_writing=*/true);
    const ActingAs owner(task.directory.owner());
    const Path draft = task.directory.Spool() / ("artifact-" + RandomHex(8));
    ASSIGN_OR_RETURN(const UniqueFd file,
                     Open(draft, O_WRONLY | O_CREAT | O_EXCL, 0644));
    const absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };
    absl::Status written;
    const bool whole = reader([&](const char* data, size_t length) {
      if (written.ok()) written = WriteAll(file.get(), {data, length}, draft);
      return true;
    });
    RETURN_IF_ERROR(whole ? written
                          : absl::InvalidArgumentError(
                                "the artifact did not arrive whole"));
    RETURN_IF_ERROR(path.status());
    ASSIGN_OR_RETURN(TreeWriter writer,
                     TreeWriter::Open(task.directory.Work()));
    RETURN_IF_ERROR(writer.Move(draft, *path));
    return nlohmann::json::object();
  }

  absl::Status SendArtifact(const httplib::Request& request,
                            httplib::Response& response) const {
    ASSIGN_OR_RETURN(const TrackedTask task, TaskOf(request));
    ASSIGN_OR_RETURN(const Artifact found,
                     FindArtifact(task, request.matches[1].str()));
    const ActingAs reader(ReaderOf(task, found));
    ASSIGN_OR_RETURN(const LocalFile artifact, InspectArtifact(found));
    ASSIGN_OR_RETURN(UniqueFd opened, OpenRegularFile(artifact.source));
    if (artifact.size_bytes == 0) return absl::OkStatus();
    response.set_content_provider(
        artifact.size_bytes, "application/octet-stream",
        [file = std::make_shared<UniqueFd>(std::move(opened))](
            size_t offset, size_t length, const httplib::DataSink& sink) {
          const std::string bytes =
              ReadAt(file->get(), static_cast<int64_t>(offset),
                     std::min(static_cast<int64_t>(length), kMiB), "")
                  .value_or("");
          return !bytes.empty() && sink.write(bytes.data(), bytes.size());
        });
    return absl::OkStatus();
  }

  absl::StatusOr<nlohmann::json> ListArtifacts(
      const httplib::Request& request) const {
    ASSIGN_OR_RETURN(const TrackedTask task, TaskOf(request));
    ASSIGN_OR_RETURN(const Artifact found,
                     FindArtifact(task, request.get_param_value("path")));
    const ActingAs reader(ReaderOf(task, found));
    nlohmann::json files = nlohmann::json::array();
    if (const absl::StatusOr<LocalFile> folder = InspectArtifact(found);
        folder.ok()) {
      WalkTree(folder->source, [&](const LocalFile& file) {
        // That is where the other runs' files are.
        if (file.source == found.folder / "mlflow") return Walk::kSkipFolder;
        files.push_back({{"path", file.path},
                         {"is_dir", file.IsDirectory()},
                         {"file_size", file.size_bytes}});
        return Walk::kSkipFolder;
      });
    }
    return nlohmann::json({{"files", files}});
  }

  const Path tasks_directory_;
  TransferClient& transfer_client_;
  FolderCache& cache_;
  httplib::Server http_;
  mutable std::array<absl::Mutex, 16> task_locks_;
};

}  // namespace

absl::StatusOr<std::string> StartMlflowServer(const Path& tasks_directory,
                                              const Path& port_file,
                                              TransferClient& transfer_client,
                                              FolderCache& cache) {
  int kept = 0;
  if (!absl::SimpleAtoi(ReadFile(port_file, kKiB).value_or(""), &kept))
    kept = 0;
  std::random_device random;
  for (int tries = 0; tries < 100; ++tries) {
    const int port =
        tries == 0 && kept != 0
            ? kept
            : std::uniform_int_distribution(kFirstPort, kLastPort)(random);
    const auto server =
        std::make_shared<MlflowServer>(tasks_directory, transfer_client, cache);
    if (!server->Bind(port)) continue;
    LOG_IF(WARNING, kept != 0 && port != kept)
        << "Port " << kept
        << " is taken, so jobs that are running cannot reach MLflow";
    if (port != kept)
      RETURN_IF_ERROR(ReplaceFile(port_file, absl::StrCat(port),
                                  Durability::kSurvivesProcess));
    std::thread([server] { server->Serve(); }).detach();
    return absl::StrCat("http://127.0.0.1:", port);
  }
  return absl::UnavailableError(absl::StrCat("no port of loopback from ",
                                             kFirstPort, " to ", kLastPort,
                                             " is free for MLflow's calls"));
}

}  // namespace muster::agent
