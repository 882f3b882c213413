import { expect, test } from "vitest";
import { JobState } from "../gen/muster/v1/job_pb";
import { toRequest } from "./filters";

const none = { q: "", state: "", queue: "", owner: "", experiment: "", array: "", tag: "" };

test("states add up, and none is named twice", () => {
  expect(toRequest({ ...none, state: "queued,Active,failed" }).states).toEqual([
    JobState.QUEUED,
    JobState.STARTING,
    JobState.RUNNING,
    JobState.STOPPING,
    JobState.FAILED,
  ]);
});

test("what an edited address gets wrong narrows nothing", () => {
  const request = toRequest({ ...none, q: " ", state: "constructor,", array: "1e99" });
  expect(request).toMatchObject({ search: "", states: [], array: undefined });
});

test("a job must have each of the tags", () => {
  expect(toRequest({ ...none, tag: "paper,,v2,paper" }).tags).toEqual(["paper", "v2"]);
  expect(toRequest(none).tags).toEqual([]);
});
