// Keeps a chart under the pointer while the panels above it change. A browser's own scroll anchoring cannot, at or near
// the top of a page.
import { px } from "../format";

/** While the pointer is on the element, no panel shrinks, and the page scrolls by what they grow. Returns the undo. */
export function holdUnderPointer(element: HTMLElement): () => void {
  const panels = (): HTMLElement[] => [...document.querySelectorAll("section")];
  const place = (): number => element.getBoundingClientRect().top + scrollY;
  let held: number | undefined;
  const changes = new ResizeObserver(() => {
    const heights = panels().map((panel) => [panel, panel.getBoundingClientRect().height] as const);
    for (const [panel, height] of heights) panel.style.minHeight = px(height);
    scrollBy(0, place() - (held ?? place()));
    held = place();
  });
  const release = (): void => {
    changes.disconnect();
    if (held !== undefined) for (const panel of panels()) panel.style.minHeight = "";
    held = undefined;
  };
  element.addEventListener("mouseenter", () => changes.observe(document.body));
  element.addEventListener("mouseleave", release);
  return release;
}
