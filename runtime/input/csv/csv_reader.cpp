// Cuts CSV files into chunks that end at record ends. The nodes parse them.
#include "runtime/input/csv/plan.hpp"
#include "runtime/input/csv/sieve.hpp"
#include "runtime/input/reader.hpp"

namespace hh::csv {
namespace {

class CsvReader final : public Reader {
 public:
  CsvReader(const InputFiles& files, const InputOptions& options)
      : options_(options), plan_(files, options) {}

  void match(const Target& target) override { plan_.match(target); }
  const Schema& schema() const override { return plan_.schema(); }
  Batch sample() override { return plan_.sample(); }
  std::vector<std::string> notes() const override { return plan_.notes(); }
  Notation notation() const override { return plan_.notation(); }
  bool awaits_revision() const override { return plan_.awaits_revision(); }
  bool confirm() override { return plan_.confirm(); }
  void revise() override { plan_.revise(); }

  std::uint64_t total_bytes() const override {
    std::uint64_t total = 0;
    for (const File& file : plan_.files()) total += file.data_bytes();
    return total;
  }

  std::optional<Chunk> read(InputPosition& at, const Reject& reject) override {
    if (plan_.awaits_revision() || !find_row(at)) return std::nullopt;
    const InputPosition start = at;
    File& file = plan_.files()[at.file];
    const Format format = plan_.format_of(file);
    Bytes text;
    if (reject) {
      text = sift(file, at, format, options_.chunk_size, [&](auto row, const Problem& problem) {
        reject(at, row, plan_.explain(at, problem));
      });
    } else {
      text = file.read_records(at.offset, at.line, options_.chunk_size);
      advance(at, text);
    }
    return Chunk{start, at.offset - start.offset, encode(format), std::move(text)};
  }

  bool accept(InputPosition start, schema::ChunkReport::Reader report) override {
    return plan_.accept(start, decode(report, schema().columns.size()));
  }

 private:
  // Steps over headers and the ends of files.
  bool find_row(InputPosition& at) const {
    for (; at.file < plan_.files().size(); at = {at.file + 1}) {
      const File& file = plan_.files()[at.file];
      if (at.offset <= file.head.data_offset) {
        at = {at.file, file.head.data_offset, file.head.lines_before_data};
      }
      if (at.offset < file.source.size()) return true;
    }
    return false;
  }

  const InputOptions& options_;
  Plan plan_;
};

}  // namespace
}  // namespace hh::csv

std::unique_ptr<hh::Reader> hh::make_csv_reader(const InputFiles& files,
                                                const InputOptions& options) {
  return std::make_unique<csv::CsvReader>(files, options);
}
