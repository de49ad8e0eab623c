# Judges the facts that scripts/endurance has gathered: a line for each check, which starts with "ok" or "FAILED".

def check(holds; words): (if holds then "ok      " else "FAILED  " end) + words;
def median: sort | .[length / 2 | floor];

# Compares the first third of the samples after the warm-up with the last.
def flat(figure; name; slack):
  [.samples[] | select(.warm) | figure] as $all
  | ($all | length / 3 | floor) as $third
  | if $third == 0 then check(false; "\(name): too few samples") else
      ($all[:$third] | median) as $early
      | ($all[-$third:] | median) as $late
      | check($late <= $early + slack; "\(name): \($early), then \($late); at most \($all | max)")
    end;

(.made | add) as $made
| (.stored | add // 0) as $stored
| (.summary.lost_by_cause.overwritten // 0) as $overwritten
| (.summary.events + $overwritten) as $recorded
# This count covers untraced tasks too, so it only bounds the loss.
| (.summary.lost_by_cause.skipped_hooks // 0) as $skipped
| (.summary.lost - $overwritten - $skipped) as $lost
| .export.overwritten as $unshipped
| [.made as $counts | .stored | to_entries[] | select(.value > ($counts[.key] // 0)) | .key] as $surplus

| check(.status == 0 and .summary.complete;
        "record exited with \(.status), after \(.restarts) restarts of the backend"),
  flat(.memory_kib; "resident KiB"; 2048),
  flat(.bpf_kib; "KiB in BPF maps"; 256),
  flat(.threads; "threads"; 0),
  flat(.descriptors - .sockets; "descriptors other than sockets"; 0),
  # To the backend: four for events, two for rollups, one for the catalog and one for other requests. Then the
  # unwinder's, the metrics' listener and a scrape.
  (([.samples[].sockets] | max) as $most | check($most <= 11; "sockets: at most \($most)")),
  flat(.series; "metric series"; 100),
  check(all(.samples[] | select(.warm); .series > 0); "every scrape was answered"),
  flat(.disk_kib; "KiB of the trace and its snapshots"; .keep_bytes / 1024),
  # The file, a budget of four times its size, and the snapshot that was last asked for.
  check(([.samples[].disk_kib] | max) <= 6.5 * .keep_bytes / 1024 and .automatic > 4;
        "automatic snapshots: \(.automatic), within their budget"),
  check(.parts > 1; "parts in the backend: \(.parts)"),
  check($made - $recorded - $lost | . >= 0 and . <= $skipped;
        "made \($made) = recorded \($recorded) + lost \($lost) + up to \($skipped) in skipped hooks"),
  check($recorded == .last_sequence and $overwritten > 0;
        "numbered \(.last_sequence) = in the file \(.summary.events) + overwritten \($overwritten)"),
  check(.file_bytes <= .keep_bytes; "the file has \(.file_bytes) bytes of \(.keep_bytes)"),
  check($recorded == $stored + $unshipped and $stored == .export.delivered;
        "recorded \($recorded) = in the backend \($stored) + overwritten unshipped \($unshipped);"
        + " the export counted \(.export.delivered) as delivered"),
  check(.doubled == 0; "events stored twice: \(.doubled)"),
  check($surplus == []; "calls stored more often than made: \($surplus)"),
  check(.snapshots == .restarts; "whole snapshots: \(.snapshots), one asked for at each restart")
