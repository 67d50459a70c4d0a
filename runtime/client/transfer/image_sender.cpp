#include "runtime/client/transfer/image_sender.hpp"

#include <condition_variable>

#include "runtime/client/transfer/parallel.hpp"
#include "runtime/meta/image/image_json.hpp"
#include "runtime/net/http/error_body.hpp"

namespace hh {
namespace {

constexpr std::uint64_t slice_bytes = gib;  // The most that a holder's failure repeats.
constexpr int most_tries_a_slice = 3;
constexpr std::size_t ids_a_page = 800;  // Even the longest then fit a request.
constexpr std::chrono::seconds heartbeat_interval{2};

// Gives the finished attempt.
std::string send_slice(ClusterClient& node, const std::string& transaction, std::size_t slice,
                       std::span<const Part> parts, const ReadPart& read) {
  for (int tries = 1;; ++tries) {
    std::string attempt = node.post(transaction + "/attempts", {{"slice", slice}}).at("attempt");
    const std::string path = fmt::format("{}/attempts/{}", transaction, attempt);
    try {
      for_each_part(parts, [&](const Part& part) {
        node.upload(path + "/parts", read(part).insert(0, part_json(part).dump() + "\n"));
      });
      node.post(path + "/finish", {{"rows", 0}});
      return attempt;
    } catch (const Error& error) {
      if (!http::worth_another_node(error.code()) || tries == most_tries_a_slice) throw;
    }
    node.remove(path);
  }
}

void send_ids(ClusterClient& node, const std::string& transaction, const Receipts& ids) {
  for (auto next = ids.begin(); next != ids.end();) {
    nlohmann::json page = nlohmann::json::array();
    for (; next != ids.end() && page.size() < ids_a_page; ++next)
      page.push_back(receipt_json(next->second));
    try {
      node.post(transaction + "/ids", {{"ids", std::move(page)}});
    } catch (const Error& error) {
      if (error.code() != Code::not_found) throw;
      fail(Code::unsupported, "the destination cannot take publish ids; upgrade its nodes first");
    }
  }
}

// A large part may be longer on its way than a transaction may be silent.
void keep_alive(const std::stop_token& stop, ClusterClient& node, const std::string& transaction) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  while (!stopped.wait_for(lock, stop, heartbeat_interval, [&] { return stop.stop_requested(); })) {
    try {
      node.post(transaction + "/heartbeat", nlohmann::json::object());
    } catch (const Error&) {
      // The next part or the commit will say what is wrong.
    }
  }
}

nlohmann::json send_and_commit(ClusterClient& node, const std::string& transaction,
                               std::span<const Part> parts, const ReadPart& read) {
  const std::jthread heart(
      [&](const std::stop_token& stop) { keep_alive(stop, node, transaction); });
  std::vector<std::string> attempts;
  while (!parts.empty()) {
    std::size_t count = 0;
    for (std::uint64_t bytes = 0; count < parts.size() && bytes < slice_bytes; ++count)
      bytes += parts[count].bytes;
    attempts.push_back(send_slice(node, transaction, attempts.size(), parts.first(count), read));
    parts = parts.subspan(count);
  }
  return node.change(transaction + "/commit", {{"attempts", attempts}});
}

}  // namespace

SentImage send_image(ClusterClient& cluster, const std::string& table, const Image& image,
                     std::string_view mode, const ReadPart& read,
                     std::optional<std::uint64_t> if_version) {
  nlohmann::json request{{"image", image_json(image, PartDetail::id)}, {"mode", mode}};
  if (if_version) request["if_version"] = *if_version;
  const nlohmann::json opened = cluster.post(cluster.table_path(table) + "/imports", request);
  if (const auto unchanged = opened.find("unchanged"); unchanged != opened.end())
    return {unchanged->at("table"), unchanged->at("version")};
  const auto wanted = opened.at("missing").get<std::set<std::string>>();
  std::vector<Part> parts;
  std::ranges::copy_if(image.parts, std::back_inserter(parts),
                       [&](const Part& part) { return wanted.contains(part.id.hex()); });

  ClusterAddress address = cluster.address();
  address.urls = {cluster.current_url()};
  ClusterClient node(std::move(address));
  const std::string transaction = "/v1/transactions/" + opened.at("transaction").get<std::string>();
  try {
    send_ids(node, transaction, image.ids);
    const nlohmann::json committed = send_and_commit(node, transaction, parts, read);
    return {committed.at("table"), committed.at("version"), true, parts.size(), total_bytes(parts)};
  } catch (const Error&) {
    try {
      node.remove(transaction);
    } catch (const Error&) {
      // It has ended, or will once the node hears nothing of it.
    }
    throw;
  }
}

}  // namespace hh
