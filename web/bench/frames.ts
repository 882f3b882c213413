// The times between frames, while a gesture takes one step in each.
import type { Page } from "@playwright/test";

type Gesture = "scroll" | "drag" | "zoom" | "pan";

interface Figures {
  waits: Record<string, number[]>;
  frames: Record<string, number[]>;
}

/** Throws unless the gesture changed what `selector` shows, since idle frames are always quick. */
function perform(
  page: Page,
  selector: string,
  gesture: Gesture,
  seconds: number,
): Promise<number[]> {
  return page.locator(selector).evaluate(
    async (element, { gesture, seconds }) => {
      const box = element.getBoundingClientRect();
      const middle = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 };
      const wheel = (init: WheelEventInit) =>
        element.dispatchEvent(
          new WheelEvent("wheel", { ...middle, bubbles: true, cancelable: true, ...init }),
        );
      const steps: Record<typeof gesture, (done: number) => void> = {
        scroll: () => (element.scrollTop -= 100),
        drag: (done) => (element.scrollTop = done * element.scrollHeight),
        // In, and part of the way out, which leaves room to pan.
        zoom: (done) => wheel({ ctrlKey: true, deltaY: done < 0.7 ? -3 : 3 }),
        pan: (done) => wheel({ deltaX: done < 0.5 ? 10 : -10 }),
      };
      const shown = () =>
        element.closest<HTMLElement>(".chart")?.dataset.range ??
        element.querySelector(".log-row")?.textContent;

      const intervals: number[] = [];
      const seen = new Set<string | undefined>();
      const start = await new Promise<number>(requestAnimationFrame);
      for (let last = start; last - start < seconds * 1000;) {
        steps[gesture]((last - start) / (seconds * 1000));
        const now = await new Promise<number>(requestAnimationFrame);
        intervals.push(now - last);
        seen.add(shown());
        last = now;
      }
      if (seen.size < intervals.length / 4) {
        throw new Error(`${gesture} gave ${seen.size} views in ${intervals.length} frames`);
      }
      return intervals;
    },
    { gesture, seconds },
  );
}

async function timed(steps: () => Promise<unknown>): Promise<number[]> {
  const start = performance.now();
  await steps();
  return [performance.now() - start];
}

export async function measureLog(page: Page, url: string, seconds: number): Promise<Figures> {
  return {
    waits: {
      "the end of the log": await timed(async () => {
        await page.goto(url);
        await page.waitForSelector(".log-row");
      }),
      "all of the log": await timed(async () => {
        await page.getByRole("button", { name: "Load all" }).click();
        await page.waitForSelector(".log[data-whole=true]");
      }),
    },
    frames: {
      "log, scrolling": await perform(page, ".log-scroll", "scroll", seconds),
      "log, dragged from end to end": await perform(page, ".log-scroll", "drag", seconds),
    },
  };
}

export async function measureCurve(page: Page, url: string, seconds: number): Promise<Figures> {
  const plot = ".curve[data-metric=loss] .u-over";
  return {
    waits: {
      "the curve": await timed(async () => {
        await page.goto(url);
        await page.waitForSelector(plot);
      }),
    },
    frames: {
      "curve, zooming": await perform(page, plot, "zoom", seconds),
      "curve, panning": await perform(page, plot, "pan", seconds),
    },
  };
}
