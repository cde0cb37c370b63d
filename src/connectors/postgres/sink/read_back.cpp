// SinkSession as a TableReader and for RangeChecksums.
#include <algorithm>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/ranges.h"
#include "connectors/postgres/sink/session.h"
#include "connectors/postgres/sink/types.h"
#include "connectors/postgres/source/copy_decoder.h"
#include "core/text.h"

namespace headrace::postgres {

Result<std::vector<std::string_view>> SinkSession::checksum_methods(const TargetTable& table) {
  const TargetShape shape = HR_TRY(TargetShape::read(*connection_, table.name));
  // With any other type, equal rows would get another hash.
  const bool has_the_types = std::ranges::all_of(table.schema->columns, [&](const Column& column) {
    const TargetColumn* stored = shape.find(column.name);
    return stored != nullptr &&
           (!is_plain_type(column.native_type, column.kind) || is_plain_type(stored->type, column.kind));
  });
  return has_the_types ? std::vector{kBinaryChecksums, kTextChecksums} : std::vector{kTextChecksums};
}

// Gives the FROM and WHERE clauses.
Result<std::string> SinkSession::begin_reading(const TargetTable& table, const std::string& condition) {
  const TargetShape shape = HR_TRY(TargetShape::read(*connection_, table.name));
  HR_TRY(connection_->run(
      "BEGIN READ ONLY; SET LOCAL enable_seqscan = on; SET LOCAL max_parallel_workers_per_gather = 0"));
  return fmt::format("FROM {} WHERE {}", shape.relation(), condition);
}

Result<std::map<int, Checksum>> SinkSession::checksums(const TargetTable& table, const std::string& range,
                                                       std::string_view method) {
  auto sums = bucket_checksums(*connection_, *table.schema, method,
                               HR_TRY(begin_reading(table, chunk_condition(*table.schema, range))));
  abort();
  return sums;
}

Status SinkSession::read_buckets(const TargetTable& table, const std::string& range, const std::vector<int>& buckets,
                                 const BatchVisitor& visit) {
  return read_where(table, bucket_condition(*table.schema, range, buckets), visit);
}

Status SinkSession::read_back(const TargetTable& table, const CellMatch& match, const BatchVisitor& visit) {
  std::string condition = "true";
  for (const auto& [index, cell] : match) {
    const Column& column = table.schema->columns[index];
    // Not every type has an equality, and those may be spelt in several ways.
    if (column.kind == Kind::json || column.form == Form::duration) continue;
    const bool by_text = column.kind == Kind::literal && column.form == Form::other;
    condition +=
        fmt::format(" AND {} = {}", by_text ? fmt::format("concat({})", quote(column.name)) : quote(column.name),
                    literal(cell_text(column, cell)));
  }
  return read_where(table, condition, visit);
}

Status SinkSession::read_where(const TargetTable& table, const std::string& condition, const BatchVisitor& visit) {
  const auto item = [](const Column& column) {
    return column.kind == Kind::bytes
               ? quote(column.name)
               : fmt::format("CASE WHEN num_nulls({0}) = 0 THEN concat({0}) END", quote(column.name));
  };
  const std::string from_where = HR_TRY(begin_reading(table, condition));
  HR_TRY(connection_->run(fmt::format("COPY (SELECT {} {}) TO STDOUT (FORMAT binary)",
                                      join(table.schema->columns, ", ", item), from_where)));
  ReadBack rows(table.schema, visit);
  std::vector<Cell> cells(table.schema->columns.size());
  for (bool first = true;; first = false) {
    const std::string_view message = HR_TRY(connection_->get_copy_data());
    if (message.empty()) break;
    ByteReader in(as_bytes(message));
    if (HR_TRY(read_copy_row_start(in, first)) == -1) continue;
    for (Cell& cell : cells) {
      const auto size = in.read<std::int32_t>();
      cell = size < 0 ? Cell{} : Cell::of(in.take(size));
    }
    HR_TRY(rows.add_row(cells));
  }
  abort();
  return rows.finish();
}

}  // namespace headrace::postgres
