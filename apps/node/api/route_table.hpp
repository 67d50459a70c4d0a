// Which handler serves a method and path, and who may call it, as apps/node/openapi.json says.
#pragma once

#include "runtime/meta/access/rights.hpp"
#include "runtime/net/http/server.hpp"

namespace hh {

class Exchange;

struct HttpRoute {
  // As `x-kinds` there says.
  enum class Kind : std::uint8_t {
    reads,
    changes,
    continues,
    monitors,
    uploads,
    carries,
    stores,
    signs_in
  };

  std::string method;
  std::string path;  // {name} stands for one segment.
  Rule rule;
  void (*serve)(Exchange&);
  Kind kind = Kind::reads;
  std::vector<std::string> segments;  // Of `path`.

  std::optional<std::size_t> place_of(
      std::string_view name) const;  // Of {name}, among the segments.
  // The request's segment in the place of {name}, if the path has that.
  const std::string* segment(const http::Request& request, std::string_view name) const;
  std::string label() const;  // "GET /v1/tables/*"
};

const HttpRoute* route_of(const http::Request& request);

std::string rules_as_json();  // Of every route and message.

}  // namespace hh
