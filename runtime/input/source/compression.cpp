#include "runtime/input/source/compression.hpp"

#include <arrow/util/compression.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <filesystem>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/excel/workbook.hpp"
#include "runtime/input/format.hpp"
#include "runtime/input/messages.hpp"
#include "runtime/input/source/archive_reader.hpp"
#include "runtime/input/source/paths.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {
namespace {

constexpr std::size_t longest_header = 128 * kib;

// One call of a decoder, which starts a new member or frame after one has ended.
struct DecodeStep {
  std::size_t taken = 0;
  std::size_t made = 0;
  bool ended = false;
  bool damaged = false;
};

class GzipDecoder {
 public:
  GzipDecoder() { isal_inflate_init(state_.get()); }

  DecodeStep decode(std::string_view in, const Buffer& out) {
    if (state_->block_state == ISAL_BLOCK_FINISH) {
      // Tapes and some uploaders pad a file with zeros.
      if (in.find_first_not_of('\0') == std::string_view::npos) return {in.size(), 0, true};
      isal_inflate_reset(state_.get());
    }
    state_->crc_flag = ISAL_GZIP;
    state_->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(in.data()));
    state_->avail_in = in.size();
    state_->next_out = reinterpret_cast<std::uint8_t*>(out.data());
    state_->avail_out = out.size();
    const int status = isal_inflate(state_.get());
    return {in.size() - state_->avail_in, out.size() - state_->avail_out,
            state_->block_state == ISAL_BLOCK_FINISH, status < 0 || status == ISAL_NEED_DICT};
  }

 private:
  std::unique_ptr<inflate_state> state_ = std::make_unique<inflate_state>();
};

class ZstdDecoder {
 public:
  DecodeStep decode(std::string_view in, const Buffer& out) {
    const auto result = stream_->Decompress(
        std::ssize(in), reinterpret_cast<const std::uint8_t*>(in.data()),
        static_cast<std::int64_t>(out.size()), reinterpret_cast<std::uint8_t*>(out.data()));
    if (!result.ok()) return {.damaged = true};
    return {static_cast<std::size_t>(result->bytes_read),
            static_cast<std::size_t>(result->bytes_written), stream_->IsFinished()};
  }

 private:
  std::shared_ptr<arrow::util::Decompressor> stream_ =
      unwrap(unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD))->MakeDecompressor());
};

// Joined gzip members or zstd frames. libarchive would not verify gzip's checksum.
template <class Decoder>
class FrameReader {
 public:
  FrameReader(Source& source, std::string_view codec) : source_(source), codec_(codec) {}

  // Valid until the next call. Empty at the end.
  std::string_view read() {
    while (offset_ < source_.size() || !step_.ended) {
      // ISA-L misreads a member's header that it gets in two pieces.
      const bool header_may_be_cut =
          step_.ended && in_.size() < longest_header && offset_ + in_.size() < source_.size();
      if (in_.empty() || header_may_be_cut) in_ = source_.read(offset_, mib);
      step_ = decoder_.decode(in_.view(), out_);
      if (step_.damaged || (step_.taken + step_.made == 0 && !step_.ended)) {
        fail(Code::invalid, "{}: the {} data is {}; copy or compress the file again",
             source_.name(), codec_, step_.damaged ? "damaged" : "cut short");
      }
      in_ = in_.slice(step_.taken);
      offset_ += step_.taken;
      if (step_.made > 0) return {out_.data(), step_.made};
    }
    return {};
  }

 private:
  Source& source_;
  std::string_view codec_;
  Decoder decoder_;
  DecodeStep step_;
  std::uint64_t offset_ = 0;  // Of `in_`.
  Bytes in_;
  Buffer out_{mib};
};

// Stops at an endless line, before a small file fills the disk. The readers apply the exact limit;
// this one allows for UTF-32, and for JSON arrays on one line.
template <class Expander>
void expand(Source& source, Expander& expander, Spool& spool) {
  source.replace(spool, [&] {
    std::uint64_t unbroken = 0;
    for (std::string_view text; !(text = expander.read()).empty(); spool.append(text)) {
      const bool breaks = std::ranges::any_of(std::string_view("\n\r}"), [&](char c) {
        return text.find(c) != std::string_view::npos;
      });
      unbroken = breaks ? 0 : unbroken + text.size();
      if (unbroken > 4 * csv::max_record_bytes) {
        fail(Code::invalid, "{}: {}", source.name(), csv::long_record_message());
      }
    }
  });
}

std::string_view codec_of(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) return "gzip";
  if (head.starts_with("\3757zXZ")) return "xz";
  if (head.size() < 4) return {};
  // pzstd starts with a skippable frame.
  if (head.starts_with("\x28\xb5\x2f\xfd") ||
      (head[0] >> 4 == 5 && head.substr(1, 3) == "\x2a\x4d\x18")) {
    return "zstd";
  }
  // A first block, or the end of an empty stream.
  const bool bzip2 = head.starts_with("BZh") && (head.substr(4).starts_with("1AY") ||
                                                 head.substr(4).starts_with("\x17\x72\x45"));
  return bzip2 ? "bzip2" : "";
}

}  // namespace

std::string_view decompress(Source& source, Spool& spool) {
  const std::string_view codec = codec_of(source.read(0, 8).view());
  if (codec == "gzip") {
    FrameReader<GzipDecoder> reader(source, codec);
    expand(source, reader, spool);
  } else if (codec == "zstd") {
    FrameReader<ZstdDecoder> reader(source, codec);
    expand(source, reader, spool);
  } else if (!codec.empty()) {
    ArchiveReader reader(source, codec);
    if (!reader.next_file()) fail(Code::invalid, "{} is empty", source.name());
    expand(source, reader, spool);
  }
  return codec;
}

std::vector<Source> unpack(Source source, Spool& spool, int levels) {
  if (levels == 0) return {std::move(source)};
  const Bytes head = source.read(0, 4);
  if (head.view() == "PK\x05\x06") fail(Code::invalid, "{} has no files", source.name());
  if (head.view() != "PK\x03\x04" || xlsx::is_office_file(source)) return {std::move(source)};
  std::vector<Source> files;
  ArchiveReader reader(source, "zip");
  while (const auto entry = reader.next_file()) {
    refuse_table_log(source.name(), *entry);
    const auto hidden = [](const auto& name) { return is_hidden_name(name.native()); };
    if (std::ranges::any_of(std::filesystem::path(*entry).lexically_normal(), hidden)) continue;
    Source member = source.member(*entry);
    expand(member, reader, spool);
    for (Source& file : unpack(std::move(member), spool, levels - 1)) {
      check_room_for_file(files.size());
      files.push_back(std::move(file));
    }
  }
  if (files.empty()) fail(Code::invalid, "{} has no files", source.name());
  std::ranges::stable_sort(files, {}, &Source::path);
  return files;
}

}  // namespace hh
