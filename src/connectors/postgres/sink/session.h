// One connection to a PostgreSQL target. In each transaction a table is locked against ALTER and compared with what we
// know of it before its first row is written, so that no value is ever coerced to a type that changed meanwhile.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>

#include "connectors/postgres/sink/copy.h"
#include "connectors/postgres/sink/ledger.h"
#include "connectors/postgres/sink/rows.h"
#include "spi/alteration.h"
#include "spi/sink.h"
#include "spi/verification.h"
#include "spi/workers.h"

namespace headrace::postgres {

// What the sessions of one sink share.
struct SinkContext {
  Endpoint endpoint;
  std::string pipeline;
  std::atomic<Fence> fence;  // the latest that one of them claimed
};

class SinkSession final : public ChangeSink,
                          public Bookkeeping,
                          public TableLoader,
                          public TableAlterer,
                          public TableReader,
                          public RangeChecksums,
                          public JointTruncation,
                          public PartitionBooks,
                          public ValueScreen {
 public:
  static Result<std::unique_ptr<ChangeSink>> open(std::shared_ptr<SinkContext> context, std::stop_token stop);
  SinkSession(std::shared_ptr<SinkContext> context, std::stop_token stop, ConnectionPtr connection);

  Status begin() override;
  Status write(const TargetTable& table, const Batch& batch) override;
  Status commit(const Progress& progress) override;
  void abort() override;
  Status truncate(const std::vector<TargetTable>& tables) override;

  Result<Ledger> read() override;
  Result<Fence> claim(const Claim& claim) override;
  Status forget() override;

  Result<TableFacts> inspect(const TargetTable& table) override;
  Status begin_load(const TargetTable& table, Load load) override;
  Status load(const TargetTable& table, const Batch& batch) override;
  Status finish_load(const TargetTable& table) override;

  Result<AlterPlan> plan_change(const TableChange& change) override;
  Result<std::vector<std::string>> sketch(const TableChange& change) override;
  Status alter_table(const TableChange& change, const AlterPlan& plan) override;

  Status read_back(const TargetTable& table, const CellMatch& match, const BatchVisitor& visit) override;
  Result<std::vector<std::string_view>> checksum_methods(const TargetTable& table) override;
  Result<std::map<int, Checksum>> checksums(const TargetTable& table, const std::string& range,
                                            std::string_view method) override;
  Status read_buckets(const TargetTable& table, const std::string& range, const std::vector<int>& buckets,
                      const BatchVisitor& visit) override;

  [[nodiscard]] bool may_refuse(const TableSchema& schema, const Column& column) const override;
  Result<std::vector<BadValue>> find_bad_values(const TargetTable& table, const Batch& batch) override;
  Status allow_nulls(const TargetTable& table) override;

  Result<std::vector<PartitionMark>> claim_partitions(const std::string& group,
                                                      const std::vector<PartitionMark>& partitions) override;
  Result<bool> has_written(const std::string& group, const std::string& table) override;
  Status commit_partitions(const std::string& group, const std::vector<Advance>& advances) override;
  Status in_turn(const std::function<Status()>& work) override;

 private:
  struct KnownTable {
    KnownTable(std::string catalog_signature, FittedTable fitted, StatementQueue& queue)
        : signature(std::move(catalog_signature)), table(std::move(fitted)), rows(queue, table) {}

    std::string signature;  // changes with the table's definition
    FittedTable table;
    RowWriter rows;
  };

  // A load that this transaction began.
  struct OpenLoad {
    bool reshapes = false;
    std::string stage;  // where the rows go first, if only the difference is applied
  };

  struct Transaction {
    bool begun = false;    // BEGIN travels with the first statement
    bool ordered = false;  // constraints are deferred, and the search path is the database's own
    std::set<TableName> checked;
    std::map<TableName, OpenLoad> loads;
    std::optional<CopyIn> copy;
    TableName copying;
  };

  Status queue_begin();
  Status end_copy();
  // Leaves the connection in the transaction and free for any statement.
  Status settle();
  Status serve_triggers();
  Status alter(const TargetTable& table, const std::string& script);
  Result<TargetShape> read_shape(const TableName& name);
  Result<KnownTable*> checked_table(const TargetTable& table);
  template <typename T>
  Result<T> as_bookkeeping(Result<T> result);
  // Adds the way out to a server's refusal.
  static Status explained(const TargetTable& table, Status status);

  Status write_changes(const TargetTable& table, const Batch& batch);
  Status make_prerequisites(const TargetTable& table, const TargetShape& shape);
  Status prepare_load(const TargetTable& table, Load load);
  Status load_rows(const TargetTable& table, const Batch& batch);
  Status complete_load(const TargetTable& table);
  Result<std::string> begin_reading(const TargetTable& table, const std::string& condition);
  Status read_where(const TargetTable& table, const std::string& condition, const BatchVisitor& visit);

  std::shared_ptr<SinkContext> context_;
  std::stop_token stop_;
  ConnectionPtr connection_;
  StatementQueue queue_;
  TargetLedger ledger_;
  std::map<TableName, std::unique_ptr<KnownTable>> known_;
  Transaction transaction_;
};

}  // namespace headrace::postgres
