/** Imports through the API into a real store, and reads back what is there. */
import { expect } from 'vitest';
import { formatTime } from '../../api/format-time.ts';
import { useApi } from '../api/api.ts';
import { all, ENGINE_PACKED, read } from '../store/targets.ts';

export function useImports(target = ENGINE_PACKED, timezone?: string) {
  const api = useApi(target, timezone);
  let devices = 0;

  const post = (route, payload, query = {}, headers = {}) =>
    api.app.inject({
      method: 'POST',
      url: `/api/v1/${route}?${new URLSearchParams(query)}`,
      payload,
      headers,
    });

  async function finished(id: string) {
    let report;
    const state = async () => (report = (await api.get(`imports/${id}`)).json()).state;
    await expect.poll(state, { interval: 5 }).not.toBe('running');
    return report;
  }

  /** A device's readings: for each sensor, pairs of a time and a value. */
  async function stored(device: string) {
    const result = {};
    for (const { sensor } of await all(api.store.sensors({ device, pageRows: 100 }))) {
      const readings = await read(api.store, device, sensor);
      result[sensor] = readings.map(({ ms, nanos, value }) => [formatTime(ms, nanos), value]);
    }
    return result;
  }

  /** Imports for a new device, unless the query names one. */
  async function run(file: string | Buffer, query = {}) {
    const { device } = (query = { device: `logger ${++devices}`, ...query });
    const reply = await post('imports', file, query);
    expect(reply.statusCode, reply.body).toBe(202);
    const report = await finished(reply.json().id);
    return { report, device, stored: await stored(device) };
  }

  return {
    api,
    post,
    finished,
    stored,
    run,
    /** The readings of a file that imports with no row skipped. */
    async clean(file: string | Buffer, query = {}) {
      const { report, stored } = await run(file, query);
      expect(report).toMatchObject({ state: 'done', error: null, skippedRows: [] });
      return stored;
    },
    /** The error of a file that is refused. */
    async refused(file: string | Buffer, query = {}): Promise<string> {
      const { report, stored } = await run(file, query);
      expect({ state: report.state, stored }).toEqual({ state: 'failed', stored: {} });
      return report.error;
    },
    units: async (device: string) =>
      Object.fromEntries(
        (await all(api.store.sensors({ device, pageRows: 100 }))).map((s) => [s.sensor, s.unit]),
      ),
  };
}

export const lines = (...rows: string[]) => `${rows.join('\n')}\n`;
/** `utc('2024-01-31 10:00')` as the API spells it. */
export const utc = (text: string) => new Date(`${text.replace(' ', 'T')}Z`).toISOString();
