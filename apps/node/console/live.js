// A part of a page that keeps itself up to date.

import { fill, h } from "./dom.js";
import { messageOf } from "./format.js";
import { notice } from "./widgets.js";

const PAUSE_MS = 2000;

/**
 * It is drawn again only when the figures change, and the focus then stays on its control.
 * @template Figures
 * @param {AbortSignal} signal Ends the updates.
 * @param {() => Promise<Figures>} load
 * @param {(figures: Figures) => import("./dom.js").Child} draw
 */
export async function liveRegion(signal, load, draw) {
  const [problem, content] = [h("div", { role: "alert" }), h("div", { class: "stack" })];
  let drawn = "";

  async function update() {
    const figures = await load();
    fill(problem);
    if (drawn === (drawn = JSON.stringify(figures))) return;
    const key = content.contains(document.activeElement)
      ? document.activeElement?.getAttribute("data-focus")
      : null;
    fill(content, draw(figures));
    const again = key && content.querySelector(`[data-focus="${CSS.escape(key)}"]`);
    if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  }

  async function keepUpdating() {
    if (signal.aborted) return;
    try {
      if (!document.hidden) await update();
    } catch (error) {
      fill(problem, notice("bad", `These figures are out of date: ${messageOf(error)}`));
    }
    setTimeout(keepUpdating, PAUSE_MS);
  }

  await update();
  setTimeout(keepUpdating, PAUSE_MS);
  return [problem, content];
}
