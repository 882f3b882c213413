import { useEffect, useRef, useState } from "preact/hooks";
import { withoutControls } from "./format";
import { IconButton } from "./Icon";
import "./Command.css";

const CONFIRMATION_MS = 1500;

/** A line for a shell, with a button that copies it. */
export function Command({ children }: { children: string }) {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), CONFIRMATION_MS);
    return () => clearTimeout(timer);
  }, [copied]);

  async function copy() {
    try {
      await navigator.clipboard.writeText(children);
      setCopied(true);
    } catch {
      // The browser keeps the clipboard from us, so leave the text ready for Ctrl-C.
      if (code.current) getSelection()?.selectAllChildren(code.current);
    }
  }

  return (
    <div class="command">
      <code ref={code}>{withoutControls(children)}</code>
      <IconButton
        icon={copied ? "check" : "copy"}
        label={copied ? "Copied" : "Copy the command"}
        onClick={() => void copy()}
      />
    </div>
  );
}
