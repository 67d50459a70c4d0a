#include "runtime/repair/scrub.hpp"

#include <spdlog/spdlog.h>

#include "runtime/catalog/metadata_exchange.hpp"

namespace hh {
namespace {

constexpr std::size_t max_faults = 100;
constexpr Duration turn_time{500};

void note(ScrubReport& report, const std::string& fault) {
  if (report.faults.size() < max_faults) report.faults.push_back(fault);
}

}  // namespace

Future<std::vector<StoredPart>> Scrub::copies_here(TableId table, Version version) {
  const HistoryRef history = co_await node_.histories.load(table, version);
  co_return co_await run_on(node_.env.writing, [&] {
    auto parts = parts_added(*history, version);
    std::erase_if(parts, [&](const StoredPart& copy) { return !files_.exists(copy); });
    return parts;
  });
}

void Scrub::start_pass(const Tables& tables) {
  pass_start_ = node_.env.clock.now();
  pass_bytes_done_ = 0;
  // In random order, so that a node that restarts often still gets to all of it.
  for (const auto& [table, newest] : tables) {
    for (Version version{1}; version <= newest; version = next(version)) {
      commits_left_.emplace_back(table, version);
      std::swap(commits_left_.back(),
                commits_left_[node_.env.random.next() % commits_left_.size()]);
    }
  }
}

Future<> Scrub::advance(const Tables& tables) {
  const Instant now = node_.env.clock.now();
  if (!pass_start_) start_pass(tables);
  const double due = std::chrono::duration<double>(now - *pass_start_) / interval_;
  const double bytes_due = due * static_cast<double>(keeper_.inventory().bytes);
  while (!copies_left_.empty() || !commits_left_.empty()) {
    if (node_.env.clock.now() - now > turn_time) co_return;
    if (due < 1 && static_cast<double>(pass_bytes_done_) >= bytes_due) co_return;
    if (copies_left_.empty()) {
      const auto commit = commits_left_.back();
      commits_left_.pop_back();
      copies_left_ = co_await copies_here(commit.first, commit.second);
      continue;
    }
    const StoredPart copy = std::move(copies_left_.back());
    copies_left_.pop_back();
    pass_bytes_done_ += copy.part.bytes;
    co_await keeper_.examine(copy);
  }
  if (due < 1) co_return;
  ScrubReport report;
  co_await mend_metadata(tables, report);
  for (const std::string& fault : report.faults) spdlog::warn("{}", fault);
  keeper_.look_again();
  pass_start_.reset();
}

Future<> Scrub::mend_metadata(const Tables& tables, ScrubReport& report) {
  const MetadataStore store(node_.env, node_.folder);
  for (const auto& [table, newest] : tables) {
    History from_disk;
    const auto read = catch_up(node_, store, table, from_disk, newest);
    if (const auto error = co_await failure_of(read)) note(report, error->what());
  }
}

Future<ScrubReport> Scrub::verify_all(const Tables& tables) {
  ScrubReport report;
  for (const auto& [table, newest] : tables) {
    for (Version version{1}; version <= newest; version = next(version)) {
      const auto listed = copies_here(table, version);
      if (const auto error = co_await failure_of(listed)) break;  // mend_metadata() reports it.
      const std::vector<StoredPart> copies = listed.take();
      for (const StoredPart& copy : copies) {
        ++report.copies;
        report.bytes += copy.part.bytes;
        if (const auto fault = co_await keeper_.examine(copy)) {
          note(report, fmt::format("part {} of {}: {}", copy.part.id.hex(),
                                   copy.table->commit.name.full(), fault->what()));
        }
      }
    }
  }
  co_await mend_metadata(tables, report);
  co_return report;
}

}  // namespace hh
