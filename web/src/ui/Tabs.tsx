import type { ComponentChildren } from "preact";
import "./Tabs.css";

interface TabsProps {
  label: string;
  tabs: readonly { key: string; label: ComponentChildren; href: string }[];
  current: string;
}

/** Tabs are links, so that each has an address to share. */
export function Tabs({ label, tabs, current }: TabsProps) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.key} href={tab.href} aria-current={tab.key === current ? "page" : undefined}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}

interface SegmentedProps<Value> {
  label: string;
  options: readonly (readonly [value: Value, label: ComponentChildren])[];
  value: Value;
  onChange: (value: Value) => void;
}

/** One of a few choices. */
export function Segmented<Value>({ label, options, value, onChange }: SegmentedProps<Value>) {
  return (
    <div class="segmented" role="group" aria-label={label}>
      {options.map(([option, text], index) => (
        <button
          key={index}
          type="button"
          aria-pressed={option === value}
          onClick={() => onChange(option)}
        >
          {text}
        </button>
      ))}
    </div>
  );
}
