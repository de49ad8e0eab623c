#include "analysis/sql/tables.h"

#include <fmt/core.h>

#include <array>
#include <mutex>

#include "analysis/stats/subtotals.h"
#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"
#include "model/fields.h"
#include "model/sample_fields.h"

namespace dio::sql {
namespace {

using In = const Reading&;

constexpr std::string_view kInteger = "INTEGER";
constexpr std::string_view kText = "TEXT";
// Only for a column that cannot be null does SQLite turn min() into an order that an index can serve.
constexpr std::string_view kKey = "INTEGER NOT NULL";

// Signed, as in the event document.
template <class T>
Value number(T value, bool present = true) {
  return present ? Value(static_cast<int64_t>(value)) : Value();
}

Value word(std::string_view text) { return text.empty() ? Value() : Value(text); }

Value seconds_into(const Trace& trace, int64_t time_ns) {
  const auto since = static_cast<uint64_t>(time_ns) - static_cast<uint64_t>(trace.source.info().start_ns);
  return static_cast<double>(static_cast<int64_t>(since)) / kSecond;
}

Value seconds(In in) { return seconds_into(in.trace, in.event.time_ns); }

Value end_ns(In in) {
  return number(static_cast<uint64_t>(in.event.time_ns) + in.event.duration_ns, in.event.has(Event::kHasDuration));
}

Value bytes(In in) {
  return number(in.event.bytes(), in.event.call->transfer != Transfer::none && in.event.has(Event::kHasResult));
}

Value error(In in) { return in.event.failed() ? word(in.scratch = error_name(in.event.ret)) : Value(); }

Value args(In in) {
  in.trace.encode_args(in.scratch, in.event);
  return word(in.scratch);
}

// The columns that are not fields of the document.
constexpr auto kDerived = std::to_array<Column>({
    {"time_ns", kKey, nullptr, [](In in) { return number(in.event.time_ns); }, "",
     "the entry, in nanoseconds since 1970"},
    {"seconds", "REAL NOT NULL", nullptr, seconds, "", "the entry, in seconds since the trace began"},
    {"end_ns", kInteger, nullptr, end_ns, "", "`time_ns + duration_ns`"},
    {"transfer", kText, nullptr, [](In in) { return word(name_of(in.event.transfer())); }, "",
     "`read`, `write` or `copy`, for a call that moves data"},
    {"bytes", kInteger, nullptr, bytes, "", "the bytes moved"},
    {"error", kText, nullptr, error, "", "a failure's name, such as `ENOENT`"},
    {"args", kText, nullptr, args, "", "the other arguments as JSON, as in `args ->> 'whence'`"},
});

// Scripts may go by position, so these stay first.
constexpr std::string_view kFirstColumns =
    "sequence,time_ns,seconds,timestamp,duration_ns,end_ns,call,source,category,transfer,pid,tid,parent_pid,uid,"
    "process,thread,title,container,cpu,path,label,file_type,file_tag,inode,device,filesystem,path2,file_tag2,fd,"
    "offset,size,ret,bytes,error,disk_read_bytes,uring_mode,exit_code,deleted,path_truncated,offset_uncertain,"
    "unfinished,args";

std::string_view type_of(const EventField& field) {
  if (field.column == "sequence") return kKey;
  if (field.type == FieldType::time) return "TEXT NOT NULL";
  return is_number(field) || field.type == FieldType::boolean || field.type == FieldType::decimal ? kInteger : kText;
}

std::vector<Column> event_columns() {
  std::vector<Column> columns(kDerived.begin(), kDerived.end());
  for (const EventField& field : kEventFields) {
    if (!field.column.empty()) columns.push_back({field.column, type_of(field), &field, nullptr, "", field.meaning});
  }
  const auto first = split(kFirstColumns, ',');
  auto next = columns.begin();
  for (const std::string_view name : first) {
    const auto column = std::ranges::find(next, columns.end(), name, &Column::name);
    if (column != columns.end()) next = std::rotate(next, column, column + 1);
  }
  return columns;
}

constexpr Column summed(std::string_view name, std::string_view type, std::string_view formula) {
  return {name, type, nullptr, nullptr, formula};
}

// `files` and `threads` end in the same figures.
template <class... Own>
constexpr auto with_figures(Own... own) {
  return std::array{
      own...,
      summed("events", kInteger, "total(events)"),
      summed("errors", kInteger, "total(errors)"),
      summed("reads", kInteger, "total(reads)"),
      summed("writes", kInteger, "total(writes)"),
      summed("read_bytes", kInteger, "total(read_bytes)"),
      summed("written_bytes", kInteger, "total(written_bytes)"),
      summed("disk_read_bytes", kInteger, "total(disk_read_bytes)"),
      summed("duration_ns", kInteger, "total(duration_ns)"),
      summed("first_ns", kInteger, "min(first_ns)"),
      summed("last_ns", kInteger, "max(last_ns)"),
  };
}

constexpr auto kFiles = with_figures(
    summed("path", kText, "path"), summed("file_type", kText, "latest(file_type, last_ns)"),
    summed("filesystem", kText, "latest(filesystem, last_ns)"), summed("lives", kInteger, "count(DISTINCT file_tag)"));

constexpr auto kThreads =
    with_figures(summed("pid", kInteger, "pid"), summed("tid", kInteger, "tid"),
                 summed("process", kText, "latest(process, last_ns)"),
                 summed("thread", kText, "latest(thread, last_ns)"), summed("title", kText, "latest(title, last_ns)"));

std::vector<Column> sample_columns(Sample::Kind kind) {
  std::vector<Column> columns = {summed("time_ns", kInteger, "time_ns"), summed("seconds", "REAL", "seconds")};
  for (const SampleField& field : kSampleFields) {
    if (field.is_of(kind)) columns.push_back(summed(field.name, field.text != nullptr ? kText : kInteger, field.name));
  }
  return columns;
}

// Fills the table `subtotals` for SQLite to group, which it can do for more rows than fit in memory.
class SubtotalWriter {
 public:
  explicit SubtotalWriter(sqlite3* database) : database_(database) {}

