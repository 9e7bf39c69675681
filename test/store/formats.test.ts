/** What device formats keep in the store, as the API shows it after a restart. */
import { describe, expect, test } from 'vitest';
import { startApi } from '../api/api.ts';
import { payload } from '../ingest/formats/sparkplug-messages.ts';
import { TARGETS, useDatabase } from './targets.ts';

const T = 1773130500000;

describe.each(TARGETS)('device formats on $name', (target) => {
  const database = useDatabase(target);

  test('births, labels and tags outlast the process', async () => {
    const before = await startApi(await database.open());
    const discover = (api, key: string) => {
      const config = {
        stat_t: 'm',
        val_tpl: `{{value_json.${key}}}`,
        unit_of_meas: 'W',
        name: key,
      };
      return api.post('homeassistant/sensor/m/config', JSON.stringify(config));
    };
    const birth = payload(T, { name: 'x', alias: 1, type: 3, int: 0 });
    await before.post('spBv1.0/g/DBIRTH/n/gone', birth);
    await before.post('spBv1.0/g/NBIRTH/n', birth);
    await before.post('m', '{"early":1}');
    for (const key of ['early', 'late', 'early']) await discover(before, key);
    for (const site of 'ab') await before.post('lines', `oven,site=${site} v=1`);
    await before.store.edits.changeDevice('oven,site=b', { tags: ['edited'] });
    await before.post('lines', 'oven,site=b w=1');
    await before.store.close();

    const api = await startApi(await database.open());
    const data = payload(T + 1, { alias: 1, int: 4294967291 });
    expect((await api.post('spBv1.0/g/NDATA/n', data)).json()).toEqual({ stored: 1 });
    expect((await api.post('spBv1.0/g/DDATA/n/gone', data)).statusCode).toBe(422);
    await api.post('m', '{"late":1}');
    const list = async (route, query) => (await api.get(route, query)).json().data;
    expect(await list('latest', { device: 'g/n', sensor: 'x' })).toMatchObject([{ value: -5 }]);
    expect(await list('sensors', { device: 'm' })).toMatchObject(
      ['early', 'late'].map((sensor) => ({ sensor, unit: 'W', displayName: sensor })),
    );
    expect(await list('devices', { q: 'oven' })).toMatchObject([
      { tags: ['site=a'] },
      { tags: ['edited'] },
    ]);
  });

  test('a bad reading comes back marked, and an ignored message says why', async () => {
    const api = await startApi(await database.open());
    await api.post('opc', `{"values":[{"id":"k","v":0,"q":false,"t":${T}}]}`);
    const readings = await api.get('readings', { device: 'opc', sensor: 'k' });
    expect(readings.json().data).toMatchObject([{ value: 0, quality: 'bad' }]);

    expect((await api.post('cmnd/a/POWER', 'ON')).headers['tidewell-ignored']).toBe('command');
    await api.post('a/x', 'nan');
    const command = { topic: 'cmnd/a/POWER', reason: 'command', count: 1 };
    expect((await api.get('ignored')).json().data).toHaveLength(2);
    expect((await api.get('ignored', { q: 'power' })).json().data).toMatchObject([command]);
    expect((await api.get('ignored', { reason: 'command' })).json().data).toMatchObject([command]);
  });
});
