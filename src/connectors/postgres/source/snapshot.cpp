#include "connectors/postgres/source/snapshot.h"

#include <nlohmann/json.hpp>

#include <mutex>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/ranges.h"
#include "connectors/postgres/source/table_query.h"
#include "core/hash.h"

namespace headrace::postgres {
namespace {

constexpr std::int64_t kMostChunks = 10'000;
// Where the key's order is unlike that of the pages, every chunk visits most of the table.
constexpr std::int64_t kMostScatteredChunks = 16;
constexpr double kSampledPagesInChunk = 30;

std::string begin_in(const std::string& snapshot) {
  return fmt::format(
      "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT {}; "
      "SET LOCAL max_parallel_workers_per_gather = 0",
      literal(snapshot));
}

std::vector<std::string> chunks_between(const std::vector<nlohmann::json>& bounds) {
  std::vector<std::string> chunks;
  for (std::size_t i = 0; i <= bounds.size(); ++i) {
    nlohmann::json chunk = nlohmann::json::object();
    if (i > 0) chunk["from"] = bounds[i - 1];
    if (i < bounds.size()) chunk["to"] = bounds[i];
    chunks.push_back(chunk.dump());
  }
  return chunks;
}

// Keys that cut a sample of the table into equal parts. The server orders them, as it will compare them.
Result<std::vector<nlohmann::json>> key_bounds(Connection& connection, const TableQuery& query,
                                               const TableSchema& schema, std::int64_t chunks, std::int64_t pages) {
  const double percent = std::min(100.0, 100 * kSampledPagesInChunk * static_cast<double>(chunks) /
                                             static_cast<double>(std::max<std::int64_t>(pages, 1)));
  const auto name = [](std::size_t i) { return fmt::format("k{}", i); };
  const Rows rows = HR_TRY(connection.run(fmt::format(
      "SELECT {0} FROM (SELECT {1}, row_number() OVER (ORDER BY {1}), count(*) OVER () {2}) s({0}, place, total) "
      "WHERE place * {3} / total <> (place - 1) * {3} / total AND place < total ORDER BY place",
      join(schema.key, ", ", name), key_columns(schema),
      query.from_where("true", fmt::format("TABLESAMPLE SYSTEM ({})", percent)), chunks)));
  std::vector<nlohmann::json> bounds(static_cast<std::size_t>(rows.size()));
  for (int i = 0; i < rows.size(); ++i) {
    for (int column = 0; column < rows.columns(); ++column) bounds[i].push_back(rows.text(i, column));
  }
  return bounds;
}

class ExportedSnapshot final : public Snapshot, public RangeChecksums {
 public:
  ExportedSnapshot(SourceSettings settings, std::stop_token stop, ConnectionPtr holder, std::string name, Lsn position)
      : settings_(std::move(settings)),
        stop_(std::move(stop)),
        holder_(std::move(holder)),
        name_(std::move(name)),
        position_(position) {}

  [[nodiscard]] Position position() const override { return position_.position(); }

  Result<std::vector<std::string>> plan(const SchemaPtr& schema, bool by_key) override {
    std::vector<nlohmann::json> bounds;
    HR_TRY(in_snapshot(schema, [&](Connection& connection, TableQuery& query) -> Status {
      bounds = HR_TRY(find_bounds(connection, query, *schema, by_key));
      return {};
    }));
    return chunks_between(bounds);
  }

  Result<Position> read(const SchemaPtr& schema, const std::string& chunk, const BatchVisitor& visit) override {
    HR_TRY(read_where(schema, chunk_condition(*schema, chunk), visit));
    return position();
  }

  Result<std::vector<std::string_view>> checksum_methods(const TargetTable& /*table*/) override {
    return std::vector{kBinaryChecksums, kTextChecksums};
  }

  Result<std::map<int, Checksum>> checksums(const TargetTable& table, const std::string& range,
                                            std::string_view method) override {
    std::map<int, Checksum> sums;
    HR_TRY(in_snapshot(table.schema, [&](Connection& connection, TableQuery& query) -> Status {
      sums = HR_TRY(
          bucket_checksums(connection, *table.schema, method, query.from_where(chunk_condition(*table.schema, range))));
      return query.check_not_rewritten();
    }));
    return sums;
  }

