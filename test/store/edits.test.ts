/** Edits against writers that are busy, slow or unaware, and against crashes. */
import { afterEach, describe, expect, test, vi } from 'vitest';
import { RegistryEdits } from '../../services/store/registry-edits.ts';
import { Session } from '../../services/store/session.ts';
import { expectProblem } from '../api/api.ts';
import {
  call,
  edit,
  finished,
  list,
  rename,
  send,
  takeOver,
  useTwoProcesses,
  values,
} from '../edits/rig.ts';
import { CLUSTERS, ENGINE_PACKED, reading, T0, write } from './targets.ts';

const ROUNDS = Number(process.env.TEST_EDIT_ROUNDS ?? 1);

afterEach(() => void vi.restoreAllMocks());

/** Holds back the next request that writes readings, as a slow network would. */
function delayNextCommit() {
  const realWrite = Session.prototype.write;
  let arrive, release;
  const arrived = new Promise((resolve) => (arrive = resolve));
  const released = new Promise((resolve) => (release = resolve));
  const spy = vi.spyOn(Session.prototype, 'write').mockImplementation(async function (statements) {
    if (statements.some(({ query }) => /^INSERT INTO \S+\.readings/.test(query))) {
      spy.mockRestore();
      arrive();
      await released;
    }
    return realWrite.call(this, statements);
  });
  return { arrived, release };
}

