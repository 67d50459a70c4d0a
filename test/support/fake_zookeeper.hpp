// ZooKeeper in memory, for faults that a real one will not produce on demand.
#pragma once

#include "test/support/zookeeper_records.hpp"

namespace hh {

class FakeZooKeeper final : public Coordination {
 public:
  enum class Fault : std::uint8_t { none, lose_request, lose_reply };

  Future<> sync() override {
    if (before_sync) co_await std::exchange(before_sync, nullptr)();
  }
  Future<std::int64_t> wall_ms() override { co_return 0; }

  Future<std::optional<Record>> get(const std::string& path) override {
    const auto found = records.find(path);
    if (found == records.end()) co_return std::nullopt;
    co_return found->second;
  }

  Future<std::vector<std::string>> children(const std::string& path) override {
    co_return children_in(records, path);
  }

  Future<Applied> apply(std::vector<Write> writes) override {
    const bool commits = is_commit(writes);
    if (commits && before_commit) co_await std::exchange(before_commit, nullptr)();
    const Fault fault = commits ? std::exchange(next_commit, Fault::none) : Fault::none;
    if (fault == Fault::lose_request) lost_request = writes;
    const Applied applied = fault == Fault::lose_request ? Applied::yes : apply_now(writes);
    if (fault != Fault::none) fail(Code::unavailable, "connection loss");
    co_return applied;
  }

  Applied apply_now(const std::vector<Write>& writes) { return apply_to(records, writes); }

  std::int64_t session() override { return 0; }

  Records records;
  Fault next_commit = Fault::none;
  std::function<Future<>()> before_commit;  // Runs once, as a commit is on its way.
  std::function<Future<>()> before_sync;    // Likewise.
  std::vector<Write> lost_request;
};

}  // namespace hh
