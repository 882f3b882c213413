import { useEffect, useRef, useState } from "preact/hooks";
import { api } from "../api/clients";
import { useLive } from "../api/useLive";
import { setQuery } from "../app/router";
import { splitTags } from "../job/labels";
import { withoutControls } from "../ui/format";
import { useKeys } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Segmented } from "../ui/Tabs";
import { UserText } from "../ui/Text";
import { FILTERS, type Filters, STATE_WORDS } from "./filters";

const TYPING_PAUSE_MS = 150;
const CHOICES_REFRESH_MS = 30_000;
const FIRST_PAGE = { pageSize: 1000 };

const STATE_OPTIONS = [
  ["", "All"] as const,
  ...STATE_WORDS.map((word) => [word, word.charAt(0).toUpperCase() + word.slice(1)] as const),
];

function setFilters(changes: Partial<Filters>): void {
  setQuery({ ...changes, page: "" });
}

export function clearFilters(): void {
  setFilters(Object.fromEntries(FILTERS.map((name) => [name, ""])));
}

function Search({ value, onDone }: { value: string; onDone: () => void }) {
  const input = useRef<HTMLInputElement>(null);
  // What was typed, until it is in the address.
  const [draft, setDraft] = useState<string>();
  useEffect(() => {
    if (draft === undefined) return;
    const timer = setTimeout(() => {
      setFilters({ q: input.current?.value });
      setDraft(undefined);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [draft]);
  useKeys({ "/": () => input.current?.select() });

  return (
    <div class="job-search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label="Search jobs"
        placeholder="Name, experiment or id"
        spellcheck={false}
        value={draft ?? value}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Escape") event.currentTarget.blur();
          if (event.isComposing || (event.key !== "Enter" && event.key !== "ArrowDown")) return;
          event.preventDefault();
          onDone();
        }}
      />
      <kbd class="wide-only">/</kbd>
    </div>
  );
}

interface ChoiceProps {
  name: keyof Filters;
  value: string;
  read: (signal: AbortSignal) => Promise<{ name: string }[]>;
}

function Choice({ name, value, read }: ChoiceProps) {
  const { data = [] } = useLive(read, [], { refresh: CHOICES_REFRESH_MS });
  const choices = new Set([...data.map((choice) => choice.name), value].filter(Boolean));
  return (
    <select
      aria-label={`Filter by ${name}`}
      class={value ? "chosen" : undefined}
      value={value}
      onChange={(event) => setFilters({ [name]: event.currentTarget.value })}
    >
      <option value="">Any {name}</option>
      {Array.from(choices, (choice) => (
        <option key={choice} value={choice}>
          {withoutControls(choice)}
        </option>
      ))}
    </select>
  );
}

function ChosenTags({ tags }: { tags: string[] }) {
  return tags.map((tag) => (
    <button
      key={tag}
      type="button"
      class="button chosen-tag"
      aria-label={`Stop filtering by the tag ${withoutControls(tag)}`}
      onClick={() => setFilters({ tag: tags.filter((each) => each !== tag).join() })}
    >
      <span class="muted">Tag</span>
      <UserText>{tag}</UserText>
      <Icon name="close" />
    </button>
  ));
}

export function FilterBar({ filters, onSearched }: { filters: Filters; onSearched: () => void }) {
  return (
    <div class="row job-filters" role="search">
      <Search value={filters.q} onDone={onSearched} />
      <Segmented
        label="State"
        options={STATE_OPTIONS}
        value={filters.state}
        onChange={(state) => setFilters({ state })}
      />
      <Choice
        name="experiment"
        value={filters.experiment}
        read={async (signal) =>
          (await api.experiments.listExperiments(FIRST_PAGE, { signal })).experiments
        }
      />
      <Choice
        name="queue"
        value={filters.queue}
        read={async (signal) => (await api.sharing.listQueues(FIRST_PAGE, { signal })).queues}
      />
      <Choice
        name="owner"
        value={filters.owner}
        read={async (signal) => (await api.sharing.listUsers(FIRST_PAGE, { signal })).users}
      />
      <ChosenTags tags={splitTags(filters.tag)} />
      {Object.values(filters).some(Boolean) && (
        <button type="button" class="button quiet" onClick={clearFilters}>
          Clear
        </button>
      )}
    </div>
  );
}
