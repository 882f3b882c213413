// Strokes on a grid of 16 by 16.
const SHAPES = {
  check: "M3 8.5l3.2 3.2L13 4.8",
  close: "M4 4l8 8M12 4l-8 8",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  down: "M4 6l4 4 4-4",
  download: "M8 2.5v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  edit: "M2.5 13.5l.7-3L11 2.7 13.3 5l-7.8 7.8zM9.5 4.2l2.3 2.3",
  file: "M3.5 2h5.5l3.5 3.5V14h-9zM9 2v3.5h3.5",
  folder: "M2 3.5h4l1.5 2H14V13H2z",
  keyboard: "M1.5 4h13v8h-13zM4.5 6.7h.01M7 6.7h.01M9.3 6.7h.01M11.6 6.7h.01M5.5 9.5h5",
  left: "M10 4L6 8l4 4",
  moon: "M13.5 9.5a5.7 5.7 0 0 1-7-7 5.7 5.7 0 1 0 7 7z",
  plus: "M8 3v10M3 8h10",
  rerun: "M13 8a5 5 0 1 1-1.6-3.7L13 5.8M13 2.5v3.3H9.7",
  right: "M6 4l4 4-4 4",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.2 3.2",
  signOut: "M6.5 2.5H3v11h3.5M10.5 5l3 3-3 3M13.5 8h-7",
  sun: "M8 5.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  up: "M4 10l4-4 4 4",
  warning: "M8 2.2l6.3 11H1.7zM8 6.5v3M8 11.4h.01",
};

export type IconName = keyof typeof SHAPES;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  onClick: () => void;
  disabled?: boolean;
}

export function IconButton({ icon, label, ...rest }: IconButtonProps) {
  return (
    <button type="button" class="button quiet square" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
