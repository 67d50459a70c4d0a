#include "runtime/engine/write/row_sending.hpp"

#include "runtime/engine/read/row_codec.hpp"

namespace hh {

RowSender::RowSender(Peers& peers, const Attempt& attempt, const Member* uncut_writer)
    : peers_(peers), attempt_(attempt), uncut_writer_(uncut_writer) {
  if (uncut_writer != nullptr) uncut_.schema = attempt.layout->schema;
}

std::span<const std::uint16_t> RowSender::writer_of_bucket() const {
  static constexpr std::array<std::uint16_t, 1> one_writer{};
  if (uncut_writer_ != nullptr) return one_writer;
  return attempt_.writer_of_bucket;
}

std::vector<Future<Answer<wire::Rows>>> RowSender::send(const Segregated& rows) const {
  std::vector<Future<Answer<wire::Rows>>> sent;
  for (const WriterRows& some : rows.writers) {
    const auto fill = [&](wire::Rows::Builder out) {
      encode(attempt_.id, out.initAttempt());
      out.setUncut(uncut_writer_ != nullptr);
      auto runs = out.initRuns(some.runs.size());
      for (unsigned i = 0; i < runs.size(); ++i) {
        runs[i].setCell(some.runs[i].cell);
        runs[i].setRows(some.runs[i].rows);
      }
    };
    const Member& writer =
        uncut_writer_ != nullptr ? *uncut_writer_ : attempt_.writers.at(some.writer);
    sent.push_back(peers_.call<wire::Rows>(writer, fill, encode_rows(*some.rows)));
  }
  return sent;
}

}  // namespace hh
