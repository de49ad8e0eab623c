// Colours that stay apart under the common kinds of colour blindness: Okabe and Ito's set, and a ramp of lightness.

const distinct = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900"];
export const grey = "#949ba5";
export const alert = "#d55e00";
export const maxColours = distinct.length;

const fixed: Record<string, number> = { read: 0, write: 1, copy: 2, fault: 3, inline: 0, worker: 1, poll: 2 };

export const colourAt = (index: number): string => distinct[index] ?? grey;

const remembered = new Map<string, number>();

/** A colour for each name. A name keeps the one that it had, so that a zoom does not swap them. */
export function coloursFor(names: string[]): string[] {
  const taken = new Map<number, string>();
  for (const name of names) {
    const index = remembered.get(name);
    if (index !== undefined && !taken.has(index)) taken.set(index, name);
  }
  return names.map((name) => {
    let index = remembered.get(name);
    if (index === undefined || taken.get(index) !== name) {
      index = distinct.findIndex((_, each) => !taken.has(each));
      taken.set(index, name);
      remembered.set(name, index);
    }
    return colourAt(index);
  });
}

// There are too many for that set. Waits for a device are blue or green, for a CPU yellow, and for a lock red.
const reasons = new Map(
  Object.entries({
    cpu: "#e69f00",
    cpu_limit: "#b8a900",
    device_read: "#0072b2",
    device_write: "#56b4e9",
    device_flush: "#7a6ff0",
    writeback: "#009e73",
    dirty_limit: "#7fd3a6",
    journal: "#1aa7b8",
    inode_lock: "#cc79a7",
    file_lock: "#d55e00",
    memory: "#a6761d",
    io_limit: "#aa4499",
    server: "#6f8f1f",
    worker: "#c9a0dc",
    other: "#8c6d62",
    peer: "#c4cad3",
    completion: "#5f6875",
  }),
);

export const colourOfWait = (reason: string): string => reasons.get(reason) ?? grey;

/** A direction or an io_uring mode has the same colour on every page. */
export const colourOf = (value: string): string => (Object.hasOwn(fixed, value) ? colourAt(fixed[value] ?? -1) : grey);

/** From next to the background at 0 to the strongest at 1. */
export function heat(share: number, dark: boolean): string {
  const mix = (from: number, to: number): number => Math.round(from + (to - from) * share);
  return dark
    ? `rgb(${mix(38, 255)} ${mix(66, 226)} ${mix(120, 90)})`
    : `rgb(${mix(190, 8)} ${mix(220, 40)} ${mix(242, 100)})`;
}
