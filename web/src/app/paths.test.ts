import { expect, test } from "vitest";
import { paths, withQuery } from "./paths";

test.each(["a/b", "..", ".", "50%", "?x#y", "../../session", "a b+c"])(
  "the name %s survives a browser's reading of its address",
  (name) => {
    const url = new URL(paths.dataset(name, 2), "http://host");
    const [, view, last] = url.pathname.split("/");
    expect(view).toBe("data");
    expect(last ? decodeURIComponent(last) : url.searchParams.get("name")).toBe(name);
    expect(url.searchParams.get("version")).toBe("2");
  },
);

test("empty parameters leave the query, and others stay", () => {
  expect(withQuery("/jobs?q=x&page=7", { page: "", state: "a,b" })).toBe("/jobs?q=x&state=a,b");
});

test("no path leads to another host", () => {
  expect(withQuery("//other/jobs?q=x", { q: "y" })).toBe("/other/jobs?q=y");
});
