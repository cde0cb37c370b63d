#include "connectors/postgres/ranges.h"

#include <nlohmann/json.hpp>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/sink/types.h"
#include "core/text.h"

namespace headrace::postgres {
namespace {

constexpr int kBuckets = 256;

// A record's text tells NULL from the empty string, and every type has one.
std::string hash_of(const TableSchema& schema, const std::vector<std::size_t>& columns) {
  return fmt::format("hashtextextended(ROW({})::text COLLATE \"C\", 0)", column_list(schema, columns));
}

// A binary record has the OIDs of its types, which only for plain types are the same on every server. The types' own
// hashes would not do: that of a numeric ignores its sign. Before version 18, SQL hashes a bytea only in an array.
std::string binary_hash_of(const TableSchema& schema) {
  std::vector<std::string> fields;
  std::vector<std::size_t> others;
  for (const std::size_t i : schema.all_columns()) {
    const Column& column = schema.columns[i];
    if (is_plain_type(column.native_type, column.kind)) {
      // COALESCE takes a domain to its base type. A cast would also round, if the column's type has just been changed.
      const std::string name = quote(column.name);
      fields.push_back(column.kind == Kind::text ? name + "::text" : fmt::format("COALESCE({}, NULL)", name));
    } else {
      others.push_back(i);
    }
  }
  if (!others.empty()) fields.push_back(fmt::format("ROW({})::text", column_list(schema, others)));
  return fmt::format("hash_array_extended(ARRAY[record_send(ROW({}))], 0)", join(fields, ", ", std::identity()));
}

std::string bucket_of(const TableSchema& schema) {
  const std::vector<std::size_t> identity = schema.identity();
  const Kind kind = schema.columns[identity[0]].kind;
  const bool one_number = identity.size() == 1 && !schema.key.empty() && (kind == Kind::int32 || kind == Kind::int64);
  return fmt::format(
      "({} & {})",
      one_number ? fmt::format("hashint8({}::int8)", column_list(schema, identity)) : hash_of(schema, identity),
      kBuckets - 1);
}

}  // namespace

std::string key_columns(const TableSchema& schema) {
  return join(schema.key, ", ", [&](std::size_t i) {
    const Column& column = schema.columns[i];
    // A domain over an enum has no operators of its own.
    return column.kind == Kind::literal ? fmt::format("{}::{}", quote(column.name), column.native_type)
                                        : quote(column.name);
  });
}

std::string key_values(const KeyText& key) { return join(key, ", ", literal); }

std::string chunk_condition(const TableSchema& schema, const std::string& chunk) {
  const auto bounds = nlohmann::json::parse(chunk.empty() ? "{}" : chunk);
  const auto compare = [&](const char* end, std::string_view relation) -> std::string {
    if (!bounds.contains(end)) return "true";
    if (bounds[end].is_number()) return fmt::format("ctid {} '({},0)'", relation, bounds[end].get<std::int64_t>());
    return fmt::format("({}) {} ({})", key_columns(schema), relation, key_values(bounds[end]));
  };
  return compare("from", ">=") + " AND " + compare("to", "<");
}

std::string bucket_condition(const TableSchema& schema, const std::string& chunk, const std::vector<int>& buckets) {
  return fmt::format("{} AND {} IN ({})", chunk_condition(schema, chunk), bucket_of(schema),
                     join(buckets, ",", [](int bucket) { return std::to_string(bucket); }));
}

Result<std::map<int, Checksum>> bucket_checksums(Connection& connection, const TableSchema& schema,
                                                 std::string_view method, const std::string& from_where) {
  const std::string hash = method == kBinaryChecksums ? binary_hash_of(schema) : hash_of(schema, schema.all_columns());
  // The planner takes the buckets for as many as the rows, and would sort or compile for that.
  const Rows rows = HR_TRY(connection.run(
      fmt::format("SET LOCAL enable_sort = off; SET LOCAL jit = off; SELECT {}, count(*), sum({}) {} GROUP BY 1",
                  bucket_of(schema), hash, from_where)));
  std::map<int, Checksum> sums;
  for (int i = 0; i < rows.size(); ++i)
    sums[static_cast<int>(rows.integer(i, 0))] = {rows.integer(i, 1), rows.text(i, 2)};
  return sums;
}

}  // namespace headrace::postgres
