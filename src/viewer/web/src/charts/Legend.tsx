// What a chart's colours mean. An entry that stands for a value filters by it.
import type { JSX } from "preact";
import { shorten } from "../format";
import { useView } from "../view";

export interface Entry {
  name: string;
  colour: string;
  href?: string;
  look?: "hollow" | "marked";
}

export function Legend({ entries }: { entries: Entry[] }): JSX.Element {
  const { live } = useView();
  return (
    <ul class="legend">
      {entries.map(({ name, colour, href, look }) => (
        <li key={name} title={name}>
          <i class={look} style={{ color: colour }} />
          {live && href ? <a href={href}>{shorten(name, 44)}</a> : shorten(name, 44)}
        </li>
      ))}
    </ul>
  );
}
