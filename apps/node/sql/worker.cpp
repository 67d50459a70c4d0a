#include "apps/node/sql/worker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "apps/node/sql/sql_error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/meta/access/tokens.hpp"

namespace hh {
namespace {

constexpr Duration watch_interval{20};

std::string worker_settings(const Api& api, const std::string& owner, const std::string& folder) {
  const std::string copies = api.node().folder.sql_copies() + "/" + token_digest(owner);
  api.node().env.disk.make_folders(copies);
  return as_text({{"url", api.node().self.url},
                  {"ca_file", absolute_path(api.settings().tls.ca)},
                  {"folder", folder},
                  {"copies", copies},
                  {"cache_bytes", api.settings().sql.cache},
                  {"memory_bytes", api.settings().sql.memory},
                  {"threads", api.node().env.cores}});
}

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
      folder_(api.node(), "sql"),
      python_("hippos.sql.served", {worker_settings(api, owner_, folder_.path())}, folder_.path()) {
}

bool SqlWorker::has_ended() {
  return python_.process().listen({}) || python_.process().has_ended();
}

Duration SqlWorker::take_cpu_time() {
  const Duration now = std::max(python_.process().cpu_time(), cpu_taken_);
  return now - std::exchange(cpu_taken_, now);
}

Json SqlWorker::ask(const Json& request, const Check& check) {
  chosen_project_.clear();
  python_.send(as_text(request), check);
  ChildProcess& process = python_.process();
  while (!process.has_ended()) {
    if (auto reply = process.listen(watch_interval)) {
      has_answered_ = true;
      chosen_project_ = reply->value("chosen_project", chosen_project_);
      if (!reply->contains("started") && !reply->contains("chosen_project"))
        return std::move(*reply);
    }
    check();
    if (process.resident_bytes() > settings_.memory) {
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
  const std::string path = folder_.path() + "/result";
  http::Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!file || ::unlink(path.c_str()) != 0) fail_errno("cannot open a query's result");
  return file;
}

std::uint64_t SqlWorker::disk_bytes() const {
  constexpr std::uint64_t block_bytes = 512;
  std::uint64_t bytes = 0;
  for_each_file(folder_.path(), [&](const auto&, const struct stat& file) {
    bytes += file.st_blocks * block_bytes;
  });
  return bytes;
}

}  // namespace hh
