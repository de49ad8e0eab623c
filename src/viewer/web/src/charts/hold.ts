// Keeps a chart under the pointer while the panels above it change. A browser's own scroll anchoring cannot, at or near
// the top of a page.
import { px } from "../format";

/** While the pointer is on the element, no panel shrinks, and the page scrolls by what they grow. Returns the undo. */
export function holdUnderPointer(element: HTMLElement): () => void {
  const panels = (): HTMLElement[] => [...document.querySelectorAll("section")];
  const place = (): number => element.getBoundingClientRect().top + scrollY;
  let held: number | undefined;
  const hold = (): void => {
    const heights = panels().map((panel) => [panel, panel.getBoundingClientRect().height] as const);
    for (const [panel, height] of heights) panel.style.minHeight = px(height);
    scrollBy(0, place() - (held ?? place()));
    held = place();
  };
  const resizes = new ResizeObserver(hold);
  // A browser may find that the pointer has left before it reports a new size. The chart's own tip moves nothing.
  const edits = new MutationObserver((records) => {
    if (records.some(({ target }) => !element.closest(".plot")?.contains(target))) hold();
  });
  const release = (): void => {
    resizes.disconnect();
    edits.disconnect();
    if (held !== undefined) for (const panel of panels()) panel.style.minHeight = "";
    held = undefined;
  };
  element.addEventListener("mouseenter", () => {
    resizes.observe(document.body);
    edits.observe(document.body, { subtree: true, childList: true, characterData: true });
  });
  element.addEventListener("mouseleave", release);
  return release;
}
