import { expect, test } from "vitest";
import { ScrollScale } from "./scrollScale";

const VIEW = 600;
const huge = new ScrollScale(2e9, VIEW);
const lastScrollTop = huge.elementHeight - VIEW;

test("content that fits an element is not scaled", () => {
  const scale = new ScrollScale(1_000_000, VIEW);
  expect(scale.scrollTopAt(654_321)).toBe(654_321);
  expect(scale.positionAfter(0, 0, 654_321)).toBe(654_321);
});

test("the scroll bar reaches all of any content", () => {
  expect(huge.elementHeight).toBeLessThan(16_000_000);
  expect(huge.positionAfter(0, 0, lastScrollTop)).toBe(huge.lastPosition);
  expect(huge.positionAfter(0, 0, lastScrollTop / 2)).toBe(huge.lastPosition / 2);
  expect(huge.scrollTopAt(huge.lastPosition)).toBe(lastScrollTop);
});

test("a wheel moves it pixel for pixel, and has room to reach the ends", () => {
  const middle = huge.scrollTopAt(1e9);
  expect(huge.positionAfter(1e9, middle, middle + 120)).toBe(1e9 + 120);
  expect(huge.scrollTopAt(5000)).toBe(5000);
  expect(huge.scrollTopAt(huge.lastPosition - 5000)).toBe(lastScrollTop - 5000);
});
