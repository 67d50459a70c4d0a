// A run's output, on its way to a file in the project's Logs. It is stored while the run goes on,
// so that anyone can follow it and it outlives the node.
#pragma once

#include "apps/node/api/api.hpp"
#include "runtime/engine/files/file_writer.hpp"

namespace hh {

// For one thread, which has a ThreadLoop.
class RunLog {
 public:
  RunLog(const Api& api, const ProjectJob& job, const JobRun& run, std::uint64_t most_bytes);

  void add(std::string_view text);
  // Stores what is due, in the background. False if there is nothing to do; else it has taken up to
  // `patience`.
  bool keep_storing(Duration patience);
  void finish(const std::string& fault);  // Throws if the log cannot be stored.

  // For a run whose node has gone.
  static void add_fault(const Api& api, const ProjectJob& job, const JobRun& run,
                        const std::string& fault);

 private:
  void start_storing();
  void note_stored();

  const Api& api_;
  const FileWriter writer_;
  FileEntry file_;
  std::uint64_t room_;
  std::string waiting_;
  std::string beyond_limit_;  // The end of what there was no room for.
  std::uint64_t left_out_ = 0;
  bool ends_line_ = true;
  bool has_file_ = false;
  std::optional<Bytes> piece_;  // It is sent until it is known to be stored.
  std::optional<Future<>> storing_;
  Instant next_store_;
};

}  // namespace hh
