// Writes over HTTP. Each route sends this node's actors what a publisher would send by the wire.
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>

#include "apps/node/routes/routes.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/arrow/arrow_rows.hpp"
#include "runtime/input/matching.hpp"
#include "runtime/meta/catalog/publish_messages.hpp"
#include "runtime/model/ring/layout_change.hpp"
#include "runtime/model/ring/layout_flags.hpp"

namespace hh {
namespace {

template <class Request, class Actor, class Fill>
Message<typename Request::Reply> call(const Exchange& x, Actor& actor, Fill&& fill,
                                      Bytes attachment = {}) {
  Call<Request> request{x.caller(), Message<Request>::build(fill), std::move(attachment)};
  const Duration deadline = Method::of<Request>().deadline;
  return Message<typename Request::Reply>(x.api.wait(actor.ask(std::move(request)), deadline).body);
}

template <class Request, class Fill>
Message<typename Request::Reply> coordinate(const Exchange& x, Fill&& fill) {
  return call<Request>(x, *x.api.actors().coordinator, fill);
}

Message<wire::Describe::Reply> describe(const Exchange& x, const TableName& name,
                                        const std::string& publish_id) {
  return coordinate<wire::Describe>(x, [&](wire::Describe::Builder out) {
    out.setTable(name.full());
    out.setPublishId(publish_id);
  });
}

TransactionId transaction_in(const Exchange& x) {
  return TransactionId::parse(x.segment("transaction"));
}
AttemptId attempt_in(const Exchange& x) { return AttemptId::parse(x.segment("attempt")); }

std::uint32_t small_count(std::uint64_t count, std::string_view field) {
  if (!std::in_range<std::int32_t>(count)) fail(Code::invalid, "'{}' is too large", field);
  return static_cast<std::uint32_t>(count);
}

LayoutChoice choose_by_sample(const Schema& schema, const RequestFields& fields,
                              const LayoutRequest& request, const Ring& ring) {
  const auto sample = request.shard_by.empty() ? std::nullopt : fields.text("sample");
  if (!sample && request.sharding == ShardingMethod::frequency) {
    fail(Code::invalid, "sharding by frequency needs keys and a sample");
  }
  Batch rows;
  if (sample)
    rows = read_arrow_rows(Bytes::copy_of(arrow::util::base64_decode(*sample)),
                           key_columns(schema, request));
  return choose_by_keys(schema, request, ring, rows);
}

LayoutChoice new_layout(const TableName& name, const RequestFields& fields,
                        const LayoutRequest& request, const Ring& ring) {
  const Schema schema = given_columns(fields);
  if (schema.columns.empty()) {
    fail(Code::not_found, "there is no table {}; give its columns to create it",
         in_quotes(name.full()));
  }
  return choose_by_sample(schema, fields, request, ring);
}

// With the columns and nested fields of `given` that it lacks.
Schema extended(Schema schema, const Schema& given) {
  for (const Column& column : given.columns) {
    if (const auto index = schema.find(column.name)) {
      Type& type = schema.columns[*index].type;
      type = with_new_fields(type, column.type);
    } else {
      schema.columns.push_back({.name = column.name, .type = column.type, .added_later = true});
    }
  }
  return schema;
}

LayoutChoice changed_layout(const Layout& before, std::string_view mode,
                            const RequestFields& fields, const LayoutRequest& request,
                            const Ring& ring) {
  Schema columns = mode == "redefine" ? given_columns(fields) : before.schema;
  if (fields.flag("add_columns")) columns = extended(columns, given_columns(fields));
  LayoutChoice choice;
  if (mode == "overwrite" || mode == "redefine") {
    choice = overwritten_layout(before, columns, request,
                                [&](const Schema& schema, const LayoutRequest& completed) {
                                  return choose_by_sample(schema, fields, completed, ring);
                                });
  } else {
    check_same_layout(before, request);
    choice.layout = with_columns(before, columns);
    choice.layout.validate();
  }
  const std::vector<std::string> changes = change_notes(before, choice.layout);
  choice.notes.insert(choice.notes.begin(), changes.begin(), changes.end());
  return choice;
}

// The commit checks too, but only after all rows have been sent.
void check_may_open(const TableName& name, const Commit& current, std::string_view mode,
                    std::optional<Version> if_version) {
  if (current.version != Version{} && mode == "create")
    fail(Code::conflict, "table {} already exists", in_quotes(name.full()));
  check_version(name, current, if_version);
}

Json describe_outcome(wire::Outcome::Reader outcome) {
  return {{"table", TableName{text_of(outcome.getProject()), text_of(outcome.getName())}.full()},
          {"version", outcome.getVersion()},
          {"rows", outcome.getRows()},
          {"parts", outcome.getParts()},
          {"bytes", outcome.getBytes()},
          {"replaced_rows", outcome.getReplacedRows()},
          {"created", outcome.getCreated()},
          {"repeated", outcome.getRepeated()},
          {"digest", text_of(outcome.getInputDigest())}};
}

Json open_transaction(Exchange& x) {
  const RequestFields& fields = x.fields();
  const TableName name = x.table_name();
  const std::string mode = fields.text("mode").value_or("append");
  const bool overwrites = mode == "overwrite" || mode == "redefine";
  if (mode != "append" && mode != "create" && !overwrites) {
    fail(Code::invalid, "mode is append, overwrite, redefine or create, not {}", in_quotes(mode));
  }
  const std::string id = fields.text("id").value_or("");
  const auto described = describe(x, name, id);
  const auto table = described.get();
  const auto if_version = x.write_terms().if_version;
  if (!table.hasEarlier()) {
    check_may_open(name, table.hasHead() ? decode(table.getHead()) : Commit{}, mode, if_version);
  } else if (!fields.flag("compare")) {
    return {{"earlier", describe_outcome(table.getEarlier())}};
  }

  const LayoutRequest request = layout_request(x);
  const Ring ring = decode(table.getRing());
  const Layout before = table.hasHead() ? decode(table.getLayout()) : Layout{};
  const LayoutChoice choice = table.hasHead() ? changed_layout(before, mode, fields, request, ring)
                                              : new_layout(name, fields, request, ring);
  const auto where = fields.text("replace_where");
  if (where == "") fail(Code::invalid, "replace_where needs a predicate");
  const auto sort_by = fields.texts("sort_by").value_or(std::vector<std::string>{});
  const auto begun = coordinate<wire::Begin>(x, [&](wire::Begin::Builder out) {
    out.setTable(name.full());
    out.setPublishId(id);
    if (if_version) out.setIfVersion(static_cast<std::int64_t>(raw(*if_version)));
    if (where) out.setReplaceWhere({where->c_str(), where->size()});
    auto order = out.initSortBy(sort_by.size());
    for (unsigned i = 0; i < order.size(); ++i) order.set(i, sort_by[i]);
    if (!table.hasHead()) return encode(choice.layout, out.initCreate());
    encode_opening(decode(table.getHead()), before, choice.layout, overwrites, out);
  });

  Json keys = Json::array();
  for (const Key& key : choice.layout.keys) keys.push_back(describe_sharding(choice.layout, key));
  return {{"transaction", decode_id<TransactionId>(begun.get().getTransaction()).hex()},
          {"url", x.api.node().self.url},
          {"table", name.full()},
          {"table_id", decode_id<TableId>(begun.get().getTable()).hex()},
          {"columns", describe_columns(choice.layout.schema)},
          {"keys", keys},
          {"primary_key", choice.layout.names_of(choice.layout.primary_key)},
          {"notes", choice.notes}};
}

Json begin_attempt(Exchange& x) {
  const auto begun = coordinate<wire::BeginAttempt>(x, [&](wire::BeginAttempt::Builder out) {
    encode(transaction_in(x), out.initTransaction());
    out.setSlice(small_count(x.fields().required_count("slice"), "slice"));
    out.setTask(true);
  });
  Json urls = Json::array();
  for (const auto member : begun.get().getSegregators()) urls.push_back(text_of(member.getUrl()));
  return {{"attempt", decode_id<AttemptId>(begun.get().getAttempt()).hex()}, {"urls", urls}};
}

Json accept_rows(Exchange& x) {
  const auto format = Message<schema::ChunkFormat>::build([](auto out) { out.setArrow(); });
  const auto fill = [&](wire::Chunk::Builder out) {
    encode(attempt_in(x), out.initAttempt());
    out.setFormat(as_data(format.bytes().view()));
    out.setPiece(small_count(x.number("piece").value_or(0), "piece"));
  };
  const auto taken =
      call<wire::Chunk>(x, *x.api.actors().segregator, fill, Bytes::copy_of(x.request.body));
  return {{"rows", taken.get().getRecords()}};
}

Json finish_attempt(Exchange& x) {
  coordinate<wire::FinishAttempt>(x, [&](wire::FinishAttempt::Builder out) {
    encode(transaction_in(x), out.initTransaction());
    encode(attempt_in(x), out.initAttempt());
    out.setRecords(x.fields().required_count("rows"));
  });
  return Json::object();
}

Json commit_transaction(Exchange& x) {
  const RequestFields& fields = x.fields();
  if (!fields.texts("attempts")) fail(Code::invalid, "the field 'attempts' is required");
  const auto ids_in = [&](const char* field) {
    std::vector<AttemptId> ids;
    for (const std::string& id : fields.texts(field).value_or(std::vector<std::string>{}))
      ids.push_back(AttemptId::parse(id));
    return ids;
  };
  const std::vector<AttemptId> attempts = ids_in("attempts");
  const std::vector<AttemptId> removals = ids_in("removals");
  const std::string id = fields.text("id").value_or("");
  const std::string digest = fields.text("digest").value_or("");
  const auto committed = coordinate<wire::Commit>(x, [&](wire::Commit::Builder out) {
    encode(transaction_in(x), out.initTransaction());
    encode_all(attempts, out.initAttempts(attempts.size()));
    encode_all(removals, out.initRemovals(removals.size()));
    out.setPublishId(id);
    out.setInputDigest(digest);
    if (const auto read = fields.object("based_on")) {
      encode(TableId::parse(read->required_text("table_id")), out.initBasedOnTable());
      out.setBasedOnVersion(read->required_count("version"));
    }
  });
  return describe_outcome(committed.get().getOutcome());
}

Json keep_transaction(Exchange& x) {
  x.api.ask(KeepOpen{transaction_in(x), x.caller()});
  return Json::object();
}

Json abort_write(Exchange& x) {
  coordinate<wire::Abort>(x, [&](wire::Abort::Builder out) {
    encode(transaction_in(x), out.initTransaction());
    if (x.has_segment("attempt")) encode(attempt_in(x), out.initAttempt());
  });
  return Json::object();
}

}  // namespace

Schema given_columns(const RequestFields& fields) {
  Layout plain;
  for (const RequestFields& column : fields.objects("columns"))
    plain.add_column(column.required_text("name"), parse_type(column.required_text("type")));
  if (!plain.schema.columns.empty()) plain.validate();
  return plain.schema;
}

LayoutRequest layout_request(Exchange& x) {
  const RequestFields& fields = x.fields();
  LayoutRequest request{
      .shard_by = fields.texts("shard_by").value_or(std::vector<std::string>{}),
      .sharding = parse_method(fields.text("sharding").value_or("")),
      .primary_key = fields.texts("primary_key").value_or(std::vector<std::string>{}),
      .order_column = fields.text("order_column").value_or("")};
  for (const auto count : fields.counts("buckets")) {
    request.buckets.push_back(small_count(count, "buckets"));
  }
  if (const auto count = fields.count("replicas"))
    request.replicas = small_count(*count, "replicas");
  const auto shard_like = fields.named_texts("shard_like");
  if (shard_like.size() > max_keys) fail(Code::invalid, "shard_like names over {} keys", max_keys);
  for (const auto& [key, text] : shard_like) {
    ShardLike source(text, x.table_name().project);
    for (const TableName& table : source.tables()) {
      source.add([&] {
        const auto other = describe(x, table, "");
        return other.get().hasLayout() ? std::optional(decode(other.get().getLayout()))
                                       : std::nullopt;
      });
    }
    request.shard_like.emplace(key, source.sharding());
  }
  return request;
}

Handlers write_handlers() {
  return {
      {"openTransaction", as_json<open_transaction>},
      {"beginAttempt", as_json<begin_attempt>},
      {"sendRows", as_json<accept_rows>},
      {"finishAttempt", as_json<finish_attempt>},
      {"commit", as_json<commit_transaction>},
      {"keepTransaction", as_json<keep_transaction>},
      {"abortTransaction", as_json<abort_write>},
      {"abortAttempt", as_json<abort_write>},
  };
}

}  // namespace hh