  Status read_buckets(const TargetTable& table, const std::string& range, const std::vector<int>& buckets,
                      const BatchVisitor& visit) override {
    return read_where(table.schema, bucket_condition(*table.schema, range, buckets), visit);
  }

 private:
  Status read_where(const SchemaPtr& schema, const std::string& condition, const BatchVisitor& visit) {
    return in_snapshot(schema, [&](Connection& /*connection*/, TableQuery& query) -> Status {
      HR_TRY(query.read(condition, Op::snapshot, position_.text(), visit));
      return query.check_not_rewritten();
    });
  }

  // Each piece of work has a transaction, and so holds its table's lock, only for as long as it takes.
  Status in_snapshot(const SchemaPtr& schema, const std::function<Status(Connection&, TableQuery&)>& work) {
    ConnectionPtr connection = take_idle();
    if (!connection) connection = HR_TRY(Connection::open(settings_.endpoint, stop_));
    if (const auto begun = connection->run(begin_in(name_)); !begun) {
      return fail(ErrorKind::unavailable, "the snapshot is gone: " + begun.error().cause);
    }
    TableQuery query = HR_TRY(TableQuery::open(*connection, schema));
    HR_TRY(work(*connection, query));
    HR_TRY(connection->run("COMMIT"));
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(connection));
    return {};
  }

  ConnectionPtr take_idle() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    ConnectionPtr connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  Result<std::vector<nlohmann::json>> find_bounds(Connection& connection, const TableQuery& query,
                                                  const TableSchema& schema, bool by_key) const {
    const Rows size = HR_TRY(connection.query(
        R"(
        SELECT sum(pg_table_size(t)), sum(pg_relation_size(t) / page), max(pg_relation_size(t) / page),
               has_table_privilege($1::oid, 'SELECT'),
               (SELECT min(abs(correlation)) < 0.5 FROM pg_stats WHERE (schemaname, tablename, attname) = ($2, $3, $4))
        FROM (SELECT $1::oid::regclass UNION SELECT relid FROM pg_partition_tree($1::oid)) tree(t),
             (SELECT current_setting('block_size')::int) block(page))",
        {schema.origin, schema.name.schema, schema.name.table, by_key ? schema.columns[schema.key.front()].name : ""}));
    const std::int64_t chunks = std::min((size.integer(0, 0) + settings_.chunk_bytes - 1) / settings_.chunk_bytes,
                                         size.boolean(0, 4) ? kMostScatteredChunks : kMostChunks);
    std::vector<nlohmann::json> bounds;
    if (chunks < 2) return bounds;
    if (by_key) return key_bounds(connection, query, schema, chunks, size.integer(0, 1));
    // An account with rights on single columns may not name ctid.
    const std::int64_t pages = size.boolean(0, 3) ? size.integer(0, 2) : 0;
    const std::int64_t step = (pages / chunks) + 1;
    for (std::int64_t page = step; page < pages; page += step) bounds.emplace_back(page);
    return bounds;
  }

  SourceSettings settings_;
  std::stop_token stop_;
  ConnectionPtr holder_;
  std::string name_;
  Lsn position_;
  std::mutex mutex_;
  std::vector<ConnectionPtr> idle_;
};

}  // namespace

Result<std::unique_ptr<Snapshot>> import_snapshot(const SourceSettings& settings, const NewSlot& slot,
                                                  const std::stop_token& stop) {
  ConnectionPtr holder = HR_TRY(Connection::open(settings.endpoint, stop));
  std::string name = HR_TRY(holder->run(begin_in(slot.snapshot) + "; SELECT pg_export_snapshot()")).text(0, 0);
  return std::make_unique<ExportedSnapshot>(settings, stop, std::move(holder), std::move(name), slot.start);
}

Result<std::unique_ptr<Snapshot>> open_snapshot(const SourceSettings& settings, const std::stop_token& stop) {
  const ConnectionPtr replication =
      HR_TRY(Connection::open(settings.endpoint, stop, Connection::Protocol::replication));
  const std::string name = "headrace_snapshot_" + random_hex(6);
  auto snapshot = HR_TRY(import_snapshot(settings, HR_TRY(create_slot(*replication, name, true)), stop));
  HR_TRY(replication->run("DROP_REPLICATION_SLOT " + quote(name)));
  return snapshot;
}

}  // namespace headrace::postgres
