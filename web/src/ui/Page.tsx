import type { ComponentChildren } from "preact";
import "./Page.css";

interface HeadedProps {
  title: ComponentChildren;
  /** Buttons and the like, at the other end of the title's line. */
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** The top of a view. The children, such as a badge, follow the title. */
export function PageHeader({ title, actions, children }: HeadedProps) {
  return (
    <header class="heading-line">
      <h1>{title}</h1>
      {children}
      {actions && <div class="row actions">{actions}</div>}
    </header>
  );
}

export function Section({ title, actions, children }: HeadedProps) {
  return (
    <section class="section">
      <header class="heading-line">
        <h2>{title}</h2>
        {actions && <div class="row actions">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  error?: string;
  children: ComponentChildren;
}

/** Labels the one control among its children. */
export function Field({ label, hint, error, children }: FieldProps) {
  return (
    <div class="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {error ? <small role="alert">{error}</small> : hint && <small>{hint}</small>}
    </div>
  );
}
