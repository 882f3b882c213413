#include "common/jobs/default_name.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "gtest/gtest.h"

namespace muster {
namespace {

TEST(DefaultName, LooksPastInterpretersAndLaunchers) {
  for (const auto& [line, name] :
       std::vector<std::pair<std::string, std::string>>{
           {"python train.py --config a.sh", "train.py"},
           {"/opt/env/bin/python3.12 -u src/train.py", "train.py"},
           {"python -m birds.train --data prepare.py", "birds.train"},
           {"python -X dev -m pytest tests", "pytest"},
           {"python -m torch.distributed.run --nproc-per-node gpu train.py",
            "train.py"},
           {"torchrun --standalone --nnodes 1 -m birds.train", "birds.train"},
           {"accelerate launch --config_file a.yaml --mixed_precision bf16 "
            "t.py",
            "t.py"},
           {"uv run train --lr 1", "train"},
           {"uv run --frozen --extra gpu python -m birds", "birds"},
           {"pixi run -e cuda fit", "fit"},
           {"conda run -n ml fit", "fit"},
           {"env A=b timeout 2h ./bin/solver -c x", "solver"},
           {"bash run.sh", "run.sh"},
           {"Rscript fit.R", "fit.R"},
           {"nvidia-smi -L", "nvidia-smi"},
           {"python -c pass", "python"},
           {"bash", "bash"}}) {
    EXPECT_EQ(DefaultName(std::vector<std::string>(absl::StrSplit(line, ' '))),
              name)
        << line;
  }
}

TEST(DefaultName, ReadsALineOfShell) {
  for (const auto& [line, name] :
       std::vector<std::pair<std::string, std::string>>{
           {"cd src && python train.py --lr $LR 2>&1 | tee log", "train.py"},
           {"source env.sh; pip install x; A=1 python -m birds > out", "birds"},
           {"python 'train.py' && cp model /shared", "train.py"},
           {"torchrun --nnodes $N \\\n --node-rank $R train.py", "train.py"},
           {"TOKEN=\"hf_a b\" KEY='c'd PASS=e\\ f fit", "fit"},
           {"echo hello", "sh"}}) {
    EXPECT_EQ(DefaultName(std::vector<std::string>{"sh", "-c", line}), name)
        << line;
  }
}

}  // namespace
}  // namespace muster
