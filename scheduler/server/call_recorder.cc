#include "scheduler/server/call_recorder.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/base/clock.h"
#include "google/protobuf/text_format.h"
#include "muster/v1/job_service.pb.h"
#include "scheduler/auth/rules.h"

namespace muster::scheduler {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using grpc::experimental::InterceptionHookPoints;

constexpr size_t kLongestSubject = 512;

// The fields that may hold what is secret.
void DropPrivateFields(Message& message) {
  constexpr std::array<std::string_view, 6> kPrivate = {
      "value", "env", "command", "params", "conda_text", "own_secrets"};
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  reflection.MutableUnknownFields(&message)->Clear();
  for (const FieldDescriptor* field : fields) {
    if (field->type() == FieldDescriptor::TYPE_BYTES ||
        std::ranges::count(kPrivate, field->name()) > 0) {
      reflection.ClearField(&message, field);
    } else if (field->message_type() != nullptr && !field->is_repeated()) {
      DropPrivateFields(*reflection.MutableMessage(&message, field));
    }
  }
}

std::string SubjectOfRequest(const Message& request) {
  const std::unique_ptr<Message> copy(request.New());
  copy->CopyFrom(request);
  DropPrivateFields(*copy);
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  printer.PrintToString(*copy, &text);
  if (text.ends_with(' ')) text.pop_back();
  return text.substr(0, kLongestSubject);
}

std::string SubjectOfSubmission(const Message& response) {
  using google::protobuf::DynamicCastMessage;
  std::vector<int64_t> ids;
  if (const auto* one = DynamicCastMessage<v1::SubmitJobResponse>(&response))
    ids.push_back(one->job().id());
  if (const auto* all =
          DynamicCastMessage<v1::SubmitPipelineResponse>(&response)) {
    for (const v1::Job& job : all->jobs()) ids.push_back(job.id());
  }
  return "id: " + absl::StrJoin(ids, " id: ");
}

// It lasts as long as the process, as the counters need.
std::string_view NameOf(const Rule& rule) {
  return rule.method.substr(rule.method.rfind('/') + 1);
}

std::string ActionOf(const Rule& rule) { return std::string(NameOf(rule)); }

void Audit(const CallSinks& sinks, const AuditEntry& entry,
           Durability durability) {
  const absl::Status written = sinks.audit.Append(entry, durability);
  LOG_IF_EVERY_N_SEC(ERROR, !written.ok(), 60)
      << "The audit log is missing entries: " << written.message();
}

void AuditFailure(const CallSinks& sinks, const std::string& user,
                  const Rule& rule, const std::string& subject,
                  absl::StatusCode code) {
  if (!sinks.throttle.AdmitFailure(user, SteadyNow())) return;
  // What was refused as a secret's name may be its value.
  Audit(sinks,
        {absl::Now(), user, ActionOf(rule),
         rule.method.ends_with("Secret") ? "" : subject,
         absl::StatusCodeToString(code)},
        Durability::kSurvivesProcess);
}

class CallRecorder final : public grpc::experimental::Interceptor {
 public:
  CallRecorder(const Tokens& tokens, CallSinks sinks, const Rule& rule,
               bool is_stream)
      : tokens_(tokens), sinks_(sinks), rule_(rule), is_stream_(is_stream) {}

  ~CallRecorder() override {
    if (is_throttled_) sinks_.throttle.Close(user_);
  }

  void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
    const auto is_at = [&](InterceptionHookPoints point) {
      return batch->QueryInterceptionHookPoint(point);
    };
    if (is_at(InterceptionHookPoints::POST_RECV_INITIAL_METADATA))
      Begin(*batch->GetRecvInitialMetadata());
    if (rule_.audit == Rule::Audit::kRequest &&
        is_at(InterceptionHookPoints::POST_RECV_MESSAGE) && !subject_ &&
        batch->GetRecvMessage() != nullptr) {
      subject_ = SubjectOfRequest(
          *static_cast<const Message*>(batch->GetRecvMessage()));
      // A shell may stay open for days, or until the scheduler is killed.
      if (is_stream_)
        Audit(sinks_, {absl::Now(), user_, ActionOf(rule_), *subject_, "BEGUN"},
              Durability::kSurvivesProcess);
    }
    if (rule_.audit == Rule::Audit::kJobIds &&
        is_at(InterceptionHookPoints::PRE_SEND_MESSAGE) &&
        batch->GetSendMessage() != nullptr)
      subject_ = SubjectOfSubmission(
          *static_cast<const Message*>(batch->GetSendMessage()));
    if (is_at(InterceptionHookPoints::PRE_SEND_STATUS))
      End(static_cast<absl::StatusCode>(batch->GetSendStatus().error_code()));
    batch->Proceed();
  }

 private:
  // Now, since the call may revoke its own token.
  void Begin(
      const std::multimap<grpc::string_ref, grpc::string_ref>& metadata) {
    const auto header = metadata.find("authorization");
    if (header == metadata.end()) return;
    const absl::StatusOr<Caller> caller =
        tokens_.Identify({header->second.data(), header->second.size()});
    if (!caller.ok()) return;
    user_ = caller->name;
    is_throttled_ = caller->IsThrottled();
    if (is_throttled_) sinks_.throttle.Open(user_);
  }

  void End(absl::StatusCode code) const {
    sinks_.counters.CountCall(NameOf(rule_), code, SteadyNow() - start_);
    if (rule_.audit == Rule::Audit::kNothing) return;
    if (code != absl::StatusCode::kOk) {
      AuditFailure(sinks_, user_, rule_, subject_.value_or(""), code);
      return;
    }
    // What became of a job is in its row too, which is on the disk already.
    const bool is_worth_a_flush =
        !is_stream_ && !rule_.method.starts_with("/muster.v1.JobService/");
    Audit(sinks_,
          {absl::Now(), user_, ActionOf(rule_), subject_.value_or(""), "OK"},
          is_worth_a_flush ? Durability::kSurvivesPowerCut
                           : Durability::kSurvivesProcess);
  }

  const Tokens& tokens_;
  const CallSinks sinks_;
  const Rule& rule_;
  const bool is_stream_;
  const absl::Time start_ = SteadyNow();
  std::string user_;
  bool is_throttled_ = false;
  std::optional<std::string> subject_;
};

class CallRecorders final
    : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  CallRecorders(const Tokens& tokens, CallSinks sinks)
      : tokens_(tokens), sinks_(sinks) {}

  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    const Rule* rule =
        call->method() == nullptr ? nullptr : FindRule(call->method());
    return rule == nullptr
               ? nullptr
               : new CallRecorder(
                     tokens_, sinks_, *rule,
                     call->type() !=
                         grpc::experimental::ServerRpcInfo::Type::UNARY);
  }

 private:
  const Tokens& tokens_;
  const CallSinks sinks_;
};

}  // namespace

std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>
MakeCallRecorders(const Tokens& tokens, CallSinks sinks) {
  return std::make_unique<CallRecorders>(tokens, sinks);
}

void RecordRefusal(const Tokens& tokens, CallSinks sinks,
                   std::string_view authorization, std::string_view method,
                   const absl::Status& refusal) {
  sinks.counters.CountRefusal(refusal.code());
  const Rule* rule = FindRule(method);
  if (!absl::IsPermissionDenied(refusal) || rule == nullptr ||
      rule->audit == Rule::Audit::kNothing)
    return;
  if (const absl::StatusOr<Caller> caller = tokens.Identify(authorization);
      caller.ok())
    AuditFailure(sinks, caller->name, *rule, "", refusal.code());
}

}  // namespace muster::scheduler
