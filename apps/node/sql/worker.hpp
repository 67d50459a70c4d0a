// A process that runs one SQL statement at a time in DuckDB: the module hippos.sql.served, which
// describes the requests. It serves one project for all its life, and reads tables over HTTP with
// the token of whoever asks. DuckDB's own limits are not firm, so the node watches it from outside.
#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "apps/node/api/api.hpp"
#include "apps/node/api/python_process.hpp"

namespace hh {

class SqlWorker {
 public:
  using Check = PythonProcess::Check;

  // `owner` names whose data it may see and keep.
  SqlWorker(const Api& api, std::string owner);

  const std::string& owner() const { return owner_; }
  bool has_ended();

  // The reply may be the statement's error. If this throws, the worker is of no more use.
  Json ask(const Json& request, const Check& check);
  http::Fd take_result() const;  // Of the last request. The file no longer has a name.
  std::uint64_t disk_bytes() const;
  Duration take_cpu_time();  // Since the last call.
  // That the last request's first table chose, even if it never ended. It may be empty.
  const std::string& chosen_project() const { return chosen_project_; }

 private:
  const SqlSettings& settings_;
  const std::string owner_;
  const TemporaryFolder folder_;
  PythonProcess python_;
  Duration cpu_taken_{0};
  std::string chosen_project_;
  bool has_answered_ = false;
};

// Calls `use` for each file in or below `folder`, which others may be changing.
void for_each_file(
    const std::filesystem::path& folder,
    const std::function<void(const std::filesystem::path&, const struct stat&)>& use);

}  // namespace hh
