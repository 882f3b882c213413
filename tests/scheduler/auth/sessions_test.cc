#include "scheduler/auth/sessions.h"

#include "gtest/gtest.h"
#include "scheduler/store/sql_catalog.h"
#include "scheduler/store/sqlite_database.h"
#include "tests/support.h"

namespace muster::scheduler {
namespace {

class SessionsTest : public testing::Test {
 protected:
  const absl::Time now_ = absl::FromUnixSeconds(1'000'000);
  TempFolder folder_;
  std::unique_ptr<Database> database_ = OpenSqlite(folder_ / "db").value();
  std::unique_ptr<Catalog> catalog_ = OpenCatalog(*database_).value();
  std::unique_ptr<Sessions> sessions_ = Sessions::Load(*catalog_).value();
};

TEST_F(SessionsTest, CodeLastsFiveMinutes) {
  EXPECT_TRUE(sessions_
                  ->RedeemCode(sessions_->IssueCode("token", now_),
                               now_ + absl::Minutes(4))
                  .ok());
  EXPECT_FALSE(sessions_
                   ->RedeemCode(sessions_->IssueCode("token", now_),
                                now_ + absl::Minutes(5))
                   .ok());
}

TEST_F(SessionsTest, SessionExpiresAndIsThenForgotten) {
  const BrowserCredential old = *sessions_->Open("token", now_);
  EXPECT_TRUE(sessions_->Find(old.cookie, now_ + kSessionLife / 2));
  EXPECT_FALSE(sessions_->Find(old.cookie, now_ + kSessionLife));
  ASSERT_TRUE(sessions_->Open("other", now_ + kSessionLife).ok());
  EXPECT_EQ(catalog_->ListSessions()->size(), 1);
}

TEST_F(SessionsTest, OldestOfATokensSessionsMakesWay) {
  const BrowserCredential others = *sessions_->Open("other", now_);
  const BrowserCredential oldest = *sessions_->Open("token", now_);
  for (int i = 1; i <= 100; ++i)
    ASSERT_TRUE(sessions_->Open("token", now_ + absl::Seconds(i)).ok());
  EXPECT_FALSE(sessions_->Find(oldest.cookie, now_));
  EXPECT_TRUE(sessions_->Find(others.cookie, now_));
  EXPECT_EQ(catalog_->ListSessions()->size(), 101);
}

TEST_F(SessionsTest, TicketLastsAnHourAndCannotBeStretched) {
  const BrowserCredential browser = {"cookie", "key"};
  const std::string ticket = browser.MakeTicket(now_);
  EXPECT_TRUE(browser.AcceptsTicket(ticket, now_ + absl::Minutes(59)));
  EXPECT_FALSE(browser.AcceptsTicket(ticket, now_ + absl::Hours(1)));
  EXPECT_FALSE(browser.AcceptsTicket("9" + ticket, now_));
}

}  // namespace
}  // namespace muster::scheduler
