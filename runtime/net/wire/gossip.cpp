#include "runtime/net/wire/gossip.hpp"

#include <set>

#include "runtime/base/stir.hpp"

namespace hh {
namespace {

constexpr std::size_t few_facts = 16;
constexpr unsigned split_bits = 4;
constexpr unsigned position_bits = 64;

}  // namespace

struct Facts::Range {
  std::uint64_t start = 0;
  unsigned bits = 0;
  std::uint64_t digest = 0;

  static Range decode(wire::News::Range::Reader in) {
    return {in.getStart(), in.getBits(), in.getDigest()};
  }
  static void encode(const std::vector<Range>& ranges,
                     capnp::List<wire::News::Range>::Builder out) {
    for (unsigned i = 0; i < out.size(); ++i) {
      out[i].setStart(ranges[i].start);
      out[i].setBits(ranges[i].bits);
      out[i].setDigest(ranges[i].digest);
    }
  }
  std::uint64_t last() const { return bits >= position_bits ? start : start | ~0ULL >> bits; }
};

struct Facts::Reply {
  std::vector<Range> summaries;
  std::vector<const Fact*> facts;
  std::vector<Range> listed;

  // What does not fit is found again in a later round.
  bool full() const {
    return summaries.size() + facts.size() + listed.size() + few_facts >= max_message_items;
  }

  void encode(wire::News::Builder out) const {
    Range::encode(summaries, out.initSummaries(summaries.size()));
    Range::encode(listed, out.initListed(listed.size()));
    auto list = out.initFacts(facts.size());
    for (unsigned i = 0; i < list.size(); ++i) {
      list[i].setTopic(facts[i]->topic);
      hh::encode(facts[i]->subject, list[i].initSubject());
      list[i].setVersion(facts[i]->version);
      list[i].setValue(as_data(facts[i]->value));
    }
  }
};

Facts::Key Facts::key_of(FactTopic topic, Subject subject) {
  return {stir(stir(stir(raw(topic)) ^ subject.high) ^ subject.low), topic, subject};
}

void Facts::learn(Fact fact) {
  const Key key = key_of(fact.topic, fact.subject);
  const auto [slot, fresh] = known_.try_emplace(key);
  Known& known = slot->second;
  if (!fresh &&
      std::tie(fact.version, fact.value) <= std::tie(known.fact.version, known.fact.value)) {
    return;
  }
  std::uint64_t digest = stir(std::get<0>(key) ^ stir(fact.version));
  for (const unsigned char byte : fact.value) digest = stir(digest ^ byte);
  digest_ ^= known.digest ^ digest;
  known = {std::move(fact), digest};
}

void Facts::state(FactTopic topic, Subject subject, std::string value) {
  const auto found = known_.find(key_of(topic, subject));
  if (found != known_.end() && found->second.fact.value == value) return;
  const std::uint64_t before = found == known_.end() ? 0 : found->second.fact.version;
  learn({topic, subject, before + 1, std::move(value)});
}

std::vector<Fact> Facts::about(FactTopic topic) const {
  std::vector<Fact> found;
  for (const auto& [key, known] : known_) {
    if (known.fact.topic == topic) found.push_back(known.fact);
  }
  return found;
}

std::vector<const Facts::Known*> Facts::in_range(const Range& range) const {
  std::vector<const Known*> found;
  for (auto it = known_.lower_bound({range.start, {}, {}});
       it != known_.end() && std::get<0>(it->first) <= range.last(); ++it) {
    found.push_back(&it->second);
  }
  return found;
}

void Facts::compare(const Range& theirs, Reply& reply) const {
  if (theirs.bits == 0 && theirs.digest == digest_) return;
  const auto mine = in_range(theirs);
  std::uint64_t digest = 0;
  for (const Known* known : mine) digest ^= known->digest;
  if (digest == theirs.digest) return;
  if (mine.size() <= few_facts || theirs.bits + split_bits > position_bits) {
    for (const Known* known : mine) reply.facts.push_back(&known->fact);
    reply.listed.push_back(theirs);
    return;
  }
  const unsigned bits = theirs.bits + split_bits;
  for (std::uint64_t part = 0; part < 1U << split_bits; ++part) {
    Range range{theirs.start | part << (position_bits - bits), bits};
    for (const Known* known : in_range(range)) range.digest ^= known->digest;
    reply.summaries.push_back(range);
  }
}

void Facts::answer(wire::News::Reader in, wire::News::Builder out) {
  std::set<const Fact*> theirs_too;
  for (const auto told : in.getFacts()) {
    const Fact fact{told.getTopic(), decode_id<Subject>(told.getSubject()), told.getVersion(),
                    std::string(view_of(told.getValue()))};
    learn(fact);
    const Fact& kept = known_.at(key_of(fact.topic, fact.subject)).fact;
    if (kept.version == fact.version && kept.value == fact.value) theirs_too.insert(&kept);
  }
  Reply reply;
  for (const auto range : in.getListed()) {
    for (const Known* known : in_range(Range::decode(range))) {
      if (!reply.full() && !theirs_too.contains(&known->fact)) reply.facts.push_back(&known->fact);
    }
  }
  // From a random one on, so that a full message does not always leave out the same ranges.
  const auto summaries = in.getSummaries();
  const std::uint64_t first = random_.next() >> 1;
  for (unsigned i = 0; i < summaries.size() && !reply.full(); ++i) {
    compare(Range::decode(summaries[(first + i) % summaries.size()]), reply);
  }
  reply.encode(out);
}

Future<> Facts::gossip_with(Peers& peers, Member peer) {
  auto request = Message<wire::Gossip>::build([&](wire::Gossip::Builder out) {
    Reply{.summaries = {{.digest = digest_}}}.encode(out.initNews());
  });
  for (int exchange = 0; exchange < max_exchanges; ++exchange) {
    const auto heard = co_await peers.call(peer, request);
    request = Message<wire::Gossip>::build(
        [&](wire::Gossip::Builder out) { answer(heard.get().getNews(), out.initNews()); });
    const auto news = request.get().getNews();
    if (news.getSummaries().size() + news.getFacts().size() + news.getListed().size() == 0) break;
  }
}

}  // namespace hh
