// Spark, Hive and others keep a column's value only in the name of a folder: day=2024-01-31.
#pragma once

#include "runtime/input/reader.hpp"

namespace hh {

struct FolderValue {
  std::string column;
  std::optional<std::string> text;  // Nothing for NULL.
};

std::vector<FolderValue> folder_values(const std::string& path);  // Outermost first.

using MakeReader = std::unique_ptr<Reader> (*)(const InputFiles&, const InputOptions&);

// What `make` gives, with one more column for each that the files' folders name.
std::unique_ptr<Reader> with_folder_columns(MakeReader make, const InputFiles& files,
                                            const InputOptions& options);

}  // namespace hh
