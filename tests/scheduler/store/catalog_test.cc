#include "muster/store/v1/records.pb.h"
#include "scheduler/store/checksum.h"
#include "scheduler/store/records.h"
#include "tests/scheduler/store/test_database.h"

namespace muster::scheduler {
namespace {

class CatalogTest : public OnEitherDatabase {};

TEST_P(CatalogTest, EachDataSetIsListedByItsLatestPresentVersionInByteOrder) {
  std::vector<Dataset> datasets = {
      {"birds", 1}, {"birds", 2}, {"birds", 3}, {"Zebras", 1}, {"gone", 1}};
  ASSERT_OK(catalog_->PutDatasets(datasets));
  datasets[2].state = datasets[4].state = Dataset::State::kRemoved;
  ASSERT_OK(catalog_->PutDatasets(datasets));

  const std::vector<Dataset> listed = catalog_->ListDatasets("", 10).value();
  ASSERT_EQ(listed.size(), 2);
  EXPECT_EQ(listed[0].name, "Zebras");
  EXPECT_EQ(listed[1].version, 2);
  EXPECT_EQ(catalog_->ListDatasets("Zebras", 10)->size(), 1);
  EXPECT_EQ(catalog_->FindVersions("birds")->size(), 3);
  EXPECT_EQ(catalog_->FindVersions("")->size(), 5);
}

TEST(DatasetRecord, OneFromBeforeThereWereReadersStaysOpenToAll) {
  store::v1::Dataset old;
  old.set_name("birds");
  old.set_version(1);
  EXPECT_TRUE(
      DecodeDataset(SerializeWithChecksum(old)).value().readers.everyone);
  EXPECT_FALSE(
      DecodeDataset(EncodeDataset({"birds", 1})).value().readers.everyone);
}

TEST_P(CatalogTest, AnExperimentCountsTheElementsThatHaveNoRow) {
  Job array = CancelledJob(3, "birds");
  array.spec = std::make_shared<const JobSpec>(
      SpecOf("experiment: 'birds' array: '1-10'"));
  array.array.emplace();
  ASSERT_OK(Commit({.jobs = {QueuedJob(1, "birds"), QueuedJob(2, "fish"), array,
                             array.ElementWithId(JobId{4})}}));

  const std::vector<Experiment> all = catalog_->ListExperiments("", 10).value();
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[0].jobs, 11);
  EXPECT_EQ(all[0].cancelled, 10);
  EXPECT_EQ(all[0].last_job, JobId{4});
  EXPECT_EQ(all[1].cancelled, 0);
}

TEST_P(CatalogTest, UploadsAddUpAndArePaged) {
  const std::vector<Upload> uploads = {
      {"ada", "1", int64_t{1} << 40}, {"ada", "2", 5}, {"bo", "1", 7}};
  ASSERT_OK(catalog_->AddUploads(uploads));
  ASSERT_OK(catalog_->AddUploads(uploads));
  EXPECT_EQ(catalog_->UploadedBytes("ada").value(), (int64_t{1} << 40) + 5);
  EXPECT_EQ(catalog_->ListUploads(uploads[1], 10)->at(0).owner, "bo");
  ASSERT_OK(catalog_->RemoveUploads(std::span(uploads).last(1)));
  EXPECT_TRUE(catalog_->HasUpload("ada", "1").value());
  EXPECT_FALSE(catalog_->HasUpload("bo", "1").value());
  EXPECT_EQ(catalog_->UploadedBytes("bo").value(), 0);
}

TEST_P(CatalogTest, AccessSessionsAndTheHorizonComeBack) {
  using Kind = AccessRecord::Kind;
  const std::string bytes("\0\1\xff", 3);
  ASSERT_OK(catalog_->PutAccess(std::vector<AccessRecord>{
      {Kind::kUser, "a", "old"}, {Kind::kSecret, "a", "secret"}}));
  ASSERT_OK(catalog_->PutAccess(std::vector<AccessRecord>{
      {Kind::kUser, "a", bytes}, {Kind::kSecret, "a"}}));
  ASSERT_OK(catalog_->AddSession({"kept", "key", "token"}));
  ASSERT_OK(catalog_->AddSession({"dropped", "key", "token"}));
  ASSERT_OK(catalog_->RemoveSession("dropped"));
  EXPECT_EQ(catalog_->ExpiryHorizon().value(), absl::InfinitePast());
  ASSERT_OK(catalog_->SetExpiryHorizon(absl::FromUnixNanos(-5)));
  Reopen();

  ASSERT_EQ(catalog_->ListAccess()->size(), 1);
  EXPECT_EQ(catalog_->ListAccess()->front().bytes, bytes);
  ASSERT_EQ(catalog_->ListSessions()->size(), 1);
  EXPECT_EQ(catalog_->ListSessions()->front().cookie_digest, "kept");
  EXPECT_EQ(catalog_->ExpiryHorizon().value(), absl::FromUnixNanos(-5));
}

INSTANTIATE_TEST_SUITE_P(, CatalogTest, BothDatabases(), NameOfDatabase);

}  // namespace
}  // namespace muster::scheduler
