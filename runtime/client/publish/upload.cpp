#include "runtime/client/publish/upload.hpp"

#include "runtime/meta/catalog/records.hpp"

namespace hh {
namespace {

constexpr std::size_t max_unanswered_bytes = 64 * mib;
constexpr int attempts_per_slice = 3;

}  // namespace

Upload::Upload(const Env& env, Peers& peers, Member coordinator, TransactionId transaction,
               Input& input, const PublishOptions& options)
    : env_(env),
      peers_(peers),
      coordinator_(std::move(coordinator)),
      transaction_(transaction),
      input_(input),
      options_(options),
      progress_{.bytes_total = input.total_bytes()} {}

Future<std::optional<std::vector<AttemptId>>> Upload::run() {
  for (std::uint32_t slice = 0;; ++slice) {
    const Ending ending = co_await send_slice(slice);
    if (ending == Ending::wrong_guess) co_return std::nullopt;
    if (ending == Ending::input_ended) co_return finished_;
  }
}

Future<Upload::Ending> Upload::send_slice(std::uint32_t slice) {
  const InputPosition start = input_.position();
  const PublishProgress before = progress_;
  for (int attempt = 1;; ++attempt) {
    try {
      co_return co_await attempt_slice(slice);
    } catch (const Error& error) {
      if (error.code() != Code::unavailable || attempt == attempts_per_slice) throw;
    }
    sent_.clear();
    sent_bytes_ = 0;
    progress_ = before;
    co_await run_on(env_.reading, [&] { input_.seek(start); });
  }
}

Future<Upload::Ending> Upload::attempt_slice(std::uint32_t slice) {
  const auto begun = co_await peers_.call<wire::BeginAttempt>(coordinator_, [&](auto out) {
    encode(transaction_, out.initTransaction());
    out.setSlice(slice);
  });
  const auto attempt = decode_id<AttemptId>(begun.get().getAttempt());
  const std::vector<Member> segregators = decode_all(begun.get().getSegregators());
  const std::size_t chunks_at_once = begun.get().getChunksAtOnce();
  const std::uint64_t rows_before = progress_.rows;

  Ending ending = Ending::slice_full;
  std::size_t turn = env_.random.next() % segregators.size();
  std::uint32_t pieces = 0;
  for (std::uint64_t bytes = 0; bytes == 0 || bytes < options_.slice_size; ++turn) {
    const auto chunk = co_await run_on(env_.reading, [&] { return input_.next(); });
    if (!chunk) {
      ending = Ending::input_ended;
      break;
    }
    const auto fill = [&](wire::Chunk::Builder out) {
      encode(attempt, out.initAttempt());
      out.setFormat(as_data(chunk->format.bytes().view()));
      out.setPiece(++pieces);
    };
    const Member& segregator = segregators[turn % segregators.size()];
    sent_.push_back({chunk->start, chunk->input_bytes, chunk->text.size(),
                     peers_.call<wire::Chunk>(segregator, fill, {chunk->text})});
    sent_bytes_ += chunk->text.size();
    bytes += chunk->text.size();
    while (!sent_.empty() &&
           (sent_.size() >= chunks_at_once || sent_bytes_ >= max_unanswered_bytes)) {
      if (const bool good = co_await settle_oldest_chunk(); !good) co_return Ending::wrong_guess;
    }
  }
  while (!sent_.empty()) {
    if (const bool good = co_await settle_oldest_chunk(); !good) co_return Ending::wrong_guess;
  }
  if (ending == Ending::input_ended) {
    const bool confirmed = co_await run_on(env_.reading, [&] { return input_.confirm(); });
    if (!confirmed) co_return Ending::wrong_guess;
  }

  co_await peers_.call<wire::FinishAttempt>(coordinator_, [&](auto out) {
    encode(transaction_, out.initTransaction());
    encode(attempt, out.initAttempt());
    out.setRecords(progress_.rows - rows_before);
  });
  finished_.push_back(attempt);
  co_return ending;
}

// In the input's order, so that the error shown is the first in the file.
Future<bool> Upload::settle_oldest_chunk() {
  const SentChunk chunk = std::move(sent_.front());
  sent_.pop_front();
  sent_bytes_ -= chunk.text_bytes;
  const auto answer = co_await chunk.answer;
  const Message<schema::ChunkReport> report(Bytes::copy_of(view_of(answer.get().getReport())));
  const bool accepted =
      co_await run_on(env_.reading, [&] { return input_.accept(chunk.start, report); });
  if (!accepted) co_return false;
  progress_.rows += answer.get().getRecords();
  progress_.bytes_done += chunk.input_bytes;
  if (options_.on_progress) options_.on_progress(progress_);
  co_return true;
}

}  // namespace hh
