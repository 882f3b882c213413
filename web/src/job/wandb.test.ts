import { expect, test } from "vitest";
import { repeatsWandbLink, wandbLink } from "./wandb";

const RUN = "https://wandb.example/lab/birds/runs/a1";

test("only the address of a web page becomes a link", () => {
  expect(wandbLink({ wandbUrl: RUN })?.href).toBe(RUN);
  for (const wandbUrl of ["", "javascript:alert(1)", "httpx://a/runs/1", "//a/runs/1", "http://"]) {
    expect(wandbLink({ wandbUrl })).toBeUndefined();
  }
});

test("the note about an earlier attempt's run is kept", () => {
  expect(repeatsWandbLink(`its W&B run is at ${RUN}`, { wandbUrl: RUN })).toBe(true);
  expect(repeatsWandbLink(`its W&B run is at ${RUN}0`, { wandbUrl: RUN })).toBe(false);
});
