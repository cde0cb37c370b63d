#include "engine/table_check.h"

#include <algorithm>
#include <future>

#include "core/failpoint.h"
#include "core/recast.h"
#include "core/retry.h"
#include "engine/current_rows.h"
#include "engine/overtaken.h"
#include "engine/poll/source.h"

namespace headrace::engine {
namespace {

constexpr std::size_t kMostKeysToRepair = 20'000;
// With a source whose log cannot be read.
constexpr Duration kPatience{10'000};

using Side = RowComparison::Side;

Compared compared_columns(const Subject& subject) {
  Compared columns = subject.binding.schema->all_columns();
  if (const auto& projection = subject.binding.projection)
    std::erase_if(columns, [&](std::size_t i) { return projection->shape().query.lineage()[i].changeable; });
  return columns;
}

// Text and enums may sort otherwise in the target, where the source's ranges would then overlap.
bool has_portable_ranges(const TableSchema& schema) {
  return !schema.key.empty() && std::ranges::none_of(schema.key, [&](std::size_t i) {
    return schema.columns[i].kind == Kind::text || schema.columns[i].kind == Kind::literal;
  });
}

// At the same time. The first one's error counts most.
Status both(const std::function<Status()>& first, const std::function<Status()>& second) {
  auto other = std::async(std::launch::async, second);
  const Status own = first();
  const Status others = other.get();
  return own ? others : own;
}

class Check {
 public:
  Check(const JobContext& job, const Subject& subject, Snapshot* snapshot, const std::function<Pace()>& new_pace,
        std::stop_token stop)
      : job_(job),
        subject_(subject),
        generation_(subject.generation),
        target_{.name = subject.table, .schema = subject.binding.schema},
        snapshot_(snapshot),
        new_pace_(new_pace),
        stop_(std::move(stop)),
        comparison_(target_.schema, compared_columns(subject)) {}

  Result<CheckResult> run(bool throttled) {
    if (job_.plan.source.traits.polls) HR_TRY(await_comparison());
    sink_ = HR_TRY(subject_.group->sink->open(stop_));
    source_ = HR_TRY(job_.catalog.schema(generation_.object, generation_.read_as->version));
    if (snapshot_ != nullptr) chunks_ = HR_TRY(snapshot_->plan(source_, has_usable_key(*source_)));
    auto* ours = snapshot_ == nullptr ? nullptr : extension<RangeChecksums>(*snapshot_);
    auto* theirs = extension<RangeChecksums>(*sink_);
    const bool as_it_is =
        target_.schema == source_ && std::ranges::all_of(source_->columns, &std::string::empty, &Column::mask);
    // Within a single range nothing could wait.
    const bool one_range = !has_portable_ranges(*source_);
    std::string_view method;
    if (ours != nullptr && theirs != nullptr && as_it_is && !(throttled && one_range))
      method = HR_TRY(shared_method(*ours, *theirs));
    if (!method.empty() && one_range) chunks_ = {""};
    HR_TRY(method.empty() ? narrow_here() : narrow_in_servers(*ours, *theirs, method));
    failpoint("verify.compared");
    if (HR_TRY(comparison_.compare())) HR_TRY(excuse_changes_in_flight());
    HR_TRY(comparison_.report(subject_.lacks_history, result_.verdict, result_.keys, kMostKeysToRepair));
    return std::move(result_);
  }

 private:
  Status take_all(Side side, const Batch& batch) {
    const std::scoped_lock lock(mutex_);
    for (std::size_t row = 0; row < batch.rows(); ++row) HR_TRY(comparison_.add(side, batch, row));
    return {};
  }

  // Empty if there is none.
  Result<std::string_view> shared_method(RangeChecksums& source, RangeChecksums& target) const {
    const auto offered = HR_TRY(source.checksum_methods({.name = source_->name, .schema = source_}));
    const auto found = std::ranges::find_first_of(offered, HR_TRY(target.checksum_methods(target_)));
    return found == offered.end() ? "" : *found;
  }

  Status narrow_in_servers(RangeChecksums& source, RangeChecksums& target, std::string_view method) {
    const TargetTable original{.name = source_->name, .schema = source_};
    const Pace pace = new_pace_();
    std::int64_t done = 0;
    for (const std::string& range : chunks_) {
      std::map<int, Checksum> expected;
      std::map<int, Checksum> actual;
      HR_TRY(both(
          [&] {
            return source.checksums(original, range, method).transform([&](auto sums) { expected = std::move(sums); });
          },
          [&] {
            return target.checksums(target_, range, method).transform([&](auto sums) { actual = std::move(sums); });
          }));
      std::int64_t rows = 0;
      for (const auto& [bucket, sum] : expected) {
        rows += sum.rows;
        actual.try_emplace(bucket);
      }
      std::vector<int> buckets;
      for (const auto& [bucket, sum] : actual) {
        if (expected[bucket] != sum) buckets.push_back(bucket);
      }
      result_.verdict.rows += rows;
      HR_TRY(pace(done += rows));
      if (buckets.empty()) continue;
      failpoint("verify.buckets_differ");
      HR_TRY(both(
          [&] {
            return source.read_buckets(original, range, buckets,
                                       std::bind_front(&Check::take_all, this, Side::expected));
          },
          [&] {
            return target.read_buckets(target_, range, buckets, std::bind_front(&Check::take_all, this, Side::actual));
          }));
      HR_TRY(pace(done += rows));
    }
    return {};
  }

  Status narrow_here() {
    const auto& projection = subject_.binding.projection;
    if (snapshot_ == nullptr && projection && projection->keeps_last_rows())
      overtaken_ = HR_TRY(Overtaken::find(job_.raw, generation_, rows_as_of_, *projection));
    Tally expected(compared_columns(subject_));
    Tally actual = expected;
    HR_TRY(read_both([&](Side side, const Batch& batch) {
      (side == Side::expected ? expected : actual).add(batch);
      return Status{};
    }));
    result_.verdict.rows = expected.rows();
    if (expected.equals(actual)) return {};
    return read_both([&](Side side, const Batch& batch) -> Status {
      const std::vector<std::size_t> rows = expected.rows_in_doubt(batch, actual);
      const std::scoped_lock lock(mutex_);
      for (const std::size_t row : rows) HR_TRY(comparison_.add(side, batch, row));
      return {};
    });
  }

  Status read_both(const std::function<Status(Side, const Batch&)>& visit) {
    TableReader* reader = HR_TRY(require<TableReader>(*sink_, "read its tables back"));
    const auto paced = [&](auto take) {
      return [take, pace = new_pace_(), rows = std::int64_t{0}](const Batch& batch) mutable -> Status {
        HR_TRY(take(batch));
        return pace(rows += static_cast<std::int64_t>(batch.rows()));
      };
    };
    const auto expect = [&](const Batch& batch) -> Status {
      const Batch rows = recast(batch, generation_.read_as);
      const auto& projection = subject_.binding.projection;
      return visit(Side::expected, projection ? overtaken_.left_out_of(HR_TRY(projection->rows(rows))) : rows);
    };
    return both([&] { return read_source(paced(expect)); },
                [&] {
                  return reader->read_back(target_, {},
                                           paced([&](const Batch& batch) { return visit(Side::actual, batch); }));
                });
  }

  Status read_source(const BatchVisitor& visit) {
    const bool masks = !std::ranges::all_of(source_->columns, &std::string::empty, &Column::mask);
    for (const std::string& chunk : chunks_) {
      HR_TRY(snapshot_->read(source_, chunk, [&](const Batch& batch) -> Status {
        return visit(masks ? HR_TRY(job_.intake.admit(batch, source_, {})) : batch);
      }));
    }
    if (snapshot_ != nullptr) return {};
    const std::shared_lock reading = job_.board.raw_gate.enter();
    HR_TRY(check_history());
    CurrentRows rows(job_.raw, generation_, rows_as_of_);
    while (const auto batch = HR_TRY(rows.next())) {
      if (batch->rows() != 0) HR_TRY(visit(*batch));
    }
    return {};
  }

  [[nodiscard]] Status check_history() const {
    const store::Generation now = HR_TRY(job_.catalog.generations(generation_.object)).back();
    if (now.number != generation_.number || now.steps.size() != generation_.steps.size() || now.broken_at)
      return fail(ErrorKind::unavailable, "its schema changed meanwhile, or it is being loaded anew");
    if (now.pruned_through > subject_.cursor) return fail(ErrorKind::unavailable, "the raw zone was pruned meanwhile");
    return {};
  }

  Status await_capture() {
    const Position end = HR_TRY(job_.source.end_of_log(stop_));
    const Pace pace = new_pace_();
    Clock::time_point sound_at = Clock::now();
    for (job_.board.awaited.set(end); !job_.reached(end);) {
      const std::string trouble = job_.board.source_trouble.get();
      if (trouble.empty()) sound_at = Clock::now();
      if (Clock::now() - sound_at > kPatience) return fail(ErrorKind::unavailable, trouble);
      HR_TRY(pace(0));
      if (!sleep_for(Duration{10}, stop_)) return stopped();
    }
    return {};
  }

  // A change that is undone before the next poll would never be excused. So the raw zone is compared with the source,
  // and then stands for it.
  Status await_comparison() {
    HR_TRY(require<poll::PollingSource>(job_.source, "be polled"))->want_comparison(generation_.object);
    HR_TRY(await_capture());
    auto troubles = job_.board.set_aside.get();
    if (troubles.contains(generation_.object)) return fail(ErrorKind::rejected, troubles[generation_.object]);
    rows_as_of_ = job_.raw_end().last_id;
    return {};
  }

  Status excuse_changes_in_flight() {
    if (snapshot_ != nullptr) HR_TRY(await_capture());
    const std::shared_lock reading = job_.board.raw_gate.enter();
    const RowId end = result_.checked_through = job_.raw_end().last_id;
    HR_TRY(check_history());
    const auto excuse = [&](const Batch& changes) -> Status {
      result_.verdict.in_flight += HR_TRY(comparison_.excuse(changes));
      return {};
    };
    const auto take = [&](const store::Slab& slab) -> Status {
      for (const Batch& stored : slab) {
        const Batch batch = recast(stored, generation_.read_as);
        const auto& projection = subject_.binding.projection;
        KeyClaims claims;
        HR_TRY(projection ? projection->changes(job_.raw, generation_, {batch}, claims, excuse) : excuse(batch));
      }
      return stop_.stop_requested() ? stopped() : Status{};
    };
    for (RowId after = subject_.cursor; after < end;)
      after = HR_TRY(job_.raw.read({.after = after, .through = end, .objects = {generation_.object}}, take)).last_id;
    return {};
  }

  const JobContext& job_;
  const Subject& subject_;
  const store::Generation& generation_;
  TargetTable target_;
  Snapshot* snapshot_;
  const std::function<Pace()>& new_pace_;
  std::stop_token stop_;

  std::unique_ptr<ChangeSink> sink_;
  RowId rows_as_of_ = subject_.cursor;  // without a snapshot
  SchemaPtr source_;
  std::vector<std::string> chunks_;
  Overtaken overtaken_;
  std::mutex mutex_;
  RowComparison comparison_;
  CheckResult result_;
};

}  // namespace

Result<CheckResult> check_table(const JobContext& job, const Subject& subject, Snapshot* snapshot,
                                const std::function<Pace()>& new_pace, bool throttled, const std::stop_token& stop) {
  return Check(job, subject, snapshot, new_pace, stop).run(throttled);
}

}  // namespace headrace::engine
