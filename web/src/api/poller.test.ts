import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Poller } from "./poller";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A poller whose reads take `length` ms, and the times at which they start. */
function watched(length: number, interval: number) {
  const zero = performance.now();
  const starts: number[] = [];
  const poller = new Poller(async () => {
    starts.push(performance.now() - zero);
    await new Promise((resolve) => setTimeout(resolve, length));
    return interval;
  });
  poller.hurry();
  return { poller, starts };
}

test("requests during a read bring one more, after a pause", async () => {
  const { poller, starts } = watched(10, Infinity);
  poller.request();
  poller.request();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(starts).toEqual([0, 410]);
});

test("a slow scheduler is asked less often", async () => {
  const { starts } = watched(1000, 500);
  await vi.advanceTimersByTimeAsync(11_000);
  expect(starts).toEqual([0, 5000, 10_000]);
});

test("hurrying skips the pause, but never overlaps a read", async () => {
  const { poller, starts } = watched(100, Infinity);
  poller.hurry();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(starts).toEqual([0, 100]);
});

test("nothing is read while paused, and what came due is read right after", async () => {
  const { poller, starts } = watched(10, 5000);
  poller.setPaused(true);
  await vi.advanceTimersByTimeAsync(60_000);
  poller.setPaused(false);
  expect(starts).toEqual([0, 60_000]);
});
