#include "common/base/secrets.h"

#include <map>
#include <string>

#include "common/base/env_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace muster {
namespace {

using Variables = std::map<std::string, std::string>;

TEST(EnvFile, IsReadAsTheDotenvLibrariesReadIt) {
  Variables variables;
  ASSERT_TRUE(
      ParseEnvFile("\xef\xbb\xbf# note\r\n\r\nexport A = one two # note\r\n"
                   "B='${A}\n#'\nC=\"${A}\\t${D:-x}\"\nE=\nF=a#b=c\nA=later",
                   variables)
          .ok());
  EXPECT_EQ(variables, (Variables{{"A", "later"},
                                  {"B", "${A}\n#"},
                                  {"C", "one two\tx"},
                                  {"E", ""},
                                  {"F", "a#b=c"}}));
}

TEST(EnvFile, AnErrorNamesTheLineAndNeverItsText) {
  for (const char* line :
       {"hidden", "B='hidden", "B='hidden' x", "B=${hidden}", "B-C=hidden"}) {
    Variables variables;
    const absl::Status status =
        ParseEnvFile(std::string("A=1\n") + line, variables);
    EXPECT_THAT(status.message(), testing::StartsWith("line 2")) << line;
    EXPECT_THAT(status.message(), testing::Not(testing::HasSubstr("hidden")));
  }
}

TEST(EnvFile, LinesThatDoubleEachOtherAreRefused) {
  std::string text = "A=x\n";
  for (int line = 0; line < 60; ++line) text += "A=${A}${A}\n";
  Variables variables;
  EXPECT_THAT(ParseEnvFile(text, variables).message(),
              testing::HasSubstr("longer than"));
}

TEST(SecretFinder, MasksOverlapsLinesOfKeysAndPasswordsInAddresses) {
  SecretFinder finder;
  for (const char* value :
       {"abcdefgh", "efghijkl", "short", "first-line\nsecond-line",
        "db://me:pass-word@host/x"})
    finder.Add(value);
  std::string text = "abcdefghijkl short\n  second-line pass-word.";
  finder.Mask(text);
  EXPECT_EQ(text, "************ short\n  *********** *********.");
  EXPECT_EQ(finder.UnfinishedBytes("key: abcde"), 5);
  EXPECT_EQ(finder.UnfinishedBytes("key: abcdx"), 0);
}

TEST(LooksLikeCredential, GoesByWholeWordsAndSparesPathsAndNumbers) {
  EXPECT_TRUE(LooksLikeCredential("WANDB_API_KEY", "made-up"));
  EXPECT_TRUE(LooksLikeCredential("DATABASE", "db://me:word@host"));
  EXPECT_FALSE(LooksLikeCredential("TOKENIZER", "bert-base"));
  EXPECT_FALSE(LooksLikeCredential("MONKEY", "gibbon"));
  EXPECT_FALSE(LooksLikeCredential("KEY_FILE", "/etc/some.key"));
  EXPECT_FALSE(LooksLikeCredential("MAX_TOKEN", "1000000"));
}

}  // namespace
}  // namespace muster
