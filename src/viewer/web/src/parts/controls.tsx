// The small things that change the address: a value that filters, a choice among several, and a fold.
import type { ComponentChildren, JSX } from "preact";
import { go } from "../address";
import { describe } from "../format";
import { dimensions, type Dimension } from "../model";
import { useView } from "../view";

/** A click narrows every page to the value. The minus beside it leaves the value out. */
export function Value({ field, value, href }: { field: Dimension; value: string; href?: string }): JSX.Element {
  const { address, live } = useView();
  const text = describe(field, value);
  // The inner element keeps the text's order while the outer one cuts off its start.
  const name = <bdi>{text}</bdi>;
  if (!live)
    return (
      <span class="value">
        <span class={field} title={text}>
          {name}
        </span>
      </span>
    );
  return (
    <span class="value">
      <a
        class={field}
        href={href ?? address.filtered({ field, values: [value] })}
        title={href ? text : `Only ${dimensions[field]} ${text}`}
      >
        {name}
      </a>
      <a
        class="exclude"
        href={address.filtered({ field, values: [value], not: true })}
        title="Leave out"
        aria-label={`Leave out ${dimensions[field]} ${text}`}
      >
        −
      </a>
    </span>
  );
}

interface ChoiceProps<T extends string> {
  label: string;
  /** Its key in the address. */
  name: string;
  value: T;
  options: readonly T[];
  text?: (option: T) => string;
  href?: (option: string) => string;
}

export function Choice<T extends string>({ label, name, value, options, text, href }: ChoiceProps<T>): JSX.Element {
  const { address } = useView();
  const choose = (option: string): void => go(href?.(option) ?? address.with({ [name]: option }));
  return (
    <label class="choice">
      {label}
      <select aria-label={label} value={value} onChange={(event) => choose(event.currentTarget.value)}>
        {options.map((option) => (
          <option key={option} value={option}>
            {text?.(option) ?? option}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Whether it is open is in the address, so that Back finds it as it was left. */
export function Fold({
  name,
  summary,
  children,
}: {
  name: string;
  summary: string;
  children: ComponentChildren;
}): JSX.Element {
  const { address, live } = useView();
  const open = address.list("more").includes(name);
  const toggle = (event: MouseEvent): void => {
    event.preventDefault();
    go(address.with({ more: address.toggled("more", name, !open) }));
  };
  return (
    <details open={live ? open : undefined}>
      <summary onClick={live ? toggle : undefined}>{summary}</summary>
      {children}
    </details>
  );
}

/** A link, where there is a server to lead to. */
export function Link({
  href,
  title,
  children,
}: {
  href: string | false;
  title?: string;
  children: ComponentChildren;
}): JSX.Element {
  return useView().live && href ? (
    <a href={href} title={title}>
      {children}
    </a>
  ) : (
    <>{children}</>
  );
}
