// --dry-run: the segregators' work done in the client, with the rows counted instead of written.
#pragma once

#include "hippos/options.hpp"
#include "hippos/preview.hpp"
#include "runtime/input/input.hpp"
#include "runtime/model/table/layout.hpp"
#include "runtime/model/types/rows_digest.hpp"

namespace hh {

struct DryRun {
  std::uint64_t rows = 0;
  RowsDigest digest;
  Batch first_rows;
  std::vector<PublishPreview::Key> keys;
};

// Reads the whole input, and throws what a publish would throw about its rows. Nothing if the
// input's guesses have to be revised.
std::optional<DryRun> count_without_writing(Input& input, const Layout& layout,
                                            const PublishOptions& options);

}  // namespace hh