  Result<> start(const std::string& columns) {
    DIO_TRY(execute(database_, fmt::format("BEGIN; CREATE TABLE subtotals({})", columns)));
    const std::vector<std::string> parameters(split(columns, ',').size(), "?");
    const std::string text = fmt::format("INSERT INTO subtotals VALUES ({})", join(parameters, ","));
    std::string_view rest = text;
    DIO_ASSIGN(insert_, prepare(database_, rest));
    return {};
  }

  void add(const Value& value) {
    ++index_;
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      sqlite3_bind_text64(insert_.get(), index_, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    } else if (const auto* integer = std::get_if<int64_t>(&value)) {
      sqlite3_bind_int64(insert_.get(), index_, *integer);
    } else if (const auto* real = std::get_if<double>(&value)) {
      sqlite3_bind_double(insert_.get(), index_, *real);
    } else {
      sqlite3_bind_null(insert_.get(), index_);
    }
  }
  void add_sum(uint64_t sum) { add(number(std::min<uint64_t>(sum, INT64_MAX))); }

  void end_row() {
    index_ = 0;
    if (status_ && sqlite3_step(insert_.get()) != SQLITE_DONE) status_ = last_error(database_);
    sqlite3_reset(insert_.get());
  }

  // `read` is the outcome of reading the trace.
  Result<> finish(const Result<>& read) {
    if (!read) return Error{.cause = read.error().message(), .code = SQLITE_ABORT};
    DIO_TRY(status_);
    return execute(database_, "COMMIT");
  }

