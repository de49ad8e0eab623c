// The form that adds a filter.
import type { JSX, TargetedSubmitEvent } from "preact";
import { useState } from "preact/hooks";
import { go } from "../address";
import { dimensions, isDimension } from "../model";
import { useTable } from "../questions";
import { useView } from "../view";

const nanoseconds: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9 };
const special = { search: "file contains", under: "file is under", slower: "latency at least", waited: "waited for" };
const typed = Object.entries(dimensions).filter(([field]) => field !== "latency" && !field.endsWith("size"));

function inNanoseconds(text: string): number {
  const [, number = "", unit = ""] = /^([\d.]+) ?(\S+)$/.exec(text) ?? [];
  return Math.round(Number(number) * (nanoseconds[unit] ?? 0));
}

export function AddFilter(): JSX.Element {
  const { address, trace } = useView();
  const [kind, setKind] = useState("search");
  const [not, setNot] = useState(false);
  const [value, setValue] = useState("");
  const common = useTable(
    isDimension(kind) && !trace.rollups_only ? { selection: {}, group: [kind], limit: 30 } : undefined,
  );
  const reasons = trace.wait_reasons.map((each) => each.name);
  const suggestions = kind === "waited" ? reasons : (common.data?.rows.flatMap((row) => row.key) ?? []);

  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const [list, opposite, term] = [not ? "not" : "is", not ? "is" : "not", `${kind}:${value}`];
    go(
      address.with(
        isDimension(kind)
          ? { [list]: address.toggled(list, term, true), [opposite]: address.toggled(opposite, term, false) }
          : { [kind]: kind === "slower" ? inNanoseconds(value) : value },
      ),
    );
    setValue("");
    event.currentTarget.querySelector("input")?.blur(); // for the shortcut keys
  };
  // Always a pattern, since one that is taken away leaves an empty one, which nothing matches.
  const rule = {
    slower: { pattern: "\\d+(\\.\\d+)? ?(ns|us|µs|ms|s)", title: "A time with its unit, such as 5ms" },
    under: { pattern: "/.*", title: "An absolute path" },
    waited: { pattern: reasons.join("|"), title: `One of ${reasons.join(", ")}` },
  }[kind] ?? { pattern: ".*", title: "" };
  return (
    <form class="add" onSubmit={submit}>
      <select aria-label="Filter by" value={kind} onChange={(event) => setKind(event.currentTarget.value)}>
        {[...Object.entries(special), ...typed].map(([name, text]) => (
          <option key={name} value={name}>
            {text}
          </option>
        ))}
      </select>
      {isDimension(kind) && (
        <select
          aria-label="Comparison"
          value={not ? "is not" : "is"}
          onChange={(event) => setNot(event.currentTarget.value !== "is")}
        >
          <option>is</option>
          <option>is not</option>
        </select>
      )}
      <input
        aria-label="Filter value"
        required
        list="suggestions"
        placeholder={kind === "slower" ? "5ms" : "type, then Enter"}
        value={value}
        onInput={(event) => setValue(event.currentTarget.value)}
        {...rule}
      />
      <datalist id="suggestions">
        {suggestions.filter(Boolean).map((each) => (
          <option key={each} value={each} />
        ))}
      </datalist>
    </form>
  );
}
