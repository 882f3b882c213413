#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/util/message_differencer.h"
#include "gtest/gtest.h"
#include "scheduler/messages/request_messages.h"
#include "scheduler/store/records.h"

namespace muster::scheduler {
namespace {

constexpr char kEveryField[] = R"pb(
  command: [ "echo", "" ]
  name: "name"
  experiment: "birds"
  priority: -3
  gpus: 0.25
  nodes: 4
  ddp: true
  procs_per_node: 5
  cpus: 1.5
  memory_bytes: 6
  grace { seconds: 7 }
  env { key: "K" value: "V" }
  code_digest: "code"
  in_place_directory: "/here"
  inputs {
    key: "data"
    value {
      digest: "digest"
      dataset: "set"
      version: 8
      node_path: "/mnt"
      job: 9
      job_path: "path"
      size_bytes: 10
    }
  }
  search_path: "/bin"
  python_environment: "/env"
  time_limit { seconds: 11 }
  retries: 12
  no_requeue: true
  hang_timeout { seconds: 13 }
  hold: true
  resume_from: 14
  resume_checkpoint: "step"
  queue: "vision"
  preemptible: true
  gpu_model: "a100"
  gpu_memory_bytes: 15
  node_labels { key: "rack" value: "a" }
  after { job: 16 condition: CONDITION_ANY }
  params { key: "lr" value: "1" }
  provenance {
    git_commit: "commit"
    git_branch: "branch"
    git_dirty: true
    packages_digest: "packages"
  }
  interactive: true
  no_retry_on: 17
  exclusive: true
  only_nodes: "only"
  avoid_nodes: "avoided"
  begin_time { seconds: 18 }
  ports: 19
  tensorflow: true
  image: "image"
  conda_file: "file"
  conda_text: "text"
  secrets: "STORED"
  start_over: true
  private: true
  own_secret_names: "OWN"
  source_folders { key: "/home" value: "." }
  environment_from: 20
  singleton: true
  umask: 21
  array: "1-5%2"
)pb";

constexpr char kSweep[] = R"pb(
  search: SEARCH_RANDOM
  metric: "loss"
  maximize: true
  max_trials: 9
  max_concurrent: 2
  max_time { seconds: 3 }
  parameters { name: "a" choices: "x" }
  parameters {
    name: "b"
    range { min: 1 max: 8 log: true integer: true }
  }
  early_stopping { min_steps: 4 factor: 5 max_steps: 60 }
  seed: 7
  by_best: true
)pb";

template <typename Message>
Message Parsed(const char* text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

v1::JobSpec AfterStoring(const v1::JobSpec& spec) {
  v1::JobSpec back;
  Fill(DecodeSpec(EncodeSpec(FromApi(spec))).value(), back);
  return back;
}

std::string Differences(const google::protobuf::Message& wanted,
                        const google::protobuf::Message& got) {
  std::string report;
  {
    google::protobuf::util::MessageDifferencer differencer;
    differencer.ReportDifferencesToString(&report);
    differencer.Compare(wanted, got);
  }
  return report;
}

TEST(SpecRecord, KeepsEveryFieldOfTheApi) {
  const auto spec = Parsed<v1::JobSpec>(kEveryField);
  EXPECT_EQ(Differences(spec, AfterStoring(spec)), "");

  std::vector<std::string> unset;
  for (int i = 0; i < v1::JobSpec::descriptor()->field_count(); ++i) {
    const auto* field = v1::JobSpec::descriptor()->field(i);
    v1::JobSpec without = spec;
    v1::JobSpec::GetReflection()->ClearField(&without, field);
    if (Differences(spec, without).empty()) unset.emplace_back(field->name());
    // Two switches could have changed places.
    if (field->type() == google::protobuf::FieldDescriptor::TYPE_BOOL) {
      EXPECT_EQ(Differences(without, AfterStoring(without)), "");
    }
  }
  EXPECT_THAT(unset, testing::UnorderedElementsAre("sweep", "own_secrets",
                                                   "own_secrets_from"))
      << "Give a new field a value above";
}

TEST(SpecRecord, KeepsASweep) {
  v1::JobSpec spec;
  spec.set_array("0-8%2");  // Its trials.
  *spec.mutable_sweep() = Parsed<v1::Sweep>(kSweep);
  EXPECT_EQ(Differences(spec.sweep(), AfterStoring(spec).sweep()), "");
}

}  // namespace
}  // namespace muster::scheduler
