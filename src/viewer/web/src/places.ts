// Where the window is scrolled to: the top of a new page, and after Back where it was.
import { Address } from "./address";

function subjectOf(url: string): string {
  const address = new Address(new URL(url).hash);
  return JSON.stringify([address.page, ...["trace", "file", "after"].map((name) => address.text(name))]);
}

/** Identifies the current step of the history. */
function step(): number {
  if (history.state === null) history.replaceState(Math.random(), "");
  return history.state as number;
}

/** The browser would give up while the page is still short, so the place is held until the user takes over. */
export function keepPlaces(): void {
  history.scrollRestoration = "manual";
  const places = new Map<number, number>();
  let current = step();
  let wanted: number | undefined;
  const restore = (): void => {
    if (wanted !== undefined) scrollTo(0, wanted);
  };
  addEventListener("hashchange", ({ oldURL, newURL }) => {
    places.set(current, wanted ?? scrollY);
    current = step();
    wanted = places.get(current);
    if (wanted === undefined && subjectOf(oldURL) !== subjectOf(newURL)) scrollTo(0, 0);
    restore();
  });
  new ResizeObserver(restore).observe(document.body);
  for (const input of ["wheel", "keydown", "pointerdown"]) {
    addEventListener(input, () => (wanted = undefined), { capture: true, passive: true });
  }
}
