#include "runtime/client/transfer/held_image.hpp"

#include "runtime/meta/image/image_json.hpp"
#include "runtime/net/http/percent.hpp"
#include "runtime/parquet/part_index.hpp"

namespace hh {

HeldImage::HeldImage(ClusterClient& cluster, const std::string& table, const Which& which) {
  constexpr int most_tries = 5;
  std::string path = cluster.table_path(table) + "/image?";
  if (which.version) path += fmt::format("version={}&", *which.version);
  if (which.since) path += fmt::format("since={}&", *which.since);
  if (!which.as_of.empty()) path += "as_of=" + http::percent_encode(which.as_of);
  for (int tries = 1; !hold_; ++tries) {
    fetch(cluster, path);
    if (image_.parts.empty()) return;
    try {
      hold_.emplace(plan_, cluster.current_url(), http::Patience{});
    } catch (const Error& error) {
      if (error.code() != Code::not_found || tries == most_tries) throw;
    }
  }
  for (const auto& [url, node] : plan_.nodes) {
    ClusterAddress address = cluster.address();
    address.urls = {url};
    for (const auto& other : plan_.nodes) {
      if (other.first != url) address.urls.push_back(other.first);
    }
    clients_[node] = std::make_unique<ClusterClient>(std::move(address));
  }
}

void HeldImage::fetch(ClusterClient& cluster, const std::string& path) {
  const nlohmann::json reply = cluster.get(path);
  image_ = image_from(reply.at("image"), PartDetail::all);
  plan_ = {.table_id = reply.at("table_id"),
           .version = raw(image_.version),
           .credentials = cluster.credentials()};
  for (const auto& [name, url] : reply.at("urls").items()) plan_.nodes[url] = name;
  best_nodes_.clear();
  for (std::size_t i = 0; i < image_.parts.size(); ++i)
    best_nodes_[image_.parts[i].id] = reply.at("nodes").at(i);
}

std::string HeldImage::read(const Part& part) const {
  const nlohmann::json request{
      {"table_id", plan_.table_id}, {"version", plan_.version}, {"part", part.id.hex()}};
  std::string bytes =
      clients_.at(best_nodes_.at(part.id))->download("/v1/parts", request, part.bytes);
  if (bytes.size() != part.bytes)
    fail(Code::corrupt, "part {} came with {} bytes, not {}", part.id.hex(), bytes.size(),
         part.bytes);
  verify_part(part, [&](ByteRange range) {
    return Bytes::copy_of(std::string_view(bytes).substr(range.offset, range.size));
  });
  return bytes;
}

}  // namespace hh
