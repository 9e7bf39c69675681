/** Reading charts as a user does: by the read-out under the cursor, and by their pixels. */
import type { Locator, Page } from 'playwright-core';
import { expect } from 'vitest';

/** Polls an element's text, for any of `expect`'s matchers. */
export const textOf = (element: Locator) => expect.poll(() => element.innerText());

export const paramsOf = (page: Page) => new URLSearchParams(page.url().split('?')[1]);

/** The plot of that name, once it shows the range that is asked for. */
export async function plotOf(page: Page, name: string): Promise<Locator> {
  const plot = page.getByRole('application', { name, exact: true });
  await page.locator('.chart[aria-busy=false]').filter({ has: plot }).waitFor();
  return plot;
}

/** Points at a share of the plot's width. */
export async function pointAt(plot: Locator, share: number): Promise<void> {
  await plot.scrollIntoViewIfNeeded();
  const { x, y, width, height } = (await plot.boundingBox())!;
  await plot.page().mouse.move(x + width * share, y + height / 2);
}

export async function drag(plot: Locator, from: number, to: number): Promise<void> {
  await pointAt(plot, from);
  await plot.page().mouse.down();
  await pointAt(plot, to);
  await plot.page().mouse.up();
}

/** How much of the plot's height has colour, not grey, between two shares of its width. */
export function paintedHeight(plot: Locator, from: number, to: number): Promise<number> {
  return plot.evaluate(
    (element, [from, to]) => {
      const canvas = element.parentElement.querySelector('canvas');
      const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = element;
      const { data, width } = canvas
        .getContext('2d')
        .getImageData(
          offsetLeft + offsetWidth * from,
          offsetTop,
          offsetWidth * (to - from),
          offsetHeight,
        );
      const rows = new Set();
      for (let i = 0; i < data.length; i += 4) {
        if (data[i + 3] > 30 && Math.abs(data[i] - data[i + 2]) > 40)
          rows.add(Math.floor(i / 4 / width));
      }
      return rows.size / offsetHeight;
    },
    [from, to],
  );
}