 private:
  sqlite3* database_;
  Statement insert_;
  int index_ = 0;
  Result<> status_;
};

Result<> load_samples(SubtotalWriter& writer, const Trace& trace, const Table& table) {
  std::vector<std::string> names(table.columns.size());
  std::ranges::transform(table.columns, names.begin(), [](const Column& column) { return std::string(column.name); });
  DIO_TRY(writer.start(join(names, ",")));
  std::string escaped;
  return writer.finish(trace.source.each_sample([&](const Sample& sample) {
    if (sample.kind != table.samples) return;
    writer.add(sample.time_ns);
    writer.add(seconds_into(trace, sample.time_ns));
    for (const SampleField& field : kSampleFields) {
      if (!field.is_of(sample.kind)) continue;
      if (field.text != nullptr) append_name(escaped.erase(), sample.*field.text);
      field.text != nullptr ? writer.add(word(escaped)) : writer.add_sum(sample.*field.number);
    }
    writer.end_row();
  }));
}

}  // namespace

Value Column::read(const Reading& in) const {
  if (field == nullptr) return derive(in);
  const FieldValue value = field->access.get(in.trace.source.info(), in.event);
  if (field->type == FieldType::boolean) return number(value.present);
  if (!value.present) return {};
  if (type.front() == kInteger.front()) return number(value.number);
  if (field->type == FieldType::word) return value.text;
  if (field->type == FieldType::frames) return word(in.scratch = frames_json(*in.event.stack).str());
  value.text.empty() ? append_field_text(in.scratch, *field, value) : append_name(in.scratch, value.text);
  return word(in.scratch);
}

std::span<const Table> tables() {
  static const std::vector<Column> kEvents = event_columns();
  static const std::array kSamples = {sample_columns(Sample::Kind::thread), sample_columns(Sample::Kind::device),
                                      sample_columns(Sample::Kind::device_user)};
  static const auto kTables = std::to_array<Table>({
      {"events", kEvents},
      {"files", kFiles, "path,file_type,filesystem,file_tag", "path"},
      {"threads", kThreads, "pid,tid,process,thread,title", "pid, tid"},
      {"thread_times", kSamples[0], "", "rowid", Sample::Kind::thread},
      {"devices", kSamples[1], "", "rowid", Sample::Kind::device},
      {"device_users", kSamples[2], "", "rowid", Sample::Kind::device_user},
  });
  return kTables;
}

Result<> load_subtotals(sqlite3* database, const Trace& trace, const Table& table) {
  SubtotalWriter writer(database);
  if (table.samples) return load_samples(writer, trace, table);
  DIO_TRY(
      writer.start("events,errors,reads,writes,read_bytes,written_bytes,disk_read_bytes,duration_ns,first_ns,last_ns," +
                   std::string(table.described_by)));
  std::vector<const Column*> described_by;
  for (const std::string_view name : split(table.described_by, ','))
    described_by.push_back(&*std::ranges::find(tables().front().columns, name, &Column::name));
  std::string scratch;
  // `example` has the subtotal's thread or file.
  const auto add = [&](const stats::Subtotal& subtotal, const Event& example) {
    if (subtotal.empty()) return;
    const stats::Figures& sums = subtotal.figures;
    for (const uint64_t sum : {sums.count, sums.errors, sums.reads, sums.writes, sums.read_bytes, sums.written_bytes,
                               sums.disk_read_bytes, sums.total_ns}) {
      writer.add_sum(sum);
    }
    writer.add(subtotal.first_ns);
    writer.add(subtotal.last_ns);
    for (const Column* column : described_by) writer.add(column->read({trace, example, scratch.erase()}));
    writer.end_row();
  };
  std::vector<stats::Subtotals> subtotals(trace.source.workers());
  std::mutex mutex;
  const Result<> read = trace.source.each_batch([&](size_t worker, const EventBatch& batch) {
    subtotals[worker].sum(batch, [](const Event&, stats::Outcome) {});
    const std::scoped_lock lock(mutex);
    for (size_t index = 0; table.name == "threads" && index < batch.threads.size(); ++index) {
      add(subtotals[worker].threads[index], {.thread = &batch.threads[index]});
    }
    for (size_t index = 0; table.name == "files" && index < batch.files.size(); ++index) {
      File file = batch.files[index];
      file.path = stats::file_name(&file);
      if (!file.path.empty()) add(subtotals[worker].files[index], {.file = &file});
    }
  });
  return writer.finish(read);
}

}  // namespace dio::sql
