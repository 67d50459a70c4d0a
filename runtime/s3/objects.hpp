// Objects in S3-compatible storage, through Arrow's file system.
//
// A URL is s3://BUCKET/KEY, with the key as it is and not percent-encoded. The endpoint and the
// keys come from AWS's usual environment variables and files. All calls block and are thread-safe.
// They throw `invalid` for a wrong URL, and `io` for what the server refuses or does not answer.
#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/base/bytes.hpp"

namespace hh::s3 {

bool is_url(std::string_view path);  // Also s3a://, as Spark writes it.

struct Entry {
  std::string url;
  std::string name;  // Relative to the folder that was listed.
  bool is_folder = false;
};

enum class Depth : std::uint8_t { one_level, all_files };

// A folder is the keys that start with its name and a slash. One that is missing is empty.
void list(const std::string& folder, Depth depth, const std::function<void(Entry)>& take);

// Null if there is no such object.
std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& url);
std::optional<Bytes> read(const std::string& url);

void write(const std::string& url, std::string_view bytes);  // Whole or not at all.
void remove(const std::string& url);

}  // namespace hh::s3
