/** Reads what is provisioned, and fills in variables as Grafana does. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_DIR } from '../support/folders.ts';

export const GRAFANA_DIR = join(PROJECT_DIR, 'dashboards/grafana');
export const readProvisioned = (path: string) => readFileSync(join(GRAFANA_DIR, path), 'utf8');

export function readDashboard(name: string) {
  const { panels: top, templating } = JSON.parse(readProvisioned(`dashboards/${name}.json`));
  // A collapsed row holds its panels.
  const panels = top.flatMap((panel) => (panel.type === 'row' ? (panel.panels ?? []) : [panel]));
  const queries = panels.flatMap(({ title, targets }) => targets.map((it) => ({ title, ...it })));
  return { panels, queries, variables: templating.list };
}

const FORMATS = {
  raw: (text: string) => text,
  percentencode: (text: string) =>
    encodeURIComponent(text).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`),
};

export function interpolate(text: string, values: Record<string, string>): string {
  return text.replace(/\$(?:\{(\w+)(?::(\w+))?\}|(\w+))/g, (all, braced, format = 'raw', bare) => {
    const value = values[braced ?? bare];
    if (value === undefined) throw new Error(`${all} is no variable of the dashboard`);
    return FORMATS[format](value);
  });
}
