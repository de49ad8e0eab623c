// The zoom and the filters, which hold on every page.
import type { JSX } from "preact";
import { go, type Address } from "../address";
import { describe, duration, moment, size, visible } from "../format";
import { useKeys } from "../keys";
import { dimensions, type Range } from "../model";
import { useView } from "../view";
import { AddFilter } from "./AddFilter";

const failures = "outcome:failure";
const idleTypes = ["type:pipe", "type:socket", "type:char", "type:other"];

/** The address with the time range scaled around its middle, and moved by a share of its length. */
function moved(address: Address, whole: Range, scale: number, shift: number): string {
  const { from, to } = address.range(whole);
  const length = Math.max(1000, Math.round((to - from) * scale));
  if (length >= whole.to - whole.from) return address.with({ from: undefined, to: undefined });
  const wanted = (from + to - length) / 2 + shift * length;
  const start = Math.round(Math.min(Math.max(wanted, whole.from), whole.to - length));
  return address.with({ from: start, to: start + length });
}

const moves = [
  { key: "[", sign: "‹", name: "Earlier", scale: 1, shift: -0.5 },
  { key: "]", sign: "›", name: "Later", scale: 1, shift: 0.5 },
  { key: "+", sign: "+", name: "Zoom in", scale: 0.5, shift: 0 },
  { key: "-", sign: "−", name: "Zoom out", scale: 2, shift: 0 },
  { key: "0", sign: "all", name: "The whole trace", scale: Infinity, shift: 0 },
];

function chipsOf(address: Address, whole: Range): { text: string; href: string }[] {
  const hidesIdle = idleTypes.every((term) => address.list("not").includes(term));
  const chips = address.conditions().flatMap(({ field, values, not }) =>
    values.flatMap((value) => {
      const [name, term] = [not ? "not" : "is", `${field}:${value}`];
      if (not ? hidesIdle && idleTypes.includes(term) : term === failures) return [];
      const href = address.with({ [name]: address.toggled(name, term, false) });
      return [{ text: `${dimensions[field]} ${not ? "is not" : "is"} ${describe(field, value)}`, href }];
    }),
  );
  const add = (name: string, text: string, also = name): void => {
    if (address.text(name)) chips.push({ text, href: address.with({ [name]: undefined, [also]: undefined }) });
  };
  add("under", `file is under ${visible(address.text("under"))}`);
  add("search", `file contains ${visible(address.text("search"))}`);
  add("slower", `latency is at least ${duration(address.number("slower") ?? 0)}`);
  add("waited", `waited for ${visible(address.text("waited"))}`);
  add("of", `file is ${visible(address.text("of"))}, under any name`, "tag");
  add("seq", "chosen events only");
  const { except = [], offset_from = 0, offset_to = 0 } = address.selection(whole);
  add("offsets", `offset is in ${size(offset_to - offset_from)} from ${size(offset_from)}`);
  for (const rows of except) {
    const keys = rows.keys.map((key) => rows.group.map((field, at) => describe(field, key[at] ?? "")).join(" · "));
    const text = `${rows.group.map((field) => dimensions[field]).join(" · ")} is none of ${keys.join(", ")}`;
    chips.push({ text, href: address.with({ except: address.toggled("except", JSON.stringify(rows), false) }) });
  }
  return chips;
}

export function FilterBar({ whole }: { whole: Range }): JSX.Element {
  const { address } = useView();
  const { from, to } = address.range(whole);
  useKeys((key) => {
    const move = moves.find((each) => each.key === (key === "=" ? "+" : key));
    return move && moved(address, whole, move.scale, move.shift);
  });
  const others = address.list("not").filter((term) => !idleTypes.includes(term));
  const hidesIdle = address.list("not").length - others.length === idleTypes.length;
  return (
    <div class="filter-bar">
      <div class="filters">
        <span class="zoom" role="group" aria-label="Time range">
          <output>
            {moment(from, (to - from) / 500)} to {moment(to, (to - from) / 500)}
          </output>
          {moves.map(({ key, sign, name, scale, shift }) => (
            <button
              key={key}
              aria-label={name}
              title={`${name} (key ${key})`}
              onClick={() => go(moved(address, whole, scale, shift))}
            >
              {sign}
            </button>
          ))}
        </span>
        <AddFilter />
        <label class="choice">
          <input
            type="checkbox"
            checked={address.list("is").includes(failures)}
            onChange={(event) => go(address.with({ is: address.toggled("is", failures, event.currentTarget.checked) }))}
          />
          failed calls only
        </label>
        <label class="choice" title="Calls on pipes, sockets, terminals and the like mostly wait for someone else">
          <input
            type="checkbox"
            checked={hidesIdle}
            onChange={() => go(address.with({ not: hidesIdle ? others : [...others, ...idleTypes] }))}
          />
          hide pipes and sockets
        </label>
        {chipsOf(address, whole).map(({ text, href }) => (
          <a key={text} class="chip" href={href} title={`Remove: ${text}`}>
            <span>{text}</span> ×
          </a>
        ))}
      </div>
    </div>
  );
}
