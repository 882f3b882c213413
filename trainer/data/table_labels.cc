#include "trainer/data/table_labels.h"

#include <algorithm>
#include <map>
#include <utility>

#include "trainer/data/image_index.h"
#include "trainer/data/label_table.h"
#include "trainer/error.h"
#include "trainer/files.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMaxTableMebibytes = 1024;

// Answers, which may be dummies, and not labels.
bool HoldsPredictions(const std::string& table) {
  return std::ranges::any_of(WordsIn(fs::path(table).filename().native()),
                             [](const std::string& word) {
                               return word.ends_with("submission") ||
                                      word.starts_with("prediction");
                             });
}

std::string FolderOf(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

// The name nearest to the file counts: train_data/test/1.jpg is a test image.
Split SplitOfPath(fs::path path) {
  for (; !path.empty(); path = path.parent_path()) {
    // As in train_test_split.csv, two such words say nothing.
    std::vector<Split> splits;
    for (const std::string& word : WordsIn(path.filename().native()))
      splits.push_back(SplitNamedIn(word));
    std::erase(splits, nullptr);
    if (splits.size() == 1) return splits.front();
  }
  return nullptr;
}

LabelTable ReadLabelTable(const fs::path& path, const ImageIndex& images,
                          const std::string& label_column) {
  std::error_code error;
  if (fs::file_size(path, error) <= kMaxTableMebibytes << 20)
    return ParseLabelTable(ReadWholeFile(path, "it"), images, label_column);
  return {.doubt =
              error
                  ? "cannot be read: " + error.message()
                  : Concat("is larger than the limit of ", kMaxTableMebibytes,
                           " MiB; keep only the columns of images and labels")};
}

class Labelling {
 public:
  Labelling(fs::path root, const ImageIndex& images)
      : root_(std::move(root)), images_(images) {}

  void Add(const std::string& name, const LabelTable& table) {
    const Split of_table = SplitOfPath(name);
    std::vector<std::string> missing;
    bool has_labels = false;
    for (const LabelTable::Row& row : table.rows) {
      if (row.label.empty()) continue;
      const Split said = row.split != nullptr ? row.split : of_table;
      const std::vector<const std::string*> found =
          images_.Find(row.image, FolderOf(name),
                       said != nullptr ? said : &ImageFolder::train);
      if (found.empty()) {
        missing.push_back(row.image);
        continue;
      }
      if (found.size() > 1)
        throw InputError(Concat("line ", row.line, ": ", row.image,
                                " could be ", *found[0], " or ", *found[1],
                                "; write the path in the table"));
      Record(found.front(), row, said);
      has_labels = true;
    }
    if (!has_labels) return;
    result_.tables.push_back(name);
    result_.notes.push_back(
        Concat("Labels come from ",
               table.label_column.empty()
                   ? ""
                   : "the column " + table.label_column + " of ",
               name, "."));
    if (!missing.empty())
      result_.notes.push_back(
          Concat(name, " names ", Count(std::ssize(missing), "image"),
                 " that cannot be found: ", ListSome(missing, 3), "."));
  }

  std::optional<ImageFolder> Finish() && {
    if (labels_.empty()) return std::nullopt;
    std::map<std::string, int> numbers;
    for (auto& [image, entry] : labels_) {
      if (entry.split == nullptr)
        entry.split = SplitOfPath(fs::path(*image).parent_path());
      if (entry.split == nullptr) entry.split = &ImageFolder::train;
      if (entry.split == &ImageFolder::train) numbers[entry.label] = 0;
    }
    for (auto& [label, number] : numbers) {
      number = static_cast<int>(result_.classes.size());
      result_.classes.push_back(label);
    }
    for (const auto& [image, entry] : labels_) {
      const auto number = numbers.find(entry.label);
      if (number != numbers.end()) {
        (result_.*entry.split).push_back({*image, number->second});
      } else if (!numbers.empty() && !IsOneOf(entry.label, {"-1", "?"})) {
        throw InputError(
            Concat((root_ / *image).native(), " has the label ", entry.label,
                   ", which no training image has; mend or remove its row"));
      }
    }
    return std::move(result_);
  }

 private:
  struct Entry {
    std::string label;
    Split split = nullptr;
  };

  void Record(const std::string* image, const LabelTable::Row& row,
              Split split) {
    if (ValidUtf8(row.label) != row.label)
      throw InputError(
          Concat("line ", row.line, ": the label ", row.label,
                 " is not UTF-8; save the table in that encoding"));
    // One letter may be a class in each case.
    if (const std::string& first =
            spellings_.try_emplace(AsciiLower(row.label), row.label)
                .first->second;
        first != row.label && first.size() > 1)
      throw InputError(Concat("line ", row.line, ": the label ", row.label,
                              " is also written ", first,
                              "; write it in one way"));
    Entry& entry = labels_.try_emplace(image, row.label, split).first->second;
    if (entry.label != row.label)
      throw InputError(Concat(
          "line ", row.line, ": ", *image, " is labelled as both ", entry.label,
          " and ", row.label, "; the trainer learns one class for each image"));
    // What is trained on is never scored.
    if (entry.split == nullptr || split == &ImageFolder::train)
      entry.split = split;
  }

  const fs::path root_;
  const ImageIndex& images_;
  std::map<const std::string*, Entry> labels_;  // So in the order of the paths.
  std::map<std::string, std::string> spellings_;
  ImageFolder result_;
};

// Competitions give all their test images one dummy label.
void DropPlaceholders(ImageFolder& folder) {
  std::vector<LabelledFile>& test = folder.test;
  if (test.size() < 2 ||
      std::ranges::count(test, test.front().label, &LabelledFile::label) <
          std::ssize(test))
    return;
  folder.notes.push_back(Concat("Every test image has the label ",
                                folder.classes[test.front().label],
                                ", which is taken for a placeholder."));
  test.clear();
}

// Why a classifier can learn nothing from these, or else empty.
std::string DoubtAbout(const ImageFolder& labelled) {
  const std::string tables = ListSome(labelled.tables, 3);
  if (labelled.classes.size() < 2)
    return Concat("the training images of ", tables,
                  " have fewer than two labels; name the column with the "
                  "classes in --label-column");
  if (labelled.classes.size() > 10 &&
      labelled.classes.size() * 10 > labelled.train.size() * 9)
    return Concat("nearly every image has a label of its own in ", tables,
                  "; name the column with the classes in --label-column");
  return "";
}

}  // namespace

