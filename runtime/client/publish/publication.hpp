#pragma once

#include <functional>

#include "hippos/options.hpp"
#include "runtime/base/env.hpp"
#include "runtime/input/input.hpp"
#include "runtime/meta/catalog/records.hpp"
#include "runtime/model/ring/layout_choice.hpp"
#include "runtime/model/ring/layout_notes.hpp"
#include "runtime/net/wire/peers.hpp"

namespace hh {

// Names the nodes that could coordinate, best first. May block.
using FindNodes = std::function<std::vector<Member>()>;
// Counts a table's rows that match, for a dry run. May block.
using CountRows = std::function<std::uint64_t(const ScanOptions&)>;

// One publish from start to end, as the client runs it: it learns what the table is, chooses a
// layout for its rows, uploads and commits. It starts again if a guess about the input proves
// wrong or the coordinator is lost; the publish id makes that safe. Belongs to a publisher actor.
class Publication {
 public:
  Publication(const Env& env, Peers& peers, FindNodes find_nodes, CountRows count_rows,
              PublishOptions options);

  Future<PublishResult> run();

 private:
  Future<std::optional<PublishResult>> try_once();
  template <class Request>
  Future<Answer<Request>> ask_coordinator(Message<Request> request);
  Future<Answer<wire::Describe>> describe(TableName name, std::string publish_id);
  Future<> choose_coordinator();
  Future<LayoutRequest> layout_request();
  void open_input(const std::optional<Commit>& head, const std::optional<Layout>& layout);
  Future<Layout> new_layout(LayoutRequest request, Ring ring);
  Layout changed_layout(const Layout& before, const LayoutRequest& request, const Ring& ring);
  void encode_begin(const std::optional<Commit>& head, const Layout& layout,
                    wire::Begin::Builder out) const;
  std::optional<PublishResult> dry_run(const std::optional<Commit>& head, const Layout& layout,
                                       const std::optional<Receipt>& earlier);
  std::uint64_t rows_to_replace(const Commit& head) const;
  void give_notes(std::uint64_t rows);
  Future<std::optional<PublishResult>> upload_and_commit(TransactionId transaction);
  PublishResult result_of(const Receipt& receipt, bool repeated);

  const Env& env_;
  Peers& peers_;
  const FindNodes find_nodes_;
  const CountRows count_rows_;
  const PublishOptions options_;

  TableName name_;  // As the cluster spells it, once it has answered.
  std::string publish_id_;
  Member coordinator_;
  std::unique_ptr<Input> input_;
  TableId matched_table_;  // The table whose schema the input follows, if any.
  Layout matched_layout_;
  std::vector<std::string> layout_notes_;
  std::function<std::vector<KeyCandidate>()> find_candidates_;  // For a new table with no key.
  std::uint64_t rejected_rows_ = 0;  // Of the last commit that was asked for.
  bool may_have_committed_ = false;
};

}  // namespace hh
