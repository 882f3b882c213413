import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "./hooks";
import { IconButton } from "./Icon";
import { Notice } from "./States";
import "./Dialog.css";

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
  class?: string;
}

/** Modal for as long as it is rendered. Escape and a click outside close it. */
export function Dialog({ title, onClose, children, class: extra = "" }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back to where it was.
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      class={`dialog ${extra}`}
      aria-label={title}
      onCancel={onClose}
      onClick={(event) => event.target === dialog.current && onClose()}
    >
      <div class="stack">
        <header>
          <h2>{title}</h2>
          <IconButton icon="close" label="Close" onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  /** The words on the button that goes ahead. */
  action: string;
  /** Nothing is stopped or lost by it. */
  harmless?: boolean;
  /** The dialog closes if this succeeds, and otherwise shows why not. */
  onConfirm: () => Promise<unknown>;
}

export function ConfirmDialog({ action, harmless, onConfirm, children, ...dialog }: ConfirmProps) {
  const confirm = useAction(() => onConfirm().then(dialog.onClose));
  return (
    <Dialog {...dialog}>
      {harmless ? children : <div class="muted">{children}</div>}
      {confirm.error && <Notice tone="bad">{confirm.error}</Notice>}
      <footer>
        <button type="button" class="button" onClick={dialog.onClose}>
          Go back
        </button>
        <button
          type="button"
          class={harmless ? "button primary" : "button danger"}
          aria-busy={confirm.busy}
          onClick={confirm.run}
        >
          {action}
        </button>
      </footer>
    </Dialog>
  );
}
