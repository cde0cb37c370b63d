// What `verify` needs of a sink, and what lets two servers compare rows without sending them.
#pragma once

#include <map>

#include "core/batch_builder.h"
#include "spi/sink.h"
#include "spi/source.h"

namespace headrace {

// Columns, each with the value that it is to have.
using CellMatch = std::vector<std::pair<std::size_t, Cell>>;

// For a ChangeSink, outside transactions.
class TableReader {
 public:
  virtual ~TableReader() = default;
  // The rows that match, and perhaps others, as of one moment and under the table's schema. What is no value of its
  // column's type comes verbatim.
  virtual Status read_back(const TargetTable& table, const CellMatch& match, const BatchVisitor& visit) = 0;
};

// Builds the batches for that.
class ReadBack {
 public:
  ReadBack(const SchemaPtr& schema, const BatchVisitor& visit) : out_(schema), visit_(visit) {}

  // Each cell is NULL or text, in any usual spelling; for a column of bytes, those.
  Status add_row(std::span<const Cell> cells);
  Status finish() { return out_.rows() == 0 ? Status{} : visit_(out_.finish()); }

 private:
  BatchBuilder out_;
  const BatchVisitor& visit_;
  std::size_t bytes_ = 0;
  std::string room_;
};

struct Checksum {
  std::int64_t rows = 0;
  std::string sum;
  friend bool operator==(const Checksum&, const Checksum&) = default;
};

// For a Snapshot and a ChangeSink. A range is one of the Snapshot's chunks by key, or if empty the whole table. Its
// rows fall into buckets, by a hash of their identity.
class RangeChecksums {
 public:
  virtual ~RangeChecksums() = default;
  // The fastest first. Two that use the same give the same checksums for the same rows.
  virtual Result<std::vector<std::string_view>> checksum_methods(const TargetTable& table) = 0;
  virtual Result<std::map<int, Checksum>> checksums(const TargetTable& table, const std::string& range,
                                                    std::string_view method) = 0;
  virtual Status read_buckets(const TargetTable& table, const std::string& range, const std::vector<int>& buckets,
                              const BatchVisitor& visit) = 0;
};

}  // namespace headrace
