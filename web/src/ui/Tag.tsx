import { UserText } from "./Text";
import "./Tag.css";

interface TagProps {
  tag: string;
  /** A list of the jobs that have it. */
  href: string;
  tabIndex?: number;
}

export function Tag({ tag, ...link }: TagProps) {
  return (
    <a class="tag" {...link}>
      <UserText>{tag}</UserText>
    </a>
  );
}
