#pragma once

#include <deque>

#include "hippos/options.hpp"
#include "runtime/base/env.hpp"
#include "runtime/input/input.hpp"
#include "runtime/net/wire/peers.hpp"

namespace hh {

// Sends an input through one open transaction, slice by slice. Belongs to a publisher actor.
class Upload {
 public:
  Upload(const Env& env, Peers& peers, Member coordinator, TransactionId transaction, Input& input,
         const PublishOptions& options);

  // Each slice's attempt, all durable; or nullopt if the input's guesses have to be revised.
  Future<std::optional<std::vector<AttemptId>>> run();

 private:
  enum class Ending : std::uint8_t { slice_full, input_ended, wrong_guess };
  struct SentChunk {
    InputPosition start;
    std::uint64_t input_bytes;
    std::size_t text_bytes;
    Future<Answer<wire::Chunk>> answer;
  };

  Future<Ending> send_slice(std::uint32_t slice);
  Future<Ending> attempt_slice(std::uint32_t slice);
  Future<bool> settle_oldest_chunk();

  const Env& env_;
  Peers& peers_;
  const Member coordinator_;
  const TransactionId transaction_;
  Input& input_;
  const PublishOptions& options_;

  std::vector<AttemptId> finished_;
  PublishProgress progress_;
  std::deque<SentChunk> sent_;
  std::size_t sent_bytes_ = 0;
};

}  // namespace hh
