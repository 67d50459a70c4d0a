#include "runtime/net/http/exact_numbers.hpp"

#include <nlohmann/json.hpp>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh::http {
namespace {

// Only an event shows a number as it was written.
struct NumberWatch : nlohmann::detail::json_sax_acceptor<nlohmann::json> {
  static bool number_float(double /*value*/, const std::string& written) {
    if (written.find_first_of(".eE") != std::string::npos) return true;
    fail(Code::invalid, "the number {} is beyond 64 bits; write it as a string",
         in_quotes(written));
  }
};

}  // namespace

void check_exact_numbers(std::string_view json) {
  NumberWatch watch;
  nlohmann::json::sax_parse(json, &watch);
}

}  // namespace hh::http
