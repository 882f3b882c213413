import { withoutControls } from "../ui/format";
import { IconButton } from "../ui/Icon";
import { Field } from "../ui/Page";
import { UserText } from "../ui/Text";
import { TextInput } from "./controls";
import { FIELDS } from "./fields";
import type { KeptOption } from "./keptOptions";
import type { Options } from "./OptionField";

export function KeptOptions({ kept, options }: { kept: KeptOption[]; options: Options }) {
  const { form, onChange } = options;
  if (kept.length === 0) return null;
  return (
    <section class="kept-options" aria-label="Also sent">
      <span class="muted">Also sent, as they were:</span>
      {kept.map(({ label, value, keys }) => (
        <div key={label}>
          <span>{label}</span>
          <UserText wrap>{value}</UserText>
          {keys.length > 0 && (
            <IconButton
              icon="close"
              label={`Remove ${label}`}
              onClick={() => onChange({ dropped: [...form.dropped, label] })}
            />
          )}
        </div>
      ))}
    </section>
  );
}

export function LongPairs({ options }: { options: Options }) {
  const { form, onChange } = options;
  return form.longPairs.map((pair, index) => {
    const label = `${FIELDS[pair.option]!.label.replace(/s$/, "")} ${withoutControls(pair.name)}`;
    return (
      <div key={label} class="long-pair">
        <Field label={label}>
          <TextInput
            rows={2}
            value={pair.value}
            onInput={(value) =>
              onChange({ longPairs: form.longPairs.with(index, { ...pair, value }) }, pair.option)
            }
          />
        </Field>
        <IconButton
          icon="close"
          label={`Remove ${label}`}
          onClick={() => onChange({ longPairs: form.longPairs.toSpliced(index, 1) }, pair.option)}
        />
      </div>
    );
  });
}
