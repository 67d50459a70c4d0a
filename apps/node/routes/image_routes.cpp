// Giving out a table's image and parts, and taking another cluster's.
#include "apps/node/api/spooled_body.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/engine/change/exports.hpp"
#include "runtime/engine/write/outgoing_part.hpp"
#include "runtime/meta/image/image_json.hpp"
#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

constexpr std::size_t most_arriving_parts = 32;
constexpr std::uint64_t max_part_entry_bytes = mib;

ImportRequest::Mode import_mode(const std::string& name) {
  if (name == "update") return ImportRequest::Mode::update;
  if (name == "overwrite") return ImportRequest::Mode::overwrite;
  if (name == "replica") return ImportRequest::Mode::replica;
  fail(Code::invalid, "mode is update, overwrite or replica, not {}", in_quotes(name));
}

Json get_image(Exchange& x) {
  const Snapshot& snapshot = *x.table.snapshot;
  std::vector<Part> parts =
      x.api.wait(exported_parts(x.api.node(), *x.api.actors().reader, x.table), Api::any_time);
  Image image =
      image_of(*x.table.history, snapshot, std::move(parts), x.api.cluster(), x.number("since"));
  if (!snapshot.commit.is_replica()) {
    // In this order, the table is known to have outlived that event.
    const std::uint64_t last = x.api.events(0, 0).last;
    if (x.api.wait(x.api.node().catalog.id_of(x.table_name())) == snapshot.commit.table)
      image.read_at = last;
  }
  const ClusterView view = x.api.view();
  Json nodes = Json::array();
  for (const Part& part : image.parts) {
    const auto ranked = ranked_nodes(*view.ring, image.layout, part);
    const auto best =
        std::ranges::find_if(ranked, [&](NodeId node) { return view.live.contains(node); });
    nodes.push_back(best == ranked.end() ? x.api.node().self.name : view.ring->member(*best).name);
  }
  Json urls = Json::object();
  for (const Member& member : view.ring->everyone()) urls[member.name] = member.url;
  return {{"image", image_json(image, PartDetail::all)},
          {"table_id", snapshot.commit.table.hex()},
          {"nodes", std::move(nodes)},
          {"urls", std::move(urls)}};
}

void send_part(Exchange& x) {
  const std::string id = x.fields().required_text("part");
  x.table = x.api.wait(knowing_parts(x.api.node(), x.table, {id}));
  const Slice slice = exported_slice(x.table, PartId::parse(id));
  const ReadRanges request{
      .table = x.table, .slice = slice, .whole = true, .memory = x.api.node().memory.claim()};
  const auto reply = x.api.wait(x.api.actors().reader->ask(request), Api::any_time);
  x.response.start_stream("application/octet-stream");
  x.response.write(reply.bytes);
  x.response.finish();
}

Json open_import(Exchange& x) {
  if (!x.fields().has("image")) fail(Code::invalid, "the field 'image' is required");
  const auto image =
      std::make_shared<Image>(image_from(x.fields().whole().at("image"), PartDetail::id));
  const OpenedImport opened = x.api.ask(
      OpenImport{x.caller(),
                 {x.table_name(), image, import_mode(x.fields().text("mode").value_or("update")),
                  x.write_terms()}});
  if (!opened.transaction) {
    const Commit current = opened.current.value_or(Commit{.name = x.table_name()});
    return {{"unchanged", {{"table", current.name.full()}, {"version", raw(current.version)}}}};
  }
  Json missing = Json::array();
  for (const PartId id : opened.missing) missing.push_back(id.hex());
  return {{"transaction", opened.transaction.hex()}, {"missing", std::move(missing)}};
}

Json accept_part(Exchange& x) {
  const auto transaction = TransactionId::parse(x.segment("transaction"));
  const AttemptRef attempt =
      x.api.ask(FindImportAttempt{x.caller(), transaction, AttemptId::parse(x.segment("attempt"))});

  const Bytes body = map_spooled_body(x.state);
  const Bytes head = body.slice(0, max_part_entry_bytes);
  const std::size_t line_end = head.view().find('\n');
  if (line_end == std::string_view::npos)
    fail(Code::invalid, "the body does not start with the part's entry, as one line");
  Part part = part_from(RequestFields(std::string(head.view().substr(0, line_end))).whole(),
                        *attempt->layout);
  const Bytes file = body.slice(line_end + 1);
  const auto read = [&](ByteRange range) {
    if (range.end() > file.size()) fail(Code::invalid, "the part is shorter than it says");
    return file.slice(range.offset, range.size);
  };
  if (file.size() != part.bytes)
    fail(Code::invalid, "part {} has {} bytes, not {}", part.id.hex(), file.size(), part.bytes);
  part = x.api.wait(store_imported_part(x.api.node(), attempt, part, read), Api::any_time);
  x.api.ask(AddImportedPart{x.caller(), transaction, attempt->id, std::move(part)});
  return Json::object();
}

Json accept_ids(Exchange& x) {
  x.api.ask(AddImportedIds{x.caller(), TransactionId::parse(x.segment("transaction")),
                           receipts_from(x.fields().whole())});
  return Json::object();
}

}  // namespace

void admit_part(Api& api, http::Request& request, RequestState& state) {
  api.ask(KeepOpen{TransactionId::parse(*state.route->segment(request, "transaction")),
                   {wire::Role::USER, this_process, state.bearer}});
  state.claim = take_place(api.arriving_parts, most_arriving_parts, "arriving parts");
  spool_body(api, request, state, "a part");
}

Handlers image_handlers() {
  return {
      {"getImage", as_json<get_image>},     {"readPart", send_part},
      {"openImport", as_json<open_import>}, {"sendPart", as_json<accept_part>},
      {"sendIds", as_json<accept_ids>},
  };
}

}  // namespace hh
