/** Shows what now lies between two shares of the plot's width. */
export type Zoom = (from: number, to: number) => void;

function zoomAbout(zoom: Zoom, centre: number, factor: number): void {
  zoom(centre - centre * factor, centre + (1 - centre) * factor);
}

/** False for a key that means nothing to a chart. */
export function zoomByKey(zoom: Zoom, key: string): boolean {
  if (key === "+" || key === "=") zoomAbout(zoom, 0.5, 0.5);
  else if (key === "-") zoomAbout(zoom, 0.5, 2);
  else if (key === "ArrowLeft") zoom(-0.2, 0.8);
  else if (key === "ArrowRight") zoom(0.2, 1.2);
  else if (key === "0") zoom(-Infinity, Infinity);
  else return false;
  return true;
}

/** A plain wheel and a single finger are left to scroll the page. */
export function listenForGestures(element: HTMLElement, zoom: Zoom): void {
  const share = (clientX: number) => {
    const { left, width } = element.getBoundingClientRect();
    return (clientX - left) / width;
  };
  element.addEventListener("dblclick", () => {
    zoom(-Infinity, Infinity);
  });
  element.addEventListener(
    "wheel",
    (event) => {
      const { deltaX, deltaY } = event;
      if (event.ctrlKey || event.metaKey) {
        const amount = Math.min(Math.max(deltaY, -30), 30);
        zoomAbout(zoom, share(event.clientX), Math.exp(amount / 100));
      } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) {
        const shift = (deltaX || deltaY) / element.clientWidth;
        zoom(shift, 1 + shift);
      } else return;
      event.preventDefault();
    },
    { passive: false },
  );

  let fingers: number[] = [];
  const pinch = (event: TouchEvent) => {
    const before = fingers;
    fingers = Array.from(event.touches, (touch) => share(touch.clientX));
    if (event.type !== "touchmove" || before.length !== 2 || fingers.length !== 2) return;
    event.preventDefault();
    const [[a = 0, b = 0], [newA = 0, newB = 0]] = [before, fingers];
    const factor = (b - a) / (newB - newA);
    if (factor > 0.2 && factor < 5) zoom(a - newA * factor, a + (1 - newA) * factor);
  };
  for (const type of ["touchstart", "touchmove", "touchend"] as const)
    element.addEventListener(type, pinch, { passive: type !== "touchmove" });
}
