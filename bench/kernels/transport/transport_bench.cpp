// Requests through two brokers over loopback, beside a raw socket that carries the same bytes.
#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <deque>
#include <thread>

#include "actors/transport/broker.hpp"
#include "runtime/base/env.hpp"

namespace hh {
namespace {

constexpr std::chrono::seconds patience{60};

struct Acknowledger final : Service {
  Bearer authenticate(wire::Hello::Reader /*hello*/, bool /*anonymous*/) override { return {}; }
  Future<Packet> serve(Caller /*caller*/, std::uint64_t /*method*/, Packet /*packet*/) override {
    const Promise<Packet> reply;
    reply.set(Call<wire::Chunk>::reply());
    return reply.future();
  }
  void closed(Caller /*caller*/) override {}
};

Message<wire::Hello> any_hello(const Member& /*peer*/) {
  return Message<wire::Hello>::build([](auto) {});
}

// The arguments of both are a request's bytes, and how many may be unanswered.
void through_brokers(benchmark::State& state) {
  keep_freed_memory();
  const auto clock = system_clock();
  Acknowledger service;
  ActorSystem server_system;
  ActorSystem client_system;
  Transport server(server_system, *clock, any_hello);
  Transport client(client_system, *clock, any_hello);
  http::Fd listener = http::listen_on({"127.0.0.1", 0});
  const Member peer{.address = fmt::format("127.0.0.1:{}", http::local_port(listener))};
  server.serve(std::move(listener), NodeId{1, 1}, service);

  const Bytes payload = Bytes::copy_of(std::string(state.range(0), 'x'));
  std::deque<Future<Answer<wire::Chunk>>> unanswered;
  for ([[maybe_unused]] const auto iteration : state) {
    unanswered.push_back(client.call<wire::Chunk>(peer, [](auto) {}, {payload}));
    if (std::ssize(unanswered) < state.range(1)) continue;
    unanswered.front().wait(patience);
    unanswered.pop_front();
  }
  for (const auto& answer : unanswered) answer.wait(patience);
  state.SetBytesProcessed(state.iterations() * state.range(0));
  clock->stop();
}

void through_raw_socket(benchmark::State& state) {
  const http::Fd listener = http::listen_on({"127.0.0.1", 0});
  const http::Fd client = http::dial({"127.0.0.1", http::local_port(listener)}, patience);
  ::fcntl(client.get(), F_SETFL, 0);
  http::wait_for(listener.get(), POLLIN, patience);
  const http::Fd server(::accept(listener.get(), nullptr, nullptr));
  const std::string payload(state.range(0), 'x');
  const std::jthread acknowledger([&] {
    std::string request = payload;
    while (::recv(server.get(), request.data(), request.size(), MSG_WAITALL) > 0) {
      ::send(server.get(), "!", 1, MSG_NOSIGNAL);
    }
  });

  std::int64_t unanswered = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    ::send(client.get(), payload.data(), payload.size(), MSG_NOSIGNAL);
    if (++unanswered < state.range(1)) continue;
    char answer = 0;
    unanswered -= ::recv(client.get(), &answer, 1, 0);
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
  ::shutdown(client.get(), SHUT_WR);
}

void latency_and_throughput(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"bytes", "window"})->Args({64, 1})->Args({2 * mib, 4});
  benchmark->UseRealTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK(through_brokers)->Apply(latency_and_throughput);
BENCHMARK(through_raw_socket)->Apply(latency_and_throughput);

}  // namespace
}  // namespace hh
