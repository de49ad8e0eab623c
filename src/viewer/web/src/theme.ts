// Light or dark: as the address says, or else as the system does.
import { useEffect, useState } from "preact/hooks";

export function useDark(theme: string): boolean {
  const [system] = useState(() => matchMedia("(prefers-color-scheme: dark)"));
  const [prefersDark, setPrefersDark] = useState(system.matches);
  useEffect(() => {
    const follow = (): void => setPrefersDark(system.matches);
    system.addEventListener("change", follow);
    return () => system.removeEventListener("change", follow);
  }, [system]);
  const dark = theme === "dark" || (theme !== "light" && prefersDark);
  // At once, since charts read their colours from the page as they are drawn.
  document.documentElement.classList.toggle("dark", dark);
  return dark;
}
