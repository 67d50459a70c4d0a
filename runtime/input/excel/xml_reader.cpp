#include "runtime/input/excel/xml_reader.hpp"

#include <expat.h>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr char namespace_end = '\n';
// Expat keeps the open tags, and an unfinished one, in memory.
constexpr int deepest_tag = 100;
constexpr std::size_t most_bytes_between_tags = 16 * mib;

std::string_view local_name(std::string_view name) {
  return name.substr(name.rfind(namespace_end) + 1);
}

class XmlParser {
 public:
  XmlParser(const ArchiveReader& archive, const XmlHandlers& handlers)
      : archive_(archive), handlers_(handlers) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), call<&XmlParser::start>, call<&XmlParser::end>);
    XML_SetCharacterDataHandler(parser_.get(), call<&XmlParser::add_text>);
    XML_SetStartDoctypeDeclHandler(parser_.get(), call<&XmlParser::refuse_doctype>);
  }
  XmlParser(const XmlParser&) = delete;
  XmlParser& operator=(const XmlParser&) = delete;

  void parse(std::string_view piece) {  // An empty one is the last.
    since_tag_ += piece.size();
    if (since_tag_ > most_bytes_between_tags) archive_.refuse("an XML value does not end");
    const auto status = XML_Parse(parser_.get(), piece.data(), static_cast<int>(piece.size()),
                                  piece.empty() ? 1 : 0);
    if (error_) std::rethrow_exception(error_);
    if (status == XML_STATUS_OK) return;
    const XML_Error cause = XML_GetErrorCode(parser_.get());
    if (cause == XML_ERROR_NO_MEMORY) throw std::bad_alloc();
    archive_.refuse(fmt::format("XML: {}", XML_ErrorString(cause)));
  }

 private:
  // An exception cannot pass through C.
  template <auto Method, class... Arguments>
  static void call(void* data, Arguments... arguments) {
    auto& self = *static_cast<XmlParser*>(data);
    try {
      if (!self.error_) (self.*Method)(arguments...);
    } catch (...) {
      self.error_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  void start(const char* name, const char** attributes) {
    if (++depth_ > deepest_tag) archive_.refuse("the XML is nested too deeply");
    handlers_.on_start({local_name(name), attributes});
    text_.clear();
    since_tag_ = 0;
  }

  void end(const char* name) {
    --depth_;
    handlers_.on_end(local_name(name), text_);
    text_.clear();
    since_tag_ = 0;
  }

  void add_text(const char* text, int size) { text_.append(text, size); }

  // Office files have none, and its entities could expand without bound.
  void refuse_doctype(const char* /*name*/, const char* /*system_id*/, const char* /*public_id*/,
                      int /*has_subset*/) {
    archive_.refuse("the XML has a DOCTYPE");
  }

  const ArchiveReader& archive_;
  const XmlHandlers& handlers_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{
      XML_ParserCreateNS(nullptr, namespace_end), XML_ParserFree};
  std::exception_ptr error_;
  std::string text_;
  int depth_ = 0;
  std::size_t since_tag_ = 0;
};

}  // namespace

std::string_view XmlTag::operator[](std::string_view attribute) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (local_name(pair[0]) == attribute) return pair[1];
  }
  return {};
}

void read_xml(ArchiveReader& archive, std::uint64_t most_bytes, const XmlHandlers& handlers) {
  XmlParser parser(archive, handlers);
  for (std::uint64_t bytes = 0; !handlers.has_enough();) {
    const std::string_view piece = archive.read();
    bytes += piece.size();
    // The stated size refuses a file at once, but it may be false.
    if (std::max(bytes, archive.stated_size()) > most_bytes) {
      fail(Code::invalid, "{} unpacks to more than the limit of {}; save the sheet as CSV",
           archive.file_name(), format_size(most_bytes));
    }
    parser.parse(piece);
    if (piece.empty()) return;
  }
}

}  // namespace hh
