// The coordinator's side of finding rows to mark: asking the nodes that hold them, and checking
// what they found.
#pragma once

#include "runtime/engine/coordinator/transaction.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// All arguments must outlive the calls.
class RowSearch {
 public:
  struct Task {
    NodeId node;  // If it fails, others read its parts from where they can.
    std::function<void(wire::FindRows::Builder)> fill;
    std::vector<Bytes> attachment;
  };
  struct Found {
    std::vector<Mark> marks;
    std::vector<Batch> rows;  // In identities_schema().
  };
  using Parts = std::vector<const Part*>;
  struct Place {
    Parts parts;
    std::vector<Batch> rows;  // If there are any, only these are looked for.
  };

  // `version` is the one whose parts are searched, or 0 if there are none.
  RowSearch(const Node& node, const Transaction::Target& target, Version version,
            Cancellation cancelled = {});

  NodeId holder_of(const Part& part) const;
  std::size_t tasks_at_once() const;
  Future<Found> run(std::span<const Task> tasks) const;

  Future<Found> matching(const Parts& parts, const std::string& where) const;
  Future<Found> marked_after(const Parts& parts, Version version) const;
  // `pending` are marks that are yet to be committed. So are `written` parts.
  Future<Found> equal_to(std::vector<Place> places, const std::vector<Mark>& pending) const;
  Future<Found> equal_to_in_written(const std::vector<Batch>& rows, const Parts& written) const;

  static void name_parts(const Parts& parts, const std::vector<Mark>& pending,
                         wire::FindRows::Builder out);
  static void describe_parts(const Parts& parts, capnp::List<schema::Part>::Builder out);

 private:
  using FillFor = std::function<void(const Parts&, wire::FindRows::Builder)>;

  std::vector<Parts> by_holder(const Parts& parts) const;
  Future<Found> run_on_holders(std::vector<Place> places, FillFor fill) const;
  Batch rows_for(const Parts& parts, const Batch& rows) const;
  Future<Answer<wire::FindRows>> ask(const Task& task) const;

  const Node& node_;
  const Transaction::Target& target_;
  const Version version_;
  const Cancellation cancelled_;
  const ClusterView view_;
};

// Those of `marks` that are a row set's. Throws `internal` unless each key's runs have as many.
std::vector<Mark> marks_in(const RowSet& set, const std::vector<Mark>& marks);

}  // namespace hh
