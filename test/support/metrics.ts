/** Reads Prometheus's text format, as far as tests need it. */
import { expect } from 'vitest';

/** Each sample's value, under its name and labels as they are written. */
export function parseSamples(text: string): Record<string, number> {
  const lines = text.split('\n').filter((line) => line !== '' && !line.startsWith('#'));
  return Object.fromEntries(
    lines.map((line) => {
      const at = line.lastIndexOf(' ');
      return [line.slice(0, at), Number(line.slice(at + 1))];
    }),
  );
}

export async function scrapeText(origin: string): Promise<string> {
  const response = await fetch(`${origin}/metrics`);
  expect(response.status).toBe(200);
  expect(response.headers.get('content-type')).toBe('text/plain; version=0.0.4; charset=utf-8');
  return response.text();
}

export const scrape = async (origin: string) => parseSamples(await scrapeText(origin));

/** The values that changed, each with its rise. */
export function rises(before: Record<string, number>, after: Record<string, number>) {
  const all = Object.entries(after).map(([name, value]) => [name, value - before[name]] as const);
  return Object.fromEntries(all.filter(([, rise]) => rise !== 0));
}
