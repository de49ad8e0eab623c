// Which code made the selected calls, and what they waited for.
import type { JSX } from "preact";
import { FlamePanel } from "../parts/FlamePanel";

export function Flame(): JSX.Element {
  return <FlamePanel title="Flame graph" />;
}
