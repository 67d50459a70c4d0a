#pragma once

#include "runtime/engine/coordinator/compaction.hpp"
#include "runtime/engine/coordinator/rewrite_tasks.hpp"

namespace hh {

// The tasks that make one merge's result, and then that result.
class MergeWork {
 public:
  // Rows that were marked by `past_from` are in no version that the result has to serve.
  MergeWork(const Node& node, const CompactionPlan& plan, const Merge& merge, Version past_from)
      : node_(node),
        plan_(plan),
        table_(*plan.table.snapshot),
        merge_(merge),
        past_from_(past_from) {}

  const std::vector<RowSet>& inputs() const { return merge_.inputs; }
  void add_tasks(std::vector<RewriteTask>& tasks);
  // What takes the place of the inputs: fresh parts or a segment, and past parts with their marks.
  Manifest result(std::vector<RewriteResult>& results) const;

 private:
  void add(RewriteTask task, std::vector<RewriteTask>& tasks);
  void begin_segment(Segment segment);
  void add_refit(const RowSet& input, std::vector<RewriteTask>& tasks);
  void add_past_tasks(std::vector<RewriteTask>& tasks);
  std::uint32_t groups_of(std::size_t key, const Ring& ring) const;
  void add_run_tasks(std::size_t key, const std::function<bool(Bucket)>& is_wanted,
                     std::vector<RewriteTask>& tasks);
  Future<RewriteResult> ask_for_runs(std::size_t key, const std::vector<Bucket>& buckets,
                                     const Member& to, AttemptId attempt) const;

  const Node& node_;
  const CompactionPlan& plan_;
  const Snapshot& table_;
  const Merge& merge_;
  const Version past_from_;
  SegmentRef blank_;
  // The result's files in order: a part that stays as it is, or the number of a task.
  std::vector<std::variant<Part, std::size_t>> pieces_;
  std::vector<std::size_t> past_tasks_;
};

}  // namespace hh
