import { FIELD_NAMES } from "./fields";
import type { InputRow } from "./inputs";
import { givenValue, isFixed, type JobForm } from "./jobForm";

function carriedRows(given: JobForm, edited: JobForm, next: JobForm): InputRow[] {
  const added = edited.inputs.filter((row) => row.givenAs === undefined);
  const rows = next.inputs.flatMap((row) => {
    if (!given.inputs.some(({ name }) => name === row.name)) return row;
    const mine = edited.inputs.find(({ givenAs }) => givenAs === row.name);
    if (!mine) return [];
    return mine.edited ? mine : { ...row, name: mine.name };
  });
  // One of the user's fills the gap that a job file left under its name.
  const isGap = (row: InputRow) => row.source === "" && added.some(({ name }) => name === row.name);
  return [...rows.filter((row) => !isGap(row)), ...added];
}

/** `next`, less what the user removed from `given`, and with what they added or changed. */
function carried<Item>(
  given: Item[],
  edited: Item[],
  next: Item[],
  nameOf: (item: Item) => string,
) {
  const named = (items: Item[], item: Item) => items.find((each) => nameOf(each) === nameOf(item));
  const own = edited.filter((item) => !given.includes(item));
  return [
    ...next.filter((item) => !named(own, item) && (named(edited, item) ?? !named(given, item))),
    ...own,
  ];
}

/**
 * `next`, with the changes that turned `given` into `edited`. A field gives way where `next` has
 * something new to say.
 */
export function refilled(given: JobForm, edited: JobForm, next: JobForm): JobForm {
  const typed = { ...edited.typed };
  for (const name of FIELD_NAMES) {
    const value = givenValue(next, name);
    // Every job comes with a name, since its script's is the default. A pipeline's are its own.
    const isDefault = value === "" || (name === "name" && next.steps.length === 0);
    const isNews = !isDefault && value !== givenValue(given, name);
    if (isNews || isFixed(next, name)) delete typed[name];
  }
  return {
    ...next,
    typed,
    dropped: edited.dropped,
    inputs: carriedRows(given, edited, next),
    longPairs: carried(
      given.longPairs,
      edited.longPairs,
      next.longPairs,
      (each) => `${each.option} ${each.name}`,
    ),
    secretFiles: carried(
      given.secretFiles,
      edited.secretFiles,
      next.secretFiles,
      (each) => each.name,
    ),
  };
}
