#include "common/jobs/option_table.h"

#include "absl/strings/str_replace.h"
#include "common/base/job_bounds.h"
#include "common/base/status.h"
#include "common/jobs/job_spec.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace muster {
namespace {

using google::protobuf::FieldDescriptor;
using testing::ElementsAre;

class OptionTable : public testing::Test {
 protected:
  OptionTable() { spec_.add_command("true"); }

  absl::Status Set(const std::string& name, std::string_view value) {
    return Named(SpecOptions(spec_, names_),
                 absl::StrReplaceAll(name, {{"_", "-"}}))
        .set(value);
  }

  static const OptionField& Find(const std::string& name) {
    return *std::ranges::find(OptionFields(), name, &OptionField::name);
  }

  v1::JobSpec spec_;
  const JobNames names_;
};

std::string ExampleOf(const OptionField& option) {
  if (option.field->is_map()) return "a=b";
  if (option.about->format() == v1::JobOption::FORMAT_SIZE) return "16G";
  if (option.about->format() == v1::JobOption::FORMAT_INDICES) return "0-9";
  switch (option.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return "true";
    case FieldDescriptor::CPPTYPE_STRING:
      return "word";
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return "2h30m";
    default:
      return "3";
  }
}

TEST_F(OptionTable, EachOptionIsDescribedAndReadsBackAsItWasTyped) {
  ASSERT_GT(OptionFields().size(), 30);
  for (const OptionField& option : OptionFields()) {
    SCOPED_TRACE(option.name);
    EXPECT_NE(option.about->label(), "");
    EXPECT_THAT(option.about->help(), testing::EndsWith("."));
    EXPECT_EQ(option.about->value_name().empty(),
              option.field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL);
    if (option.name == "after" || option.name == "input" ||
        option.name == "begin")
      continue;
    EXPECT_THAT(TypedValues(option, spec_), testing::IsEmpty());
    EXPECT_EQ(Set(option.name, ExampleOf(option)), absl::OkStatus());
    EXPECT_THAT(TypedValues(option, spec_), ElementsAre(ExampleOf(option)));
  }
}

TEST_F(OptionTable, ALaterValueReplacesAKeyAndDoesNotRepeatAListsEntry) {
  for (const char* text : {"A=1", "B=2", "A=x=y"})
    ASSERT_TRUE(Set("env", text).ok());
  for (const char* name : {"a", "b", "a"})
    ASSERT_TRUE(Set("avoid_node", name).ok());
  EXPECT_THAT(TypedValues(Find("env"), spec_), ElementsAre("A=x=y", "B=2"));
  EXPECT_EQ(spec_.env().at("A"), "x=y");
  EXPECT_THAT(spec_.avoid_nodes(), ElementsAre("a", "b"));
}

TEST_F(OptionTable, ZeroIsNoneUnlessTheOptionHasADefault) {
  ASSERT_TRUE(CompleteJobSpec(spec_).ok());
  EXPECT_EQ(spec_.grace().seconds(), 15);
  ASSERT_TRUE(Set("grace", "0").ok() && Set("time_limit", "0").ok() &&
              CompleteJobSpec(spec_).ok());
  EXPECT_THAT(TypedValues(Find("grace"), spec_), ElementsAre("0s"));
  EXPECT_FALSE(spec_.has_time_limit());
}

TEST_F(OptionTable, ARefusalNamesItsFieldAlsoBehindAPlace) {
  spec_.set_retries(1001);
  const absl::Status refused = At("job.yaml", CompleteJobSpec(spec_));
  EXPECT_EQ(refused.message(), "job.yaml: retries: 1001 is not from 0 to 1000");
  const ErrorDetail detail = DetailOf(refused).value();
  EXPECT_EQ(detail.reason, "INVALID_VALUE");
  EXPECT_EQ(detail.field, "retries");
  EXPECT_EQ(detail.description, "1001 is not from 0 to 1000");
}

TEST_F(OptionTable, BoundsThatOtherCodeSharesAreTheSame) {
  for (const auto& [name, most] : {std::pair("gpus", kMaxGpus),
                                   {"nodes", kMaxNodes},
                                   {"cpus", kMaxCpus},
                                   {"procs_per_node", kMaxProcsPerNode},
                                   {"priority", kMaxPriority}})
    EXPECT_EQ(Find(name).about->max(), std::to_string(most));
}

}  // namespace
}  // namespace muster
