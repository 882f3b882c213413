#include "absl/crc/crc32c.h"
#include "absl/strings/escaping.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/util/message_differencer.h"
#include "gtest/gtest.h"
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
  array: "0-8%2"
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

// The same job and sweep, as version 1 of the database has them.
constexpr char kFormat1Row[] =
    "CgRlY2hvCgASBG5hbWUaBWJpcmRzIP3//////////wEoATAEOAFABUjcC1AGWICM7okaYgYK"
    "AUsSAVZqBGNvZGVyBS9oZXJleicKBGRhdGESHwoGZGlnZXN0EgNzZXQYCCIEL21udCgJMgRw"
    "YXRoOAqCAQQvYmluigEEL2VudpABgNya/SiYAQygAQGoAYCE8bYwsAEBuAEOwgEEc3RlcMoB"
    "BnZpc2lvbtABAdoBBGExMDDgAQ/qAQkKBHJhY2sSAWHyAQUwLTglMvoBBAgQEAOAAvoBiAIB"
    "kgIHCgJschIBMZoCPQgBEgYKAWESAXgSGQoBYhkAAAAAAADwPyEAAAAAAAAgQCgBMAEaBGxv"
    "c3MgASiAvMGWCzAHOARABUg8UAGiAgZjb21taXSqAgZicmFuY2iwAgG6AghwYWNrYWdlc8AC"
    "AcoCARHQAgHaAgRvbmx54gIHYXZvaWRlZOgCgOiIh0PwAhP4AgGCAwVpbWFnZYoDBGZpbGWS"
    "AwR0ZXh0mgMFY29uZGGiAwVhbGljZaoDBlNUT1JFRLADAbgDAcIDA2tlecoDA09XTtIDCgoF"
    "L2hvbWUSAS7YAxTgAwHoAxU=";

v1::JobSpec EveryField() {
  auto spec = Parsed<v1::JobSpec>(kEveryField);
  *spec.mutable_sweep() = Parsed<v1::Sweep>(kSweep);
  return spec;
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

void ExpectWhole(const JobSpec& spec) {
  EXPECT_EQ(Differences(EveryField(), spec.message), "");
  EXPECT_EQ(spec.demand.account, "alice");
  EXPECT_EQ(spec.own_secrets, "key");
  EXPECT_TRUE(spec.time_limit_is_default);
  EXPECT_EQ(spec.demand.Milligpus(), 250);
  EXPECT_EQ(spec.demand.millicpus, 1500);
  EXPECT_EQ(spec.time_limit, absl::Seconds(11));
  EXPECT_EQ(spec.array->size(), 9);
}

TEST(SpecRecord, KeepsEveryField) {
  JobSpec spec = JobSpec::Of(EveryField(), "alice");
  spec.own_secrets = "key";
  spec.time_limit_is_default = true;
  ExpectWhole(DecodeSpec(EncodeSpec(spec)).value());
}

TEST(SpecRecord, ReadsEveryFieldOfVersion1) {
  std::string row;
  ASSERT_TRUE(absl::Base64Unescape(kFormat1Row, &row));
  ExpectWhole(DecodeSpec(absl::StrCat(row, absl::ComputeCrc32c(row))).value());
}

}  // namespace
}  // namespace muster::scheduler
