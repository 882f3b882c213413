import { useState } from "preact/hooks";
import { useCaller } from "../api/caller";
import { api } from "../api/clients";
import { mayChange } from "../api/rights";
import { useOnce } from "../api/useLive";
import type { Dataset } from "../gen/muster/v1/data_service_pb";
import { ConfirmDialog } from "../ui/Dialog";
import { Segmented } from "../ui/Tabs";
import { UserText } from "../ui/Text";

type Audience = "owner" | "queues" | "everyone";

export function describeReaders({ readers }: Dataset): string {
  if (readers?.everyone) return "Everyone";
  const queues = readers?.queues ?? [];
  if (queues.length === 0) return "Its owner alone";
  return `The ${queues.length === 1 ? "queue" : "queues"} ${queues.join(", ")}`;
}

interface ReadersProps {
  dataset: Dataset;
  onChange: () => void;
}

function ShareDialog({ dataset, onChange, onClose }: ReadersProps & { onClose: () => void }) {
  const { everyone = false, queues: before = [] } = dataset.readers ?? {};
  const [audience, setAudience] = useState<Audience>(
    everyone ? "everyone" : before.length > 0 ? "queues" : "owner",
  );
  const [queues, setQueues] = useState(before);
  const listed = useOnce((signal) => api.sharing.listQueues({ pageSize: 1000 }, { signal }), []);
  const offered = [...new Set([...before, ...(listed.data?.queues.map(({ name }) => name) ?? [])])];
  async function save() {
    if (audience === "queues" && queues.length === 0) throw new Error("Tick at least one queue.");
    const readers = {
      everyone: audience === "everyone",
      queues: audience === "queues" ? queues : [],
    };
    await api.data.shareDataset({ name: dataset.name, readers });
    onChange();
  }
  return (
    <ConfirmDialog
      harmless
      action="Save"
      onConfirm={save}
      title={`Who can read ${dataset.name}?`}
      class="share-dialog"
      onClose={onClose}
    >
      <p class="muted">This holds for all of its versions. Admins can always read it.</p>
      <Segmented<Audience>
        label="Readers"
        options={[
          ["owner", "Its owner alone"],
          ["queues", "Some queues"],
          ["everyone", "Everyone"],
        ]}
        value={audience}
        onChange={setAudience}
      />
      {audience === "queues" &&
        offered.sort().map((name) => (
          <label key={name} class="row">
            <input
              type="checkbox"
              checked={queues.includes(name)}
              onChange={({ currentTarget: { checked } }) =>
                setQueues(checked ? [...queues, name] : queues.filter((each) => each !== name))
              }
            />
            <UserText>{name}</UserText>
          </label>
        ))}
    </ConfirmDialog>
  );
}

/** Who can read a data set, which its owner and admins can change. */
export function Readers({ dataset, onChange }: ReadersProps) {
  const [open, setOpen] = useState(false);
  const caller = useCaller();
  return (
    <div class="row">
      <UserText wrap>{describeReaders(dataset)}</UserText>
      {mayChange(caller, dataset) && (
        <button type="button" class="button" onClick={() => setOpen(true)}>
          Change readers
        </button>
      )}
      {open && <ShareDialog dataset={dataset} onChange={onChange} onClose={() => setOpen(false)} />}
    </div>
  );
}
