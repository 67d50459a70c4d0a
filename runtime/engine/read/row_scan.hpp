// The one way in which a node reads rows: for clients, and for its own deletes, compactions and
// reshards.
#pragma once

#include <deque>

#include "runtime/base/inbox.hpp"
#include "runtime/engine/read/part_reader.hpp"

namespace hh {

enum class Pace : std::uint8_t {
  ahead,       // While the node has memory to spare, a few reads run ahead to keep the cores busy.
  on_demand,   // None runs ahead, since most would be of blocks that can be skipped.
  one_by_one,  // For work whose own claim of memory covers one answer.
  sparse,      // The same, for a few rows from each of many blocks. An answer may cover several.
};

// The answers to a sequence of ReadBlock or ReadRanges requests, in order. An answer's memory is
// claimed for as long as its request is kept. Reads that have yet to start are dropped with it.
template <class Request>
class ReadAhead {
 public:
  using Answered = std::pair<Request, typename Request::Reply>;

  ReadAhead(const Node& node, Inbox<Request>& reader, Pace pace,
            std::function<std::optional<Request>()> next_request)
      : node_(node), reader_(reader), pace_(pace), next_request_(std::move(next_request)) {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() { cancellation_.cancel(); }

  // Nothing at the end.
  Future<std::optional<Answered>> next() {
    while (asked_.empty() || may_read_ahead()) {
      auto request = next_request_();
      if (!request) break;
      asked_.push_back(ask(std::move(*request), asked_.empty() ? Use::work : Use::read_ahead));
    }
    if (asked_.empty()) co_return std::nullopt;
    Asked first = std::move(asked_.front());
    asked_.pop_front();
    const auto error = co_await failure_of(first.answer);
    if (error && error->code() == Code::busy && first.use == Use::read_ahead)
      first = ask(std::move(first.request), Use::work);
    auto reply = co_await first.answer;
    co_return Answered(std::move(first.request), std::move(reply));
  }

 private:
  using Use = MemoryBudget::Use;
  struct Asked {
    Request request;
    Use use;
    Future<typename Request::Reply> answer;
  };

  bool may_read_ahead() const {
    return pace_ == Pace::ahead && asked_.size() <= node_.env.cores && node_.memory.has_spare();
  }

  Asked ask(Request request, Use use) const {
    if (pace_ < Pace::one_by_one) request.memory = node_.memory.claim(use);
    request.cancellation = cancellation_;
    return {request, use, reader_.ask(request)};
  }

  const Node& node_;
  Inbox<Request>& reader_;
  const Pace pace_;
  const std::function<std::optional<Request>()> next_request_;
  const Cancellation cancellation_;
  std::deque<Asked> asked_;
};

struct ScanRequest {
  TableVersion table;
  std::vector<Slice> parts;  // Of `table`.
  Selection selection;
  Pace pace = Pace::ahead;
  std::function<void()> check;  // If set, it runs after each block, and throws to end the scan.
  bool may_rebuild = true;
};

struct ReadTotals {
  std::uint64_t parts_read = 0;
  std::uint64_t blocks_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_between_nodes = 0;
};

// The matching rows of some parts, block by block and in the parts' order. One call at a time.
class RowScan {
 public:
  RowScan(const Node& node, Inbox<ReadBlock>& reader, ScanRequest request, ReadTotals& totals);

  // Null at the end. Let go of the last rows first, since this gives their memory back.
  Future<Batch> next();
  std::size_t part() const { return parts_begun_ - 1; }  // The index of the last rows' part.

 private:
  std::optional<ReadBlock> next_request();
  void go_to_block(std::uint32_t block);

  const ScanRequest request_;
  const std::shared_ptr<const Selection> selection_;
  ReadTotals& totals_;
  ReadAhead<ReadBlock> blocks_;
  ClaimRef memory_;  // Of the last rows.
  std::size_t next_part_ = 0;
  std::uint32_t next_block_ = 0;
  std::size_t parts_begun_ = 0;
  std::size_t last_part_read_ = 0;
};

// The very bytes that the manifest lists, from a copy or rebuilt. Throws `unavailable` if only the
// rows can be had, as when a later release compresses them differently. `part` must outlive it.
Future<Bytes> read_whole_part(Inbox<ReadRanges>& reader, TableVersion table, const Part& part,
                              ClaimRef memory);

Future<std::uint64_t> count_matches(const Node& node, Inbox<ReadBlock>& reader,
                                    ScanRequest request);

// About `wanted` rows, evenly spaced over all of the parts. Null if there is none.
Future<Batch> sample_evenly(const Node& node, Inbox<ReadBlock>& reader, ScanRequest request,
                            std::uint64_t wanted);

}  // namespace hh
