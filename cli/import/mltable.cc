#include "cli/import/mltable.h"

#include <glob.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cli/import/azure_automl.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/manifest.h"
#include "nlohmann/json.hpp"

namespace muster::cli {
namespace {

struct LabelledAddress {
  std::string address;
  std::string label;
};

// The folder that --input names, if it does.
std::optional<Path> GivenFolder(const std::string& name, Import& context) {
  const auto found = context.given.inputs.find(name);
  if (found == context.given.inputs.end()) return std::nullopt;
  context.taken_inputs.insert(name);
  return Absolute(found->second);
}

std::vector<Path> Matching(const Path& folder, const std::string& pattern) {
  const std::string escaped = absl::StrReplaceAll(
      folder.native(),
      {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}});
  glob_t found = {};
  glob((Path(escaped) / pattern).c_str(), 0, nullptr, &found);
  std::vector<Path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

absl::StatusOr<std::vector<Path>> FilesOfTable(const Path& folder) {
  if (!IsDirectory(folder)) return std::vector{folder};
  if (!Exists(folder / "MLTable")) return Matching(folder, "*.jsonl");
  ASSIGN_OR_RETURN(const std::string text,
                   ReadDocumentText(folder / "MLTable"));
  ASSIGN_OR_RETURN(const Field table, ParseDocument(folder / "MLTable", text));
  for (const Field& step : table["transformations"].items) {
    const std::string& name =
        step.items.empty() ? step.scalar : step.items[0].key;
    if (name != "read_json_lines" && name != "convert_column_types" &&
        name != "keep_columns" && name != "drop_columns")
      return step.Error("Muster cannot do ", Printable(name),
                        "; save the rows that it gives as JSON Lines, and name "
                        "that file instead");
  }
  std::vector<Path> files;
  for (const Field& entry : table["paths"].items) {
    const std::vector<Path> found =
        entry["file"].present() ? std::vector{folder / entry["file"].Text()}
        : entry["folder"].present()
            ? Matching(folder / entry["folder"].Text(), "*.jsonl")
            : Matching(folder, entry["pattern"].Text());
    if (found.empty() || !Exists(found.front()) || IsDirectory(found.front()))
      return entry.Error(
          "names no file here; fetch its JSON Lines, and give "
          "their path from this folder");
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

absl::StatusOr<LabelledAddress> ReadRow(std::string_view line,
                                        const std::string& label_column) {
  const nlohmann::json row =
      nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!row.is_object())
    return absl::InvalidArgumentError(
        R"(is no JSON object in UTF-8; write each image on one line, like {"image_url": "cats/1.jpg", "label": "cat"})");
  const auto address = row.find("image_url");
  if (address == row.end() || !address->is_string())
    return absl::InvalidArgumentError(
        "has no `image_url`; give the image's path there");
  const auto label = row.find(label_column);
  if (label != row.end() && label->is_structured())
    return absl::InvalidArgumentError(
        "has several labels, and Muster's trainer takes one for each image; "
        "keep one, or train with a script of your own");
  if (label == row.end() || label->is_null() || label->dump() == R"("")")
    return absl::InvalidArgumentError(
        absl::StrCat("has no `", Printable(label_column),
                     "`; give each image a label, or set target_column_name"));
  return LabelledAddress{
      address->get<std::string>(),
      label->is_string() ? label->get<std::string>() : label->dump()};
}

// The longest end of the address that is a file below one of the folders.
std::optional<LocalFile> FindImage(const std::string& address,
                                   const std::vector<Path>& folders) {
  const bool is_local = !absl::StrContains(address, "://");
  std::string_view end = address;
  for (int tries = 0; tries < 64; ++tries) {
    for (const Path& folder : folders) {
      for (const std::string& path : {std::string(end), PercentDecoded(end)}) {
        if ((!is_local && !ValidatePath(path).ok()) || !Exists(folder / path))
          continue;
        absl::StatusOr<LocalFile> file = Inspect(Absolute(folder / path), "");
        if (file.ok() && file->IsRegular()) return *std::move(file);
      }
    }
    if (!absl::StrContains(end, '/')) break;
    end.remove_prefix(end.find('/') + 1);
  }
  return std::nullopt;
}

}  // namespace

absl::Status AddLabelledImages(const Field& data,
                               const std::string& label_column,
                               const std::string& split, Import& context,
                               LabelledImages& images) {
  data.MarkRead();
  const std::string& named = data.is_text() ? data.Text() : data["path"].Text();
  const Path folder =
      GivenFolder(data.key, context).value_or(data.Locate(named));
  if (!Exists(folder)) {
    context.Lack(
        data,
        absl::StrCat(
            named, " is not here; name the folder of its MLTable with --input ",
            data.key, "=./DIR"));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<Path> tables, FilesOfTable(folder));
  std::vector<Path> places = {folder, folder.parent_path(), data.Locate(".")};
  if (const std::optional<Path> given = GivenFolder(kImagesInput, context))
    places = {*given};
  std::vector<std::string> missing;
  int64_t rows = 0;
  for (const Path& table : tables) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(table, kGiB));
    int64_t number = 0;
    for (const std::string_view line :
         absl::StrSplit(WithoutByteOrderMark(text), '\n')) {
      const std::string place = absl::StrCat(table.native(), ":", ++number);
      if (absl::StripAsciiWhitespace(line).empty()) continue;
      const absl::StatusOr<LabelledAddress> row = ReadRow(line, label_column);
      RETURN_IF_ERROR(At(place, row.status()));
      if (std::cmp_greater(++rows, kMaxManifestEntries))
        return data.Error("has more than the limit of ", kMaxManifestEntries,
                          " images; put them on the nodes, for `muster train "
                          "--data node:/PATH`");
      std::optional<LocalFile> image = FindImage(row->address, places);
      // By its bare name, one class's 1.jpg could stand in for another's.
      if (!image || images.addresses.try_emplace(image->source, row->address)
                            .first->second != row->address) {
        missing.push_back(row->address);
        continue;
      }
      std::string label =
          absl::StrReplaceAll(Printable(row->label), {{"/", "_"}});
      if (label.starts_with('.')) label.insert(0, "_");  // It would be hidden.
      image->path = absl::StrCat(split, "/", label, "/", rows, "-",
                                 Path(image->source).filename().native());
      images.selection.files.push_back(*std::move(image));
    }
  }
  if (rows == 0)
    return data.Error(
        folder.native(),
        " has no labelled image; list them in a .jsonl file there");
  if (!missing.empty())
    context.Lack(
        data, absl::StrCat("of its ", Count(rows, "image"), ", ",
                           missing.size(), " could not be found here, such as ",
                           missing.front().substr(0, 300),
                           "; name the folder that has them with --input ",
                           kImagesInput, "=./DIR"));
  return absl::OkStatus();
}

}  // namespace muster::cli