describe.each([ENGINE_PACKED, ...CLUSTERS])('edits on $name', (target) => {
  const { here, there, database } = useTwoProcesses(target);

  /** Has the other process send one message, which lands only after `during`. */
  async function sendSlowly(device, fields, during) {
    const { arrived, release } = delayNextCommit();
    const sent = send(there, device, 1, fields);
    await arrived;
    await during().finally(release);
    await sent;
  }

  test('a commit that lands after its sensor was deleted is made again', async () => {
    await send(there, 'slow/a', 0, { t: 0 });
    await sendSlowly('slow/a', { t: 1 }, () =>
      edit(here, 'DELETE', 'devices', { device: 'slow/a' }),
    );
    expect(await values(here, 'slow/a', 't')).toEqual([1]);
    expect(await list(here, 'latest', { device: 'slow/a' })).toMatchObject([{ value: 1 }]);
  });

  test('a commit that lands after a rename stays with the renamed device alone', async () => {
    await send(there, 'slow/b', 0, { t: 0 });
    await sendSlowly('slow/b', { t: 1 }, () => rename(here, 'slow/b', 'slow/c'));
    expect(await values(here, 'slow/c', 't')).toEqual([0, 1]);
    expect(await values(here, 'slow/b', 't')).toEqual([]);
  });

  test("the heir's first reading of a sensor is kept, though it lands after the take-over", async () => {
    await send(here, 'slow/d', 0, { t: 0 });
    await send(here, 'slow/e', 0, { other: 0 });
    await sendSlowly('slow/e', { t: 1 }, () => takeOver(here, 'slow/e', 'slow/d'));
    expect(await values(here, 'slow/e', 't')).toEqual([0, 1]);
  });

  test('sensors that appear while a rename is staged end up with the renamed device', async () => {
    await send(here, 'late/a', 0, { t: 0 });
    const realStage = RegistryEdits.prototype.stage;
    vi.spyOn(RegistryEdits.prototype, 'stage').mockImplementationOnce(async function (...args) {
      await realStage.apply(this, args);
      await send(there, 'late/a', 1, { late: 1 });
      await send(there, 'late/b', 2, { t: 2 });
    });
    await rename(here, 'late/a', 'late/b');
    expect(await values(here, 'late/b', 't')).toEqual([0, 2]);
    expect(await values(here, 'late/b', 'late')).toEqual([1]);
    expect(await list(here, 'devices', { q: 'late/' })).toMatchObject([{ device: 'late/b' }]);
  });

  test('a rename that broke off half way changes nothing, refuses others, and is finished', async () => {
    await send(here, 'crash/a', 0, { t: 0 });
    const realStage = RegistryEdits.prototype.stage;
    let resume;
    const resumed = new Promise((resolve) => (resume = resolve));
    vi.spyOn(RegistryEdits.prototype, 'stage')
      .mockImplementation(async function (...args) {
        await resumed;
        return realStage.apply(this, args);
      })
      .mockImplementationOnce(async function (...args) {
        await realStage.apply(this, args);
        throw new Error('the process ends here');
      });
    const query = { device: 'crash/a' };
    expect((await call(here, 'POST', 'devices/rename', query, { to: 'crash/b' })).statusCode).toBe(
      500,
    );
    await send(there, 'crash/a', 1, { t: 1 });
    expect(await list(there, 'latest', { sensor: 't' })).not.toContainEqual(
      expect.objectContaining({ device: 'crash/b' }),
    );
    expect(await values(there, 'crash/a', 't')).toEqual([0, 1]);
    expectProblem(
      await call(there, 'PATCH', 'devices', query, { tags: [] }),
      409,
      'edit_in_progress',
    );
    const refused = await call(there, 'DELETE', 'devices', query);
    expectProblem(refused, 409, 'edit_in_progress', 'Rename "crash/a" to "crash/b"');

    resume();
    await finished(there, /jobs\/edit\/(\d+)/.exec(refused.json().detail)![1]);
    expect(await values(there, 'crash/b', 't')).toEqual([0, 1]);
    expect(await values(there, 'crash/a', 't')).toEqual([]);
  });

  test('a long take-over answers early, and goes on after a failure', async () => {
    const history = Array.from({ length: 3000 }, (_, i) => reading(T0 + i, i, i % 2, i === 7));
    await write(await database.open(), 'long/old', 't', history);
    await send(there, 'long/new', 2, { t: 'own' });
    const id = (await here.store.findSensor('long/old', 't')).id.toString('hex');
    let idsWhileCopying;
    for (const { store } of [here, there]) {
      const readings = store.readings.bind(store);
      vi.spyOn(store, 'readings').mockImplementationOnce(async function* (...args) {
        for await (const page of readings(...args)) {
          yield page;
          idsWhileCopying = await store.edits.seriesIds();
          throw new Error('the store went away');
        }
      });
    }
    const job = await here.editor.make(
      { action: 'take-over', device: 'long/old', heir: 'long/new' },
      0,
    );
    await finished(here, job!);
    expect(idsWhileCopying).toContain(id);
    expect(await here.store.edits.seriesIds()).not.toContain(id);
    vi.restoreAllMocks();
    expect(await values(there, 'long/new', 't')).toEqual(
      history.map(({ value }) => (value === 2000 ? 'own' : value)),
    );
    const { data } = (
      await there.get('readings', { device: 'long/new', sensor: 't', limit: 8 })
    ).json();
    expect(data[7]).toEqual({ ts: '2026-01-01T00:00:00.007000001Z', value: 7, quality: 'bad' });
  });

  test.each(Array.from({ length: ROUNDS }, (_, i) => `busy${i}`))(
    'two writers lose nothing through renames, take-overs and deletes (%s)',
    async (prefix) => {
      const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => `${prefix}/${name}`);
      const acked: { device: string; sensor: string; n: number }[] = [];
      let [next, isOver] = [0, false];
      async function publish(api, device) {
        while (!isOver) {
          const n = next++;
          // New sensors keep appearing, since those have rows to be written.
          const sensor = n % 5 === 0 ? `s${Math.floor(n / 200)}` : 't';
          await send(api, device, n, { [sensor]: n });
          acked.push({ device, sensor, n });
        }
      }
      const publishers = [here, there].flatMap((api) =>
        [a, c, d].map((name) => publish(api, name)),
      );
      const marks = { renaming: 0, renamed: 0, deleted: 0 };
      try {
        await expect.poll(() => new Set(acked.map(({ device }) => device)).size).toBe(3);
        marks.renaming = acked.length;
        await rename(here, a, b);
        marks.renamed = next;
        await Promise.all([takeOver(there, c, b), edit(here, 'DELETE', 'devices', { device: d })]);
        marks.deleted = next;
        await expect.poll(() => next).toBeGreaterThan(marks.deleted + 30);
      } finally {
        isOver = true;
        await Promise.all(publishers);
      }

      const held = new Map<string, Set<string>>();
      for (const device of [a, c, d]) {
        const found = new Set<string>();
        for (const { sensor } of await list(here, 'sensors', { device })) {
          for (const n of await values(there, device, sensor)) found.add(`${sensor} ${n}`);
        }
        held.set(device, found);
      }
      const misplaced = acked.filter(({ device, sensor, n }, i) => {
        const [inA, inC, inD] = [a, c, d].map((name) => held.get(name)!.has(`${sensor} ${n}`));
        if (device === c) return !inC;
        if (device === d) return n >= marks.deleted ? !inD : i < marks.renaming && inD;
        if (i < marks.renaming) return !inC || inA;
        return n >= marks.renamed ? !inA || inC : !inA && !inC;
      });
      expect(misplaced).toEqual([]);
    },
  );
});
