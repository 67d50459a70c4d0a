#include "runtime/net/wire/link.hpp"

#include <doctest/doctest.h>

namespace hh {
namespace {

using std::chrono::seconds;

// Both ends of a connection, and a service that answers when the test says so.
struct Pair final : Service {
  explicit Pair(const std::string& token = "right")
      : caller("node1", Message<wire::Hello>::build([&](auto out) { out.setCredential(token); }),
               now) {}

  Bearer authenticate(wire::Hello::Reader hello, bool /*anonymous*/) override {
    if (hello.getCredential() != "right") fail(Code::unauthenticated, "wrong token");
    return {};
  }
  Future<Packet> serve(Caller /*caller*/, std::uint64_t /*method*/, Packet /*packet*/) override {
    return served.emplace_back().future();
  }
  void closed(Caller /*caller*/) override {}

  void carry(FrameWriter& from, Link& to) const {
    while (!from.empty()) {
      std::vector<char> frame;
      from.write_frame(frame);
      to.receive({frame.data(), frame.size()}, now);
    }
  }
  void exchange() {
    while (!caller.output().empty() || !callee.output().empty()) {
      carry(caller.output(), callee);
      carry(callee.output(), caller);
    }
  }
  void pass(seconds time) {
    for (const Instant end = now + time; now < end; exchange()) {
      now += seconds(1);
      caller.tick(now);
      callee.tick(now);
    }
  }
  Future<Packet> call(const Bytes& body = Bytes::copy_of("ask"), seconds deadline = seconds(300)) {
    const Promise<Packet> reply;
    caller.call({1, wire::Lane::CONTROL, deadline}, {body, {}}, reply, now);
    return reply.future();
  }

  Instant now;
  CallerLink caller;
  CalleeLink callee{
      *this, ConnectionId{1},
      [this](std::uint64_t id, const Future<Packet>& reply) { callee.answer(id, reply); }, now};
  std::deque<Promise<Packet>> served;
};

}  // namespace

TEST_CASE("replies and failures reach their own requests, in any order") {
  Pair pair;
  const auto first = pair.call();
  const auto second = pair.call();
  pair.exchange();
  pair.served.at(1).set({Bytes::copy_of("two"), {}});
  pair.served.at(0).fail({Code::io, "disk full"});
  pair.exchange();
  CHECK(second.take().body.view() == "two");
  CHECK(first.error()->code() == Code::io);
  CHECK(std::string(first.error()->what()) == "disk full");
}

TEST_CASE("a wrong token gets the reason, and nothing is served") {
  Pair pair("wrong");
  pair.call().detach("the test's work");
  CHECK_THROWS_WITH(pair.exchange(), "wrong token");
  FrameWriter insisting;
  insisting.push({FrameKind::request, 1, 1, {Bytes::copy_of("ask"), {}}});
  CHECK_THROWS_WITH(pair.carry(insisting, pair.callee),
                    doctest::Contains("without authenticating"));
  CHECK(pair.served.empty());
}

TEST_CASE("a stranger can send little, and not for long") {
  Pair pair;
  FrameWriter stranger;
  stranger.push({FrameKind::request, 0, 0, {Bytes::copy_of(std::string(64 * kib, 'x')), {}}});
  CHECK_THROWS_WITH(pair.carry(stranger, pair.callee), doctest::Contains("over the limit"));
  CHECK_THROWS_WITH(pair.callee.tick(pair.now + seconds(6)),
                    doctest::Contains("did not authenticate"));
}

TEST_CASE("a caller waits for credit, and one that does not is cut off") {
  Pair pair;
  const Bytes half_window = Buffer(window_bytes / 2).freeze();
  for (int i = 0; i < 3; ++i) pair.call(half_window).detach("the test's work");
  pair.exchange();
  CHECK(pair.served.size() == 2);
  pair.served.front().set({});
  pair.exchange();
  CHECK(pair.served.size() == 3);

  FrameWriter greedy;
  greedy.push({FrameKind::request, 77, 1, {Bytes::copy_of("ask"), {}}});
  CHECK_THROWS_WITH(pair.carry(greedy, pair.callee), doctest::Contains("credit"));
}

TEST_CASE("heartbeats tell a slow peer from a frozen one") {
  Pair pair;
  const auto slow = pair.call();
  const auto late = pair.call(Bytes::copy_of("ask"), seconds(20));
  pair.pass(seconds(100));
  CHECK_FALSE(slow.ready());
  CHECK(std::string(late.error()->what()) == "node1 did not answer in time");

  CHECK_THROWS_WITH(pair.caller.tick(pair.now + seconds(12)), doctest::Contains("silent"));
  pair.caller.closed({Code::unavailable, "silent"});
  CHECK(std::string(slow.error()->what()) == "cannot reach node1: silent");
}

}  // namespace hh
