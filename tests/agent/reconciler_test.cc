#include "agent/reconciler.h"

#include "gtest/gtest.h"

namespace muster::agent {
namespace {

v1::TaskReport Report(int64_t job, v1::Phase phase) {
  v1::TaskReport report;
  report.mutable_id()->set_job(job);
  report.set_phase(phase);
  return report;
}

v1::AttachResponse Orders(std::initializer_list<int64_t> jobs, bool complete) {
  static int64_t last_revision = 0;
  v1::AttachResponse orders;
  orders.set_revision(++last_revision);
  if (complete) orders.set_cluster_id("cluster");
  for (const int64_t job : jobs)
    orders.add_assignments()->mutable_id()->set_job(job);
  return orders;
}

TEST(Reconciler, ATaskThatIsAssignedAgainOrWasAdoptedDoesNotStartTwice) {
  Reconciler reconciler;
  reconciler.Adopt(Report(1, v1::PHASE_RUNNING).id());
  const Reconciler::Actions first =
      reconciler.Receive(Orders({1, 2}, /*complete=*/true));
  ASSERT_EQ(first.start.size(), 1);
  EXPECT_EQ(first.start[0].id().job(), 2);
  const Reconciler::Actions again =
      reconciler.Receive(Orders({1, 2}, /*complete=*/true));
  EXPECT_TRUE(again.start.empty());
  EXPECT_EQ(again.update.size(), 2);
}

TEST(Reconciler, OnlyCompleteOrdersReleaseWhatTheyLeaveOut) {
  Reconciler reconciler;
  reconciler.Receive(Orders({1}, /*complete=*/true));
  EXPECT_TRUE(
      reconciler.Receive(Orders({2}, /*complete=*/false)).release.empty());
  const Reconciler::Actions actions =
      reconciler.Receive(Orders({2}, /*complete=*/true));
  ASSERT_EQ(actions.release.size(), 1);
  EXPECT_EQ(actions.release[0].job, 1);
  reconciler.Record(Report(1, v1::PHASE_FINISHED));
  EXPECT_FALSE(reconciler.HasUpdates());
}

TEST(Reconciler, AnExitThatABrokenStreamLostIsToldOnTheNext) {
  Reconciler reconciler;
  reconciler.Receive(Orders({1}, /*complete=*/true));
  reconciler.Record(Report(1, v1::PHASE_RUNNING));
  reconciler.Record(Report(1, v1::PHASE_FINISHED));
  EXPECT_EQ(reconciler.TakeUpdates().reports_size(), 1);
  EXPECT_FALSE(reconciler.HasUpdates());
  EXPECT_EQ(reconciler.BeginStream().reports(0).phase(), v1::PHASE_FINISHED);
}

}  // namespace
TEST(Reconciler, NewTasksWaitForTheExitOfOneThatWasGivenUp) {
  Reconciler reconciler;
  reconciler.Adopt(Report(1, v1::PHASE_RUNNING).id());
  EXPECT_TRUE(reconciler.Receive(Orders({2}, /*complete=*/true)).start.empty());
  EXPECT_TRUE(reconciler.Record(Report(1, v1::PHASE_FAILING)).start.empty());
  EXPECT_EQ(reconciler.Record(Report(1, v1::PHASE_EXITED)).start.size(), 1);
}

TEST(Reconciler, RepeatedOrdersDoNotBringATaskBack) {
  Reconciler reconciler;
  const v1::AttachResponse first = Orders({1}, /*complete=*/true);
  reconciler.Receive(first);
  reconciler.Forget(
      reconciler.Receive(Orders({}, /*complete=*/true)).release.at(0));
  EXPECT_TRUE(reconciler.Receive(first).start.empty());
}

}  // namespace muster::agent
