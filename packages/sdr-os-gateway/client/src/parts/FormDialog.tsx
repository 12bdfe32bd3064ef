import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Problem } from "../gateway/api";
import { Notice } from "./Notice";

export type Fields = Record<string, string | undefined>;

type Props = {
  title: string;
  action: string;
  /** Gets the fields that are filled in. On a problem the form stays, with all that was typed. */
  onSubmit: (fields: Fields) => Promise<Problem | undefined>;
  onClose: () => void;
  /** For a form that remembers what was typed. */
  onClear?: () => void;
  children: ComponentChildren;
};

export function FormDialog({ title, action, onSubmit, onClose, onClear, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [state, setState] = useState<{ busy?: boolean; problem?: Problem }>({});
  useEffect(() => dialog.current?.showModal(), []);

  async function submit(event: SubmitEvent) {
    event.preventDefault();
    const entries = [...new FormData(event.target as HTMLFormElement)];
    const filled = entries.map(([name, value]) => [name, String(value).trim() || undefined]);
    setState({ busy: true });
    const problem = await onSubmit(Object.fromEntries(filled));
    if (problem) setState({ problem });
    else onClose();
  }
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={title}>
      <form class="stack" onSubmit={submit}>
        <h1>{title}</h1>
        {children}
        <Notice problem={state.problem} />
        <footer class="row end">
          {state.busy && <span class="spinner" role="progressbar" aria-label="Working" />}
          {onClear && (
            <button type="button" onClick={onClear}>
              Clear
            </button>
          )}
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class="primary" disabled={state.busy}>
            {action}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
