#include "test/fuzz/targets.hpp"

#include <arrow/record_batch.h>

#include <algorithm>
#include <ranges>

#include "runtime/base/checksum.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/input/records/record_reader.hpp"
#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/history.hpp"
#include "runtime/net/wire/credentials.hpp"
#include "runtime/net/wire/link.hpp"
#include "runtime/query/predicate.hpp"
#include "test/runtime/input/loading.hpp"

namespace hh::fuzz {
namespace {

using Samples = std::vector<std::string>;

void must(bool holds, std::string_view rule) {
  if (holds) return;
  fmt::print(stderr, "broken rule: {}\n", rule);
  std::abort();
}

// Bad input gets an error that names its cause, never `internal`.
template <class Work>
bool without_refusal(Work work) {
  try {
    work();
    return true;
  } catch (...) {
    const Error error = current_error();
    must(error.code() != Code::internal && error.code() != Code::busy, error.what());
    return false;
  }
}

// A fuzzer would never guess a checksum, so nothing behind one would be reached.
std::string with_right_checksums(std::string stream) {
  constexpr std::size_t header = 12;
  for (std::size_t at = 0; at + header <= stream.size();) {
    const std::size_t length = number_at<std::uint32_t>(stream, at + 4);
    const std::string_view view = stream;
    std::string crc;
    append_number(crc, crc32c(view.substr(at + header, length), crc32c(view.substr(at + 3, 1))));
    stream.replace(at + 8, crc.size(), crc);
    at += header + length;
  }
  return stream;
}

struct Echo final : Service {
  Bearer authenticate(wire::Hello::Reader hello, bool /*anonymous*/) override {
    if (text_of(hello.getCredential()) != "token" || hello.getRole() != wire::Role::USER) {
      fail(Code::unauthenticated, "wrong token");
    }
    return {};
  }
  Future<Packet> serve(Caller /*caller*/, std::uint64_t /*method*/, Packet packet) override {
    const Promise<Packet> reply;
    reply.set(std::move(packet));
    return reply.future();
  }
  void closed(Caller /*caller*/) override {}
};

std::string drain(FrameWriter& output) {
  std::vector<char> frames;
  while (!output.empty()) output.write_frame(frames);
  return {frames.begin(), frames.end()};
}

// What a node answers to `stream` when it comes in pieces of this size; nothing if it hangs up.
std::optional<std::string> answer_to(std::string_view stream, std::size_t piece) {
  Echo echo;
  CalleeLink link(echo, ConnectionId{1},
                  [&](auto id, const auto& reply) { link.answer(id, reply); }, {});
  const bool open = without_refusal([&] {
    for (std::size_t at = 0; at < stream.size(); at += piece)
      link.receive(stream.substr(at, piece), {});
  });
  return open ? std::optional(drain(link.output())) : std::nullopt;
}

bool frames(std::string_view input) {
  const std::string stream = with_right_checksums(std::string(input));
  const auto answer = answer_to(stream, stream.size());
  must(answer == answer_to(stream, 5), "frames mean the same however they are cut");
  CallerLink caller("node", user_greeting("token", {}), {});
  caller.call({1}, {}, {}, {});
  without_refusal([&] {
    try {
      caller.receive(stream, {});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a peer may refuse with any code.
    }
  });
  return answer.has_value();
}

Samples frame_samples() {
  FrameWriter writer;
  writer.push({FrameKind::request,
               0,
               capnp::typeId<wire::Hello>(),
               {user_greeting("token", {}).bytes(), {}}});
  writer.push_heartbeat();
  writer.push({FrameKind::request, 1, 7, {Bytes::copy_of("body"), {Bytes::copy_of("attachment")}}});
  const std::string requests = drain(writer);
  return {requests, *answer_to(requests, 1)};
}

const Layout& test_layout() {
  static const Layout layout = [] {
    Layout made{testing::schema_of({{"i", "int64"},
                                    {"s", "string"},
                                    {"f", "float64"},
                                    {"d", "date"},
                                    {"m", "decimal(9,2)"},
                                    {"t", "timestamp"},
                                    {"b", "bool"},
                                    {"n", "int32"}})};
    made.keys.push_back(
        {ColumnId{1}, ShardingTable(hash_encoding(made.schema.columns[0].type), 4)});
    made.last_column_id = ColumnId{8};
    return made;
  }();
  return layout;
}

// The first byte says which record the rest is. It gets a sound envelope.
bool manifests(std::string_view input) {
  if (input.empty()) return false;
  const Bytes body = Bytes::copy_of(input.substr(1));
  return without_refusal([&] {
    if (input[0] == 'c') return void(unseal_commit(seal(capnp::typeId<schema::Commit>(), body)));
    if (input[0] == 'r') return void(unseal_ring(seal(capnp::typeId<schema::Ring>(), body)));
    if (input[0] != 'm') return void(unseal_manifest(body));
    const Manifest manifest = unseal_manifest(seal(capnp::typeId<schema::Manifest>(), body));
    static const Predicate where =
        Predicate::parse("i = 3 or s > 'a' or f < 1 or m = 1.5", test_layout().schema);
    for (const Part& part : manifest.added) where.may_match(test_layout(), part);
    const Bytes again = seal(manifest);
    must(again.view() == seal(unseal_manifest(again)).view(), "a manifest reads back as written");
  });
}

Samples manifest_samples() {
  const Part part{.id = {1, 2},
                  .box = {{Bucket{3}}},
                  .rows = 5,
                  .bytes = 900,
                  .blocks = 1,
                  .tail_offset = 700,
                  .stats = PartStats({{ColumnId{1}, 0, 0, std::int64_t{1}, std::int64_t{9}},
                                      {ColumnId{2}, 1, 0, std::string("a"), std::string("z")}})};
  const Bytes manifest = seal(Manifest{
      {1, 1}, {2, 2}, std::make_shared<Layout>(test_layout()), {part}, {{3, 3}}, false, "id"});
  const auto body = [](const Bytes& envelope) { return std::string(envelope.view().substr(24)); };
  return {"m" + body(manifest), "e" + std::string(manifest.view()),
          "c" + body(seal(Commit{.version = Version{1}, .name = {"default", "t"}})),
          "r" + body(seal(Ring{}.with({{1, 1}, "node1"})))};
}

constexpr std::string_view test_rows =
    "i,s,f,d,m,t,b,n\n"
    "3,abc,1.5,2024-02-29,1.50,2024-01-01 10:00:00,true,-1\n"
    "-9223372036854775808,\"\",NaN,0001-01-01,-9999999.99,1969-12-31 23:59:59.999999,false,7\n"
    ",,,,,,,\n"
    "7,\"é,\"\"\n%\",-0.0,9999-12-31,0,2024-01-01 00:00:00,true,2147483647\n";

std::vector<std::uint32_t> rows_matching(const Predicate& where) {
  static const Batch rows = testing::load(test_rows, {}, test_layout().schema).batches.at(0);
  std::vector<int> columns;
  for (const ColumnId id : where.columns()) columns.push_back(raw(id) - 1);
  return where.matching_rows(*unwrap(rows->SelectColumns(columns)));
}

bool predicates(std::string_view input) {
  const Layout& layout = test_layout();
  Predicate where;
  if (!without_refusal([&] { where = Predicate::parse(input, layout.schema); })) return false;
  const auto rows = rows_matching(where);
  must(rows.empty() || where.may_match({}, 4), "pruning keeps rows that match");
  const auto buckets = where.buckets(layout.keys[0]);
  must(rows.empty() || !buckets || !buckets->empty(), "some bucket holds rows that match");
  Predicate opposite;
  if (without_refusal(
          [&] { opposite = Predicate::parse(fmt::format("not ({}\n)", input), layout.schema); })) {
    must(std::ranges::find_first_of(rows, rows_matching(opposite)) == rows.end(),
         "no row matches both ways");
  }
  return true;
}

Samples predicate_samples() {
  return {"i in (3, 7) and not s like 'a_c%' escape '\\'", "f between -0.0 and 1e3 or f = 'NaN'",
          "d >= date '2024-02-29' or t < timestamp '2024-01-01 10:00:00.5' or \"m\" <> 1.50",
          "(n <= i) and b is not null and b = true and s not in ('', 'é', null)"};
}

// Any format: it is recognised by its content.
bool files(std::string_view input) {
  const auto rows_in_chunks_of = [&](std::size_t bytes) {
    std::optional<std::string> rows;
    without_refusal([&] {
      const testing::Loaded loaded = testing::load(input, {.chunk_size = bytes});
      rows = loaded.columns + "\n" + loaded.text();
    });
    return rows;
  };
  const auto rows = rows_in_chunks_of(mib);
  must(rows == rows_in_chunks_of(16), "a file means the same however it is cut");
  return rows.has_value();
}

Samples csv_samples() {
  return {std::string(test_rows), "\xEF\xBB\xBFsep=;\r\na;b\r\n1,5;31.12.2024\r\n",
          "a\tb\n007\t1e5\n\n",
          std::string("\xFF\xFEx\0,\0y\0\n\0"
                      "1\0,\0"
                      "2\0",
                      16)};
}

Samples json_samples() {
  return {R"({"a": 1, "b": {"c": [1.5, null, NaN], "d": "\u00e9"}})"
          "\n"
          R"({"e": "2024-01-31"})",
          R"([{"a": [[]], "b": true}, {"a": null, "b": 12345678901234567890123}])",
          "{\n \"a\": {}\n}\n{\n \"a\": 1\n}\n"};
}

// Each line is a record. The first byte says in which format.
bool records(std::string_view input) {
  if (input.empty()) return false;
  Layout layout = test_layout();
  layout.primary_key = {ColumnId{1}};
  RecordOptions options{.columns = {"i", "s", "f", "d", "m", "t", "b", "n"}};
  options.format = input[0] == 'c'   ? RecordFormat::CSV
                   : input[0] == 'd' ? RecordFormat::DEBEZIUM
                                     : RecordFormat::JSON;
  std::vector<StreamRecord> all;
  for (const auto line : std::views::split(input.substr(1), '\n'))
    all.push_back({.offset = std::ssize(all), .value = std::string_view(line.begin(), line.end())});
  const auto outcome_in_groups_of = [&](std::size_t size) {
    RecordReader reader({"t", layout, {}, options});
    ParsedRecords parsed;
    for (std::size_t at = 0; at < all.size(); at += size)
      reader.read(std::span(all).subspan(at, std::min(size, all.size() - at)), parsed);
    std::pair<testing::Strings, std::vector<std::int64_t>> outcome;
    for (const auto& piece : parsed.pieces)
      std::ranges::move(testing::rows_of(piece.rows), std::back_inserter(outcome.first));
    for (const RejectedRecord& rejected : parsed.rejected)
      outcome.second.push_back(rejected.offset);
    std::ranges::sort(outcome.second);  // They go to a table, so their order means nothing.
    return outcome;
  };
  const auto outcome = outcome_in_groups_of(all.size());
  must(outcome == outcome_in_groups_of(1), "a record means the same whatever its neighbours are");
  return outcome.second.empty();
}

Samples record_samples() {
  return {"c3,abc,1.5,2024-02-29,1.50,2024-01-01 10:00:00,true,-1\n7,\"é,\"\"\",,,,,,\n8,,,,,,,",
          R"(j{"i": 1, "s": "\u00e9", "m": 1.5})"
          "\n"
          R"({"i": 2, "d": "2024-01-31", "t": "2024-01-01T10:00:00", "b": true, "f": null})",
          R"(d{"op": "c", "before": null, "after": {"i": 1, "d": 19000}, "source": {}})"
          "\n"
          R"({"op": "u", "before": {"i": 1}, "after": {"i": 2, "n": 5}, "source": {}})"
          "\n"
          R"({"op": "d", "before": {"i": 2}, "after": null, "source": {}})"};
}

}  // namespace

const std::vector<Target>& targets() {
  static const std::vector<Target> all{{"frames", frames, frame_samples},
                                       {"manifests", manifests, manifest_samples},
                                       {"predicates", predicates, predicate_samples},
                                       {"csv", files, csv_samples},
                                       {"json", files, json_samples},
                                       {"records", records, record_samples}};
  return all;
}

}  // namespace hh::fuzz
