#include "trainer/data/image_folder.h"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "trainer/data/class_folders.h"
#include "trainer/data/folder_listing.h"
#include "trainer/data/table_labels.h"
#include "trainer/error.h"
#include "trainer/text.h"

namespace muster::trainer {
namespace {

namespace fs = std::filesystem;

// The confusion matrix grows with the square.
constexpr size_t kMaxClasses = 5000;
constexpr Split kSplits[] = {&ImageFolder::train, &ImageFolder::validation,
                             &ImageFolder::test};

std::vector<std::string> NotesOf(const FolderListing& found) {
  std::vector<std::string> notes;
  notes.reserve(found.unsupported.size() + 2);
  for (const auto& [extension, count] : found.unsupported)
    notes.push_back(Concat("Passed over ", Count(count, extension + " file"),
                           "; convert them to JPEG or PNG."));
  if (!found.unreadable.empty())
    notes.push_back("Passed over folders that cannot be read: " +
                    ListSome(found.unreadable, 3) + ".");
  if (!found.archives.empty())
    notes.push_back("Passed over " + ListSome(found.archives, 3) +
                    "; unpack any archive whose images are to count too.");
  return notes;
}

void NoteImagesWithoutClass(const FolderListing& found, ImageFolder& folder) {
  if (folder.train.size() + folder.validation.size() + folder.test.size() >=
      found.images.size())
    return;
  std::set<std::string_view> left(found.images.begin(), found.images.end());
  for (const Split split : kSplits) {
    for (const LabelledFile& file : folder.*split) left.erase(file.path);
  }
  folder.notes.push_back(
      Concat("Passed over ", Count(std::ssize(left), "image"),
             folder.tables.empty() ? " outside the classes' folders"
                                   : " without a label",
             ", such as ", *left.begin(), "."));
}

// Whether the tables only say again what the folders do, in whatever words.
bool Repeats(const ImageFolder& by_table, const ImageFolder& by_folders) {
  std::unordered_map<std::string_view, std::pair<Split, int>> places;
  for (const Split split : kSplits) {
    for (const LabelledFile& file : by_folders.*split)
      places[file.path] = {split, file.label};
  }
  std::set<std::pair<int, int>> pairs;
  std::set<int> folders;
  for (const Split split : kSplits) {
    for (const LabelledFile& file : by_table.*split) {
      const auto place = places.find(file.path);
      if (place == places.end() ||
          (split != &ImageFolder::train && split != place->second.first))
        return false;
      pairs.emplace(file.label, place->second.second);
      folders.insert(place->second.second);
    }
  }
  return pairs.size() == by_table.classes.size() &&
         pairs.size() == folders.size();
}

// As images_part_1 and images_part_2 are.
bool AreMereParts(const std::vector<std::string>& folders) {
  const auto words_of = [](const std::string& name) {
    std::vector<std::string> words = WordsIn(name);
    std::erase_if(words,
                  [](const std::string& word) { return word.size() == 1; });
    return words;
  };
  const std::vector<std::string> words = words_of(folders.front());
  return std::ranges::count(folders, words, words_of) == std::ssize(folders) &&
         std::ranges::any_of(words, [](const std::string& word) {
           return IsOneOf(word, {"images", "imgs", "photos", "part", "batch",
                                 "shard", "fold"});
         });
}

ImageFolder Label(const fs::path& folder, const FolderListing& found,
                  const std::string& label_column) {
  TableLabels tables = LabelByTables(folder, found, label_column);
  if (!label_column.empty() && !tables.labelled)
    throw InputError(
        tables.doubt.empty()
            ? Concat(
                  "--label-column needs a CSV file that names the images, and ",
                  folder.native(), " has none")
            : tables.doubt);
  std::optional<ImageFolder> by_folders;
  try {
    if (label_column.empty()) by_folders = LabelByFolders(folder, found);
  } catch (const InputError& error) {
    if (found.tables.empty()) throw;
    if (!tables.labelled && tables.doubt.empty())
      throw InputError(Concat(error.what(), ". No row of ",
                              ListSome(found.tables, 3),
                              " has both one of these images and a label"));
  }
  if (tables.labelled && !by_folders) return *std::move(tables.labelled);
  if (tables.labelled && !Repeats(*tables.labelled, *by_folders)) {
    if (!tables.is_guess || AreMereParts(by_folders->classes)) {
      tables.labelled->notes.push_back(Concat("So the folders ",
                                              ListSome(by_folders->classes, 3),
                                              " are not taken for classes."));
      return *std::move(tables.labelled);
    }
    tables.doubt = Concat(tables.labelled->tables.front(),
                          " has no column called label; to use it, name its "
                          "column in --label-column");
  }
  if (!by_folders ||
      (!tables.doubt.empty() && AreMereParts(by_folders->classes)))
    throw InputError(tables.doubt);
  if (!tables.doubt.empty())
    by_folders->notes.push_back(
        Concat("The folders give the classes, since ", tables.doubt, "."));
  return *std::move(by_folders);
}

}  // namespace

Split SplitNamedIn(std::string_view name) {
  for (const std::string& word : WordsIn(name)) {
    if (IsOneOf(word, {"train", "training"})) return &ImageFolder::train;
    if (IsOneOf(word, {"val", "valid", "validation", "eval", "dev"}))
      return &ImageFolder::validation;
    if (IsOneOf(word, {"test", "testing"})) return &ImageFolder::test;
  }
  return nullptr;
}

ImageFolder ScanImageFolder(const fs::path& folder,
                            const std::string& label_column) {
  if (std::error_code error; !fs::is_directory(folder, error))
    throw InputError(Concat(folder.native(),
                            fs::exists(folder, error)
                                ? " is not a folder, nor a zip or tar file"
                                : " does not exist",
                            "; name the folder that holds the images, and any "
                            "table of their labels"));
  const FolderListing found = FolderListing::Of(folder);
  const std::vector<std::string> notes = NotesOf(found);
  ImageFolder result;
  try {
    result = Label(folder, found, label_column);
  } catch (const InputError& error) {
    std::string message = Concat(error.what(), notes.empty() ? "" : ".");
    for (const std::string& note : notes) message += " " + note;
    throw InputError(message);
  }
  if (result.classes.size() > kMaxClasses)
    throw InputError(Concat(folder.native(), " has ", result.classes.size(),
                            " classes, and the limit is ", kMaxClasses,
                            "; merge or leave out some"));
  result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
  NoteImagesWithoutClass(found, result);
  return result;
}

}  // namespace muster::trainer
