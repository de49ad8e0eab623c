// A flame graph that grows downwards, so that a call and its waits lie under the code that made it.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { go } from "../address";
import { frame, inUnit, percent, px, visible, type Unit } from "../format";
import type { FlameBox } from "../model";
import { useView } from "../view";
import { colourOfWait } from "./colours";
import { Legend } from "./Legend";

const rowHeight = 19;
const minShare = 0.001;

const kinds = {
  process: { name: "process", colour: "#e8dcf5" },
  program: { name: "the program's code", colour: "#f8c98a" },
  runtime: { name: "its runtime", colour: "#d9d6d0" },
  unknown: { name: "unknown", colour: "#f0f0f0" },
  call: { name: "the call", colour: "#a5dba5" },
  wait: { name: "what it waited for", colour: "#8fc0de" },
};
const [grew, shrank] = ["#f2705f", "#5f9df2"];

function colourOf(box: FlameBox, differential: boolean): string {
  const tinted = (colour: string, share: number): string => `color-mix(in srgb, ${colour} ${100 * share}%, #ececec)`;
  const change = (box.value - box.before) / box.width;
  if (differential) return tinted(change > 0 ? grew : shrank, Math.sqrt(Math.abs(change)));
  return box.kind === "wait" ? tinted(colourOfWait(box.name.replace("wait:", "")), 0.55) : kinds[box.kind].colour;
}

const holds = (outer: FlameBox, inner: FlameBox): boolean =>
  outer.depth <= inner.depth && outer.start <= inner.start && inner.start < outer.start + outer.width;

/** The box that these names lead to from the root, or the last on the way that is there. */
function boxAt(boxes: FlameBox[], root: FlameBox, names: string[]): FlameBox {
  let found = root;
  for (const box of boxes)
    if (box.depth === found.depth + 1 && box.name === names[found.depth] && holds(found, box)) found = box;
  return found;
}

const whereIs = (box: FlameBox): string => visible(box.frame ? frame(box.frame) : box.name);

interface Props {
  /** There is at least the root. */
  boxes: [FlameBox, ...FlameBox[]];
  unit: Unit;
  differential: boolean;
}

/** The zoom and the search are in the address. */
export function FlameGraph({ boxes, unit, differential }: Props): JSX.Element {
  const { address } = useView();
  const [hovered, setHovered] = useState<FlameBox>();
  const [root] = boxes;
  const chosen = boxAt(boxes, root, address.list("frame"));
  const amount = inUnit[unit];
  const describe = (box: FlameBox): string =>
    `${whereIs(box)}: ` +
    (differential
      ? `from ${amount(box.before)} to ${amount(box.value)}`
      : `${amount(box.value)}, ${percent(box.value / root.value)}`);

  const wanted = address.text("find").toLowerCase();
  const matches = new Set(
    wanted ? boxes.filter((box) => box !== root && whereIs(box).toLowerCase().includes(wanted)) : [],
  );
  // A match under another counts once.
  const outermost: FlameBox[] = [];
  for (const box of matches) if (!outermost.slice(-1).some((last) => holds(last, box))) outermost.push(box);
  const total = (side: "before" | "value"): number => outermost.reduce((sum, box) => sum + box[side], 0);
  const found = { ...root, name: "The matches", before: total("before"), value: total("value") };

  const shown = boxes.filter(
    (box) => holds(box, chosen) || (holds(chosen, box) && box.width >= minShare * chosen.width),
  );
  const choose = (box: FlameBox): void => {
    const frames = boxes.filter((each) => each !== root && holds(each, box)).map((each) => each.name);
    go(address.with({ frame: frames }));
  };
  const depth = shown.reduce((deepest, box) => Math.max(deepest, box.depth), 0);
  const legend = differential
    ? [
        { name: "more in B", colour: grew },
        { name: "less in B", colour: shrank },
      ]
    : Object.values(kinds);
  return (
    <>
      <p class="pointed">
        <output>{describe(hovered && boxes.includes(hovered) ? hovered : chosen)}</output>
        {wanted && <b role="status">{matches.size > 0 ? describe(found) : "Nothing matches."}</b>}
      </p>
      <div class="flame" style={{ height: px((depth + 1) * rowHeight) }} onMouseLeave={() => setHovered(undefined)}>
        {shown.map((box) => (
          <button
            key={`${box.depth} ${box.start}`}
            class={wanted ? (matches.has(box) ? "match" : "dim") : undefined}
            title={describe(box)}
            style={{
              top: px(box.depth * rowHeight),
              left: `${(100 * Math.max(box.start - chosen.start, 0)) / chosen.width}%`,
              width: `${100 * Math.min(box.width / chosen.width, 1)}%`,
              background: colourOf(box, differential),
            }}
            onMouseEnter={() => setHovered(box)}
            onFocus={() => setHovered(box)}
            onClick={() => choose(box)}
          >
            {visible(box.name)}
          </button>
        ))}
      </div>
      <Legend entries={legend} />
    </>
  );
}
