#include "runtime/client/publish/publication.hpp"

#include "runtime/base/text.hpp"
#include "runtime/client/publish/dry_run.hpp"
#include "runtime/client/publish/upload.hpp"
#include "runtime/meta/catalog/publish_messages.hpp"
#include "runtime/meta/catalog/upgrade.hpp"
#include "runtime/model/ring/layout_change.hpp"
#include "runtime/model/ring/layout_flags.hpp"

namespace hh {
namespace {

constexpr int max_failures = 5;
constexpr Duration first_pause{100};

bool may_pass(const Error& error, const PublishOptions& options) {
  return error.code() == Code::unavailable || error.code() == Code::busy ||
         (error.code() == Code::conflict && !options.if_version);
}

Target input_target(const Commit& head, const Layout& layout, const PublishOptions& options) {
  Target target{.table = layout.schema,
                .add_columns = options.add_columns,
                .overwrite = options.overwrite,
                .name = head.name.full(),
                .notation = head.settings.notation};
  for (const Key& key : layout.keys) target.keys.push_back(key.column);
  return target;
}

}  // namespace

Publication::Publication(const Env& env, Peers& peers, FindNodes find_nodes, CountRows count_rows,
                         PublishOptions options)
    : env_(env),
      peers_(peers),
      find_nodes_(std::move(find_nodes)),
      count_rows_(std::move(count_rows)),
      options_(std::move(options)) {}

Future<PublishResult> Publication::run() {
  name_ = TableName::parse(options_.table);
  if (options_.id.size() > max_receipt_text_bytes)
    fail(Code::invalid, "--id is over {} bytes", max_receipt_text_bytes);
  if (!std::in_range<std::int64_t>(options_.if_version.value_or(0)))
    fail(Code::invalid, "--if-version is too large");
  // Even without the user's id, our own retries must add nothing twice.
  publish_id_ = options_.id.empty() ? made_up_id(env_.random.id<TransactionId>()) : options_.id;
  co_await choose_coordinator();

  for (int failures = 0;;) {
    try {
      if (failures > 0) co_await choose_coordinator();
      if (auto result = co_await try_once()) co_return std::move(*result);
      co_await run_on(env_.reading, [&] { input_->revise(); });
      continue;
    } catch (const Error& error) {
      if (!may_pass(error, options_) || ++failures == max_failures) {
        if (!may_have_committed_) throw;
        fail(error.code(),
             "{}. The rows may have been committed; to be sure that they are there once, "
             "repeat the command with --id {}",
             error.what(), in_quotes(publish_id_));
      }
    }
    co_await env_.clock.sleep(first_pause * (1 << (failures - 1)));
  }
}

Future<> Publication::choose_coordinator() {
  const std::vector<Member> nodes = co_await run_on(env_.reading, [&] { return find_nodes_(); });
  if (nodes.empty()) fail(Code::unavailable, "no node is up; see `hh status`");
  // The last one failed us, perhaps only on its frame port.
  const bool tried = nodes.front().address == coordinator_.address && nodes.size() > 1;
  coordinator_ = nodes[tried ? 1 + env_.random.next() % (nodes.size() - 1) : 0];
}

// Another node may do if this one's disk fails. The same cannot be said of our own.
template <class Request>
Future<Answer<Request>> Publication::ask_coordinator(Message<Request> request) {
  const auto answer = peers_.call(coordinator_, request);
  const auto error = co_await failure_of(answer);
  if (error && error->code() == Code::io) throw Error(Code::unavailable, error->what());
  co_return answer.take();
}

Future<Answer<wire::Describe>> Publication::describe(TableName name, std::string publish_id) {
  return ask_coordinator(Message<wire::Describe>::build([&](wire::Describe::Builder out) {
    out.setTable(name.full());
    out.setPublishId(publish_id);
  }));
}

Future<LayoutRequest> Publication::layout_request() {
  LayoutRequest request{options_.shard_by,
                        options_.buckets,
                        options_.replicas,
                        parse_method(options_.sharding),
                        {},
                        options_.primary_key,
                        options_.order_column};
  for (const auto& [key, text] : options_.shard_like) {
    ShardLike source(text, name_.project);
    for (const TableName& table : source.tables()) {
      const auto other = describe(table, "");
      co_await failure_of(other);
      source.add([&] {
        const auto found = other.take();
        return found.get().hasLayout() ? std::optional(decode(found.get().getLayout()))
                                       : std::nullopt;
      });
    }
    request.shard_like.emplace(key, source.sharding());
  }
  co_return request;
}

void Publication::open_input(const std::optional<Commit>& head,
                             const std::optional<Layout>& layout) {
  const TableId table = head ? head->table : TableId{};
  const Target target = head && layout ? input_target(*head, *layout, options_) : Target{};
  if (!input_) {
    input_ = Input::open(options_.files, options_.input, target);
  } else if (matched_table_ && table != matched_table_) {
    fail(Code::not_found, "table {} was dropped during the publish", in_quotes(name_.full()));
  } else if (layout && layout->schema != matched_layout_.schema) {
    input_->match(target);
  } else {
    input_->seek({});
  }
  matched_table_ = table;
  if (layout) matched_layout_ = *layout;
}

Future<Layout> Publication::new_layout(LayoutRequest request, Ring ring) {
  const Batch sample = co_await run_on(env_.reading, [&] { return input_->sample(); });
  LayoutChoice choice = co_await run_on(
      env_.reading, [&] { return choose_layout(input_->schema(), request, ring, sample); });
  layout_notes_ = std::move(choice.notes);
  if (choice.layout.keys.empty()) {
    find_candidates_ =
        std::bind_front(key_candidates, input_->schema(), sample, buckets_for_one_key(ring));
  }
  co_return std::move(choice.layout);
}

Layout Publication::changed_layout(const Layout& before, const LayoutRequest& request,
                                   const Ring& ring) {
  const auto choose = [&](const Schema& schema, const LayoutRequest& completed) {
    return choose_layout(schema, completed, ring, input_->sample());
  };
  LayoutChoice choice = options_.overwrite
                            ? overwritten_layout(before, input_->schema(), request, choose)
                            : LayoutChoice{with_columns(before, input_->schema())};
  choice.layout.validate();
  layout_notes_ = change_notes(before, choice.layout);
  std::ranges::move(choice.notes, std::back_inserter(layout_notes_));
  return std::move(choice.layout);
}

void Publication::encode_begin(const std::optional<Commit>& head, const Layout& layout,
                               wire::Begin::Builder out) const {
  out.setTable(name_.full());
  out.setReplaceWhere({options_.replace_where.c_str(), options_.replace_where.size()});
  out.setPublishId(publish_id_);
  if (options_.if_version) out.setIfVersion(static_cast<std::int64_t>(*options_.if_version));
  auto order = out.initSortBy(options_.sort_by.size());
  for (unsigned i = 0; i < order.size(); ++i) order.set(i, options_.sort_by[i]);
  if (!head) return encode(layout, out.initCreate());
  encode_opening(*head, matched_layout_, layout, options_.overwrite, out);
}

std::uint64_t Publication::rows_to_replace(const Commit& head) const {
  if (options_.overwrite) return head.rows;
  if (options_.replace_where.empty()) return 0;
  return count_rows_({.table = head.name.full(), .where = options_.replace_where});
}

std::optional<PublishResult> Publication::dry_run(const std::optional<Commit>& head,
                                                  const Layout& layout,
                                                  const std::optional<Receipt>& earlier) {
  for (const std::string& name : options_.sort_by) layout.schema.column(name);  // Or it throws.
  std::optional<DryRun> counted = count_without_writing(*input_, layout, options_);
  if (!counted) return std::nullopt;
  if (earlier) {
    earlier->check_repeated_by(input_->digest(), counted->digest.text());
    return result_of(*earlier, true);
  }
  PublishPreview preview{.formats = input_->formats(),
                         .first_rows = counted->first_rows,
                         .keys = std::move(counted->keys)};
  for (const Column& column : layout.schema.columns) {
    preview.columns.push_back(
        {column.name, type_name(column.type), !matched_layout_.schema.has(column.id)});
  }
  if (find_candidates_) {
    for (KeyCandidate& each : find_candidates_())
      preview.candidates.push_back({each.column, each.rows});
  }
  give_notes(counted->rows);
  return PublishResult{.table = name_.full(),
                       .rows = counted->rows,
                       .replaced_rows = head ? rows_to_replace(*head) : 0,
                       .rejected_rows = input_->rejected_rows(),
                       .created = !head,
                       .preview = std::make_shared<PublishPreview>(std::move(preview))};
}

void Publication::give_notes(std::uint64_t rows) {
  if (!options_.on_note) return;
  for (const std::string& note : input_->notes()) options_.on_note(note);
  for (const std::string& note : layout_notes_) options_.on_note(note);
  if (find_candidates_ && is_worth_a_key(rows, input_->total_bytes())) {
    options_.on_note(key_candidates_note(find_candidates_()));
  }
}

Future<std::optional<PublishResult>> Publication::try_once() {
  const auto described = co_await describe(name_, publish_id_);
  const auto table = described.get();
  if (table.hasTable()) name_ = TableName::parse(text_of(table.getTable()));
  std::optional<Commit> head;
  std::optional<Layout> layout;
  if (table.hasHead()) {
    head = decode(table.getHead());
    layout = decode(table.getLayout());
    name_ = head->name;
  }
  const LayoutRequest request = co_await layout_request();
  co_await run_on(env_.reading, [&] { open_input(head, layout); });
  if (layout && !options_.overwrite) check_same_layout(*layout, request);
  std::optional<Receipt> earlier;
  if (table.hasEarlier()) {
    earlier = receipt_in(table.getEarlier(), publish_id_);
    // Other bytes may still be the same rows, which takes reading them all to find out.
    const std::string digest = co_await run_on(env_.reading, [&] { return input_->digest(); });
    if (digest == earlier->input_digest) co_return result_of(*earlier, true);
    if (earlier->rows_digest.empty()) earlier->check_repeated_by(digest, "");
  } else if (options_.if_version) {
    check_version(name_, head.value_or(Commit{}), Version{*options_.if_version});
  }

  layout_notes_.clear();
  find_candidates_ = nullptr;
  if (layout) {
    const Ring ring = decode(table.getRing());
    co_await run_on(env_.reading, [&] { layout = changed_layout(*layout, request, ring); });
  } else {
    const auto chosen = new_layout(request, decode(table.getRing()));
    layout = co_await chosen;
  }
  if (options_.dry_run)
    co_return co_await run_on(env_.reading, [&] { return dry_run(head, *layout, earlier); });
  // A coordinator of 0.1.0, which gives no name, would publish as if these were not asked for.
  if (!table.hasTable()) {
    if (options_.if_version) throw awaits_upgrade("--if-version", coordinator_.name);
    if (!request.primary_key.empty()) throw awaits_upgrade("a primary key", coordinator_.name);
    if (head && options_.overwrite && *layout != matched_layout_)
      throw awaits_upgrade("an overwrite that changes columns or keys", coordinator_.name);
  }
  const auto beginning = ask_coordinator(Message<wire::Begin>::build(
      [&](wire::Begin::Builder out) { encode_begin(head, *layout, out); }));
  const auto begun = co_await beginning;
  const auto transaction = decode_id<TransactionId>(begun.get().getTransaction());

  const auto work = upload_and_commit(transaction);
  std::optional<PublishResult> result;
  if (const auto error = co_await failure_of(work); !error) result = work.take();
  if (!result) {
    const auto abort = peers_.call<wire::Abort>(
        coordinator_, [&](auto out) { encode(transaction, out.initTransaction()); });
    co_await failure_of(abort);
    if (work.error()) throw Error(*work.error());
  }
  co_return result;
}

Future<std::optional<PublishResult>> Publication::upload_and_commit(TransactionId transaction) {
  Upload upload(env_, peers_, coordinator_, transaction, *input_, options_);
  const auto attempts = co_await upload.run();
  if (!attempts) co_return std::nullopt;
  const std::string digest = co_await run_on(env_.reading, [&] { return input_->digest(); });
  // Before the commit, so that no row is ever in neither place.
  co_await run_on(env_.reading, [&] { input_->save_rejects(); });
  rejected_rows_ = input_->rejected_rows();
  const auto commit = ask_coordinator(Message<wire::Commit>::build([&](wire::Commit::Builder out) {
    encode(transaction, out.initTransaction());
    encode_all(*attempts, out.initAttempts(attempts->size()));
    out.setPublishId(publish_id_);
    out.setInputDigest(digest);
    encode(input_->notation(), out.initNotation());
  }));
  const auto error = co_await failure_of(commit);
  const auto is_refusal = [](Code code) {
    return code == Code::invalid || code == Code::conflict || code == Code::forbidden ||
           code == Code::unauthenticated;
  };
  if (error && !is_refusal(error->code())) may_have_committed_ = true;
  const auto committed = commit.take();
  const auto outcome = committed.get().getOutcome();
  name_ = {text_of(outcome.getProject()), text_of(outcome.getName())};
  co_return result_of(receipt_in(outcome, publish_id_), outcome.getRepeated());
}

PublishResult Publication::result_of(const Receipt& receipt, bool repeated) {
  // A repeat that follows our own lost commit is simply our result.
  repeated = repeated && !std::exchange(may_have_committed_, false);
  if (!repeated) give_notes(receipt.rows);
  return {.table = name_.full(),
          .version = raw(receipt.version),
          .rows = receipt.rows,
          .parts = receipt.parts,
          .bytes = receipt.bytes,
          .replaced_rows = receipt.replaced_rows,
          .rejected_rows = repeated ? 0 : rejected_rows_,
          .created = receipt.created,
          .already_published = repeated};
}

}  // namespace hh
