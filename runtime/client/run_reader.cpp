#include "runtime/client/run_reader.hpp"

#include <arrow/record_batch.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "runtime/client/failover.hpp"
#include "runtime/client/row_stream.hpp"

namespace hh {

struct RunReader::Progress {
  nlohmann::json request;
  const Deliver& deliver;
  ScanStats stats;
};

RunReader::RunReader(const ScanPlan& plan, ScanOptions options, http::Patience patience)
    : plan_(plan), options_(std::move(options)), patience_(patience) {}

ScanStats RunReader::read(const PartRun& run, std::optional<std::uint64_t> limit,
                          const Deliver& deliver) {
  Progress progress{
      {{"table_id", plan_.table_id}, {"version", plan_.version}, {"parts", run.parts}}, deliver};
  if (!options_.where.empty()) progress.request["where"] = options_.where;
  if (options_.columns) progress.request["columns"] = *options_.columns;
  if (limit) progress.request["limit"] = *limit;
  // A node is asked again only if rows have come since it failed, so this ends. Such a second try
  // also mends a stream that the node cut because our consumer paused.
  for (int retry = 0;;) {
    Failures failures;
    const std::uint64_t rows_before = progress.stats.rows;
    std::vector<std::string> urls = run.urls;
    {
      const std::lock_guard lock(mutex_);
      std::ranges::stable_partition(urls, [&](auto& url) { return !silent_urls_.contains(url); });
    }
    for (const std::string& url : urls) {
      if (read_from(url, progress, failures) || progress.stats.rows == limit) return progress.stats;
    }
    if (progress.stats.rows > rows_before) continue;
    if (!failures.any_busy() || retry == busy_retries) {
      throw failures.summary().within("cannot read " + plan_.table);
    }
    pause_for_busy_nodes(retry++, cancel_.fd());
  }
}

// Whether the run is complete.
bool RunReader::read_from(const std::string& url, Progress& progress, Failures& failures) {
  const std::string& node = plan_.nodes.at(url);
  const std::uint64_t rows_before = progress.stats.rows;
  std::optional<http::Call> call;
  std::optional<RowStream> stream;
  while (true) {
    RowStream::Event event;
    try {
      if (!stream) {
        call.emplace(http::Endpoint::parse_url(url),
                     http::Outgoing{"POST", "/v1/scan", plan_.credentials, progress.request.dump()},
                     patience_, cancel_.fd());
        stream.emplace(*call, plan_.schema);
      }
      event = stream->next();
    } catch (const Error& error) {
      failures.add_silence(node, error);
      const std::lock_guard lock(mutex_);
      if (progress.stats.rows == rows_before) silent_urls_.insert(url);
      return false;
    }

    if (auto* rows = std::get_if<RowStream::Rows>(&event)) {
      progress.request["resume"] = rows->resume;
      progress.stats.rows += static_cast<std::uint64_t>(rows->batch->num_rows());
      progress.stats.nodes.insert(node);
      progress.deliver(std::move(rows->batch));
    } else if (auto* end = std::get_if<ScanStats>(&event)) {
      // No other node can mend this: nothing says which of the rows are wrong.
      if (const auto received = progress.stats.rows - rows_before; end->rows != received) {
        fail(Code::corrupt, "{} says that it sent {} rows of {}, but {} arrived; scan again", node,
             end->rows, plan_.table, received);
      }
      end->rows = 0;
      progress.stats.add(*end);
      return true;
    } else {
      failures.add_refusal(std::get<Error>(event));
      return false;
    }
  }
}

}  // namespace hh
