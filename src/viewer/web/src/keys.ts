// Shortcut keys.
import { useLayoutEffect } from "preact/hooks";
import { go } from "./address";

/** Follows `href` when its key is pressed anywhere but in a text field, which Escape leaves. */
export function useKeys(href: (key: string) => string | undefined): void {
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent): void => {
      const { target, key } = event;
      if (target instanceof HTMLInputElement && target.type !== "checkbox") {
        if (key === "Escape") target.blur();
        return;
      }
      const wanted = event.ctrlKey || event.metaKey || event.altKey ? undefined : href(key);
      if (wanted === undefined) return;
      event.preventDefault(); // or a menu would take it for the start of an option
      go(wanted);
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, [href]);
}
