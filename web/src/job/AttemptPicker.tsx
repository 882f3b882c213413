import { queryParam, setQuery } from "../app/router";
import type { Attempt } from "../gen/muster/v1/job_pb";
import { plural } from "../ui/format";
import { sizeOf } from "./gpus";

/** The one that the address names, or else the last. */
export function chosenAttempt(attempts: Attempt[]): Attempt | undefined {
  return attempts.find(({ number }) => String(number) === queryParam("attempt")) ?? attempts.at(-1);
}

export function AttemptPicker({ attempts }: { attempts: Attempt[] }) {
  if (attempts.length < 2) return null;
  const resized = new Set(attempts.map(sizeOf)).size > 1;
  return (
    <select
      aria-label="Attempt"
      value={chosenAttempt(attempts)?.number}
      onChange={({ currentTarget: { value } }) =>
        // Whoever looks at the last attempt moves on with the job.
        setQuery({
          attempt: Number(value) === attempts.at(-1)?.number ? "" : value,
          folder: "",
          file: "",
        })
      }
    >
      {attempts.map((attempt) => (
        <option key={attempt.number} value={attempt.number}>
          Attempt {attempt.number}
          {resized && `, on ${plural(sizeOf(attempt), "GPU")}`}
        </option>
      ))}
    </select>
  );
}
