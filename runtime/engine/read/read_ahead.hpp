#pragma once

#include <deque>

#include "runtime/base/inbox.hpp"
#include "runtime/engine/read/part_reader.hpp"

namespace hh {

enum class Pace : std::uint8_t {
  ahead,       // While the node has memory to spare, a few reads run ahead to keep the cores busy.
  one_by_one,  // For work whose own claim of memory covers one answer.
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
    if (pace_ == Pace::ahead) request.memory = node_.memory.claim(use);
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

}  // namespace hh
