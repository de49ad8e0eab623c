// Says when what the pages show is not the latest there is.
import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { settle } from "../address";
import type { Answer } from "../api";
import { visible } from "../format";
import type { Trace } from "../model";
import { useView } from "../view";

/** By name, the recording that was last shown. */
const shown = new Map<string, string | undefined>();

/** A file's earlier run stays open beside the new one. A backend has only the new one, which takes no zoom or filter over. */
export function Staleness({ of: { error, retry }, trace }: { of: Answer<Trace>; trace: Trace }): JSX.Element {
  const { address, list } = useView();
  const {
    name,
    trace: { id },
  } = trace;
  const [replaced, setReplaced] = useState<string>();
  useLayoutEffect(() => {
    if (shown.has(name) && shown.get(name) !== id) {
      setReplaced(name);
      settle(address.afresh({}));
    }
    shown.set(name, id);
  }, [name, id, address]);
  const newer = list.traces.find((each) => each.name === name)?.newer;
  const isCompared = address.page === "compare" && [address.text("trace"), address.text("with")].includes(newer ?? "");
  return (
    <>
      {error !== undefined && (
        <p class="gaps" role="alert">
          <b>Not up to date:</b> {visible(error)} <button onClick={retry}>Retry</button>
        </p>
      )}
      {replaced === name && (
        <p class="notice" role="status">
          Another recording has replaced <b>{visible(name)}</b>. This is the new one.
        </p>
      )}
      {newer !== undefined && !isCompared && (
        <p class="notice links" role="status">
          <span>
            <b>{visible(name)}</b> has been recorded again. This is the earlier run.
          </span>
          <a href={address.afresh(address.opening(newer))}>Open the new one</a>
          <a href={address.afresh({ trace: name, with: newer, side: undefined }, "compare")}>Compare the two</a>
        </p>
      )}
    </>
  );
}