TableLabels LabelByTables(const fs::path& folder, const FolderListing& found,
                          const std::string& label_column) {
  if (found.tables.empty() || found.images.empty()) return {};
  const ImageIndex images(found.images);
  Labelling labelling(folder, images);
  std::string doubt;
  bool is_guess = true;
  for (const std::string& name : found.tables) {
    if (HoldsPredictions(name)) continue;
    const fs::path path = folder / name;
    LabelTable table;
    try {
      table = ReadLabelTable(path, images, label_column);
      labelling.Add(name, table);
    } catch (const InputError& error) {
      throw InputError(Concat(path.native(), ", ", error.what()));
    }
    is_guess &= table.rows.empty() || table.is_guess;
    if (!table.doubt.empty() &&
        (doubt.empty() || SplitOfPath(name) == &ImageFolder::train))
      doubt = Concat(path.native(), " ", table.doubt);
  }
  std::optional<ImageFolder> labelled = std::move(labelling).Finish();
  if (!labelled) return {.doubt = doubt};
  if (std::string unfit = DoubtAbout(*labelled); !unfit.empty())
    return {.doubt = doubt.empty() ? std::move(unfit) : doubt};
  DropPlaceholders(*labelled);
  return {.labelled = std::move(labelled), .is_guess = is_guess};
}

}  // namespace muster::trainer
