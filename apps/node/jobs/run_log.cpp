#include "apps/node/jobs/run_log.hpp"

namespace hh {
namespace {

constexpr Duration log_interval{1000};
constexpr std::size_t log_tail_bytes = 32 * kib;
constexpr int most_log_tries = 10;

std::string fault_line(const std::string& fault) { return fmt::format("hh: {}\n", fault); }

std::size_t start_of_character(std::string_view text, std::size_t at) {
  while (at > 0 && at < text.size() && (text[at] & 0xc0) == 0x80) --at;
  return at;
}

}  // namespace

RunLog::RunLog(const Api& api, const ProjectJob& job, const JobRun& run, std::uint64_t most_bytes)
    : api_(api),
      writer_(api.file_writer(job.project)),
      file_{.path = job.log_path(run.number), .user = run.user},
      room_(most_bytes) {}

void RunLog::add(std::string_view text) {
  if (!text.empty()) ends_line_ = text.ends_with('\n');
  const std::size_t fitting = start_of_character(text, std::min<std::uint64_t>(text.size(), room_));
  waiting_ += text.substr(0, fitting);
  room_ = fitting < text.size() ? 0 : room_ - fitting;
  // The last lines usually say why it failed.
  beyond_limit_ += text.substr(fitting);
  if (beyond_limit_.size() <= log_tail_bytes) return;
  const std::size_t cut = start_of_character(beyond_limit_, beyond_limit_.size() - log_tail_bytes);
  beyond_limit_.erase(0, cut);
  left_out_ += cut;
}

void RunLog::start_storing() {
  if (!piece_) {
    piece_ = Bytes::copy_of(std::exchange(waiting_, {}));
    file_.tag = fmt::format("{:016x}", api_.node().env.random.next());
  }
  storing_ = writer_.append(file_, *piece_, !has_file_);
  next_store_ = api_.node().env.clock.now() + log_interval;
}

void RunLog::note_stored() {
  if (std::exchange(storing_, std::nullopt).value().error()) return;
  piece_.reset();
  has_file_ = true;
}

bool RunLog::keep_storing(Duration patience) {
  if (!storing_ && (piece_ || !waiting_.empty()) && api_.node().env.clock.now() >= next_store_)
    start_storing();
  if (!storing_) return false;
  if (ThreadLoop::run_until(*storing_, patience)) note_stored();
  return true;
}

void RunLog::finish(const std::string& fault) {
  api_.check_open();  // Or waiting would resume what was given up when the node began to stop.
  if (left_out_ > 0)
    waiting_ += "\n" + fault_line(format_size(left_out_) + " of output are left out here");
  waiting_ += beyond_limit_;
  if (!fault.empty()) waiting_ += (ends_line_ ? "" : "\n") + fault_line(fault);
  for (int failures = 0; storing_ || piece_ || !waiting_.empty() || !has_file_;) {
    if (!storing_) start_storing();
    const auto error = api_.wait(failure_of(storing_.value()));
    note_stored();
    if (!error) continue;
    if (++failures == most_log_tries || !http::worth_another_node(error->code()))
      throw Error(*error);
    api_.wait(api_.node().env.clock.sleep(log_interval));
  }
}

void RunLog::add_fault(const Api& api, const ProjectJob& job, const JobRun& run,
                       const std::string& fault) {
  const FileEntry file{.path = job.log_path(run.number),
                       .user = run.user,
                       .tag = fmt::format("{:016x}", run.started_ms)};
  // The log may end in the middle of a line.
  const Bytes line = Bytes::copy_of("\n" + fault_line(fault));
  api.wait(api.file_writer(job.project).append(file, line, false));
}

}  // namespace hh
