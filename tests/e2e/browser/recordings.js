// The traces that the tests share, each recorded from a real program when it is first needed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { build, record, root, run, tracer } from "./harness.js";

export const hostile = "<img src=x onerror=alert(1)><!--<script>";

const words = (text) => text.split(/\s+/);
const shell = (script, ...rest) => ["--", "sh", "-c", script, ...rest];
const oddities = (names) => [
  "--",
  "/usr/bin/python3",
  "-I",
  join(root, "tests/e2e/browser/oddities.py"),
  ...words(names),
];
const follower = (kind) => ["--", join(root, "examples/cases/log-follower"), join(build, "examples/follower"), kind];

const commands = {
  faulty: follower("faulty"),
  fixed: follower("fixed"),
  filtered: ["-e", "openat", ...follower("faulty")],
  // Small tables, so that flushes and compactions begin at once.
  rocksdb: words(
    "-- db_bench --db=db --benchmarks=fillrandom,readrandomwriterandom --num=10000 --threads=2 --write_buffer_size=262144",
  ),
  // Half of the writes are sent to a worker.
  uring: words("-- fio --name=w --ioengine=io_uring --iodepth=8 --rw=rw --size=2M --force_async=2 --invalidate=0"),
  empty: words("-e none -- sleep 0.3"),
  short: words("-- true"),
  long: shell("for n in 1 2 3 4; do sleep 0.5; echo >long.txt; done"),
  misses: shell("for n in $(seq 2000); do test -e plugins/$n; done; true"),
  hostile: shell(
    `printf '=cmd|x;=1' >/proc/self/comm; mkdir '<'; echo data >'</script>'; echo data >t; echo old >"$0"; perl -e 'rename "t", shift' "$0"`,
    hostile,
  ),
  // The tracer is stopped while the command overfills its rings.
  lossy: [
    "--buffer",
    "2MiB",
    ...shell("kill -STOP $PPID; dd if=/dev/zero of=/dev/null bs=1 count=100000 status=none; kill -CONT $PPID"),
  ],
  large: words("-- dd if=/dev/zero of=large.bin bs=512 count=55000 status=none"),
  rare: oddities("rare_slow_call"),
  odd: oddities("lives renames failures large_numbers alike_names faults arguments"),
};

// Clients read past the page cache, while compactions fill the device's queue.
const database = `--db="$DISK/db" --num=60000 --value_size=400 --compression_type=none --write_buffer_size=2097152`;
const clients = `--benchmarks=readrandomwriterandom --use_existing_db=1 --threads=4 --readwritepercent=30 --duration=4
  --use_direct_reads=1 --use_direct_io_for_flush_and_compaction=1 --compaction_readahead_size=2097152 --bloom_bits=10`;

function recordOnSlowDisk(folder) {
  const script = `db_bench --benchmarks=fillrandom,flush ${database} --disable_wal=1 --bloom_bits=10 &&
    "$0" record -q -o slow.dio -- db_bench ${database} ${words(clients).join(" ")}`;
  run(folder, [join(root, "examples/cases/slow-disk"), join(build, "tests/bin/slow_disk"), "sh", "-c", script, tracer]);
}

/** Returns a function that makes sure of STEM.dio in the folder. */
export function recordings(folder) {
  // It only sleeps, so it runs beside the first tests.
  const waiter = "flock lock sh -c 'echo >held; sleep 15.2' & until test -e held; do sleep 0.05; done; flock lock true";
  const flock = once(
    spawn(tracer, ["record", "-q", "-o", "flock.dio", ...shell(waiter)], { cwd: folder, stdio: "ignore" }),
    "exit",
  );
  const made = new Set();
  return async (stem) => {
    if (made.has(stem)) return;
    made.add(stem);
    if (stem === "flock") await flock;
    if (stem === "slow") recordOnSlowDisk(folder);
    const newInodeNumber = 75; // another process took the follower's old one
    for (
      let left = 30;
      stem in commands && record(folder, `${stem}.dio`, commands[stem], left ? [0, newInodeNumber] : [0]).status;
      left--
    );
  };
}
