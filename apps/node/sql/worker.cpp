#include "apps/node/sql/worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "apps/node/sql/sql_error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/python_command.hpp"
#include "runtime/meta/access/tokens.hpp"

namespace hh {
namespace {

constexpr Duration watch_interval{20};

}  // namespace

void for_each_file(
    const std::filesystem::path& folder,
    const std::function<void(const std::filesystem::path&, const struct stat&)>& use) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    struct stat status{};
    if (::lstat(entry->path().c_str(), &status) != 0) continue;
    S_ISDIR(status.st_mode) ? for_each_file(entry->path(), use) : use(entry->path(), status);
  }
}

SqlWorker::SqlWorker(const Api& api, std::string owner)
    : settings_(api.settings().sql),
      owner_(std::move(owner)),
      folder_(fmt::format("{}/sql-{:016x}", api.node().folder.scratch(),
                          api.node().env.random.next())) {
  const std::string copies = api.node().folder.sql_copies() + "/" + token_digest(owner_);
  api.node().env.disk.make_folders(copies);
  api.node().env.disk.make_folders(folder_);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("cannot start a SQL worker");
  const http::Fd its_input(ends[0]);
  requests_ = http::Fd(ends[1]);
  fcntl(requests_.get(), F_SETFL, O_NONBLOCK);

  const std::string& ca = api.settings().tls.ca;
  std::vector<std::string> command = python_command("hippos.sql.served");
  command.push_back(as_text({{"url", api.node().self.url},
                             {"ca_file", ca.empty() ? "" : std::filesystem::absolute(ca).string()},
                             {"folder", folder_.string()},
                             {"copies", copies},
                             {"cache_bytes", settings_.cache},
                             {"memory_bytes", settings_.memory},
                             {"threads", api.node().env.cores}}));
  try {
    process_.emplace(ChildProcess::Command{command.front(), command, folder_, its_input.get()});
  } catch (const Error& error) {
    api.node().env.disk.remove(folder_);
    throw error.within("SQL needs Python; set HH_PYTHON for the node");
  }
}

SqlWorker::~SqlWorker() {
  process_.reset();
  std::error_code ignored;  // The next start empties the scratch folder.
  std::filesystem::remove_all(folder_, ignored);
}

bool SqlWorker::has_ended() { return process_->listen({}) || process_->has_ended(); }

void SqlWorker::send(std::string_view line, const Check& check) {
  while (!line.empty()) {
    if (const auto sent = ::write(requests_.get(), line.data(), line.size()); sent >= 0) {
      line.remove_prefix(sent);
    } else if (errno != EAGAIN && errno != EINTR) {
      return;  // It has ended, which listening finds out.
    } else if (!http::wait_for(requests_.get(), POLLOUT, watch_interval)) {
      check();
    }
  }
}

Json SqlWorker::ask(const Json& request, const Check& check) {
  send(as_text(request) + "\n", check);
  while (!process_->has_ended()) {
    if (auto reply = process_->listen(watch_interval)) {
      has_answered_ = true;
      if (!reply->contains("started")) return std::move(*reply);
    }
    check();
    if (process_->resident_bytes() > settings_.memory) {
      fail_sql("53200", "the query needs more memory than the node's limit of {} (sql-memory)",
               format_size(settings_.memory));
    }
  }
  if (has_answered_) fail(Code::internal, "the SQL worker ended while it ran the query");
  fail(Code::io,
       "the SQL worker did not start; set HH_PYTHON for the node to a Python that has the hippos "
       "package");
}

http::Fd SqlWorker::take_result() const {
  const std::filesystem::path path = folder_ / "result";
  http::Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!file || ::unlink(path.c_str()) != 0) fail_errno("cannot open a query's result");
  return file;
}

std::uint64_t SqlWorker::disk_bytes() const {
  constexpr std::uint64_t block_bytes = 512;
  std::uint64_t bytes = 0;
  for_each_file(folder_, [&](const auto&, const struct stat& file) {
    bytes += file.st_blocks * block_bytes;
  });
  return bytes;
}

}  // namespace hh
