// Reads one table of images and their labels, as people and tools save them.
#ifndef MUSTER_TRAINER_DATA_LABEL_TABLE_H_
#define MUSTER_TRAINER_DATA_LABEL_TABLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/data/image_folder.h"
#include "trainer/data/image_index.h"

namespace muster::trainer {

struct LabelTable {
  struct Row {
    int64_t line = 0;
    std::string image;
    std::string label;      // Empty if it has none.
    Split split = nullptr;  // If a column says.
  };

  std::string label_column;
  bool is_guess = false;  // No column is called `label` or the like.
  // None if the table is not one of these images' labels.
  std::vector<Row> rows;
  // Why there are none although it names them, to follow the table's name.
  std::string doubt;
};

// The images' column is the one that names most of them. Without a
// `label_column`, that goes by its name. Throws InputError, which begins with
// the line, for a row that does not fit.
LabelTable ParseLabelTable(std::string_view text, const ImageIndex& images,
                           const std::string& label_column);

}  // namespace muster::trainer

#endif  // MUSTER_TRAINER_DATA_LABEL_TABLE_H_
