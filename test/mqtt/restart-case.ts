/** Conformance over a clean restart, which needs the broker to itself. */
import type { Stage } from './conformance.ts';

export async function survivesRestart(
  { expect, open, top, kept }: Stage,
  restart: () => Promise<void>,
): Promise<void> {
  const [sender, away] = [await open(), await open(kept)];
  await away.subscribe(`${top}/live`);
  await away.disconnect();
  await sender.publish(`${top}/state`, 'retained', { retain: true });
  await sender.publish(`${top}/live`, 'queued');
  await restart();

  const reader = await open();
  await reader.subscribe(`${top}/state`);
  expect(await reader.rest()).toMatchObject([{ payload: 'retained', retain: true }]);
  await reader.publish(`${top}/live`, 'later');
  expect(await (await open(kept)).rest()).toMatchObject([
    { payload: 'queued' },
    { payload: 'later' },
  ]);
}
