// Images as the HTTP API and an export's table.json have them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "runtime/meta/image/image.hpp"

namespace hh {

// A node that opens an import needs only the parts' ids. The rest comes with each part, and the
// publish ids come page by page.
enum class PartDetail : std::uint8_t { id, all };

nlohmann::json image_json(const Image& image, PartDetail detail);
nlohmann::json part_json(const Part& part);
nlohmann::json receipt_json(const Receipt& receipt);

// These validate, and throw `invalid`, or `unsupported` for a newer format.
Image image_from(const nlohmann::json& json, PartDetail detail);
Part part_from(const nlohmann::json& json, const Layout& layout);
Receipts receipts_from(const nlohmann::json& json);  // Its field `ids`.

}  // namespace hh
