import { expect, test } from "vitest";
import { mayChange, queueFor } from "./rights";

const member = (...queues: string[]) => ({ name: "alice", admin: false, queues });
const ADMIN = { name: "root", admin: true, queues: [] };

test("a job is changed by its owner or an admin", () => {
  expect(mayChange(member("default"), { owner: "alice" })).toBe(true);
  expect(mayChange(member("default"), { owner: "bob" })).toBe(false);
  expect(mayChange(ADMIN, { owner: "bob" })).toBe(true);
});

test("a new job goes to the default queue, or else to the user's first", () => {
  expect(queueFor(member("audio", "default"))).toBe("default");
  expect(queueFor(member("audio", "vision"))).toBe("audio");
  expect(queueFor(ADMIN)).toBe("default");
});

test("an old job's queue is kept only by one who belongs to it", () => {
  expect(queueFor(member("audio", "vision"), "vision")).toBe("vision");
  expect(queueFor(ADMIN, "vision")).toBe("vision");
  expect(queueFor(member("audio"), "vision")).toBe("audio");
  expect(queueFor(member(), "vision")).toBe("vision");
});
