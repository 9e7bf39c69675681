/** JanusGraph's CQL back end, and so the Java driver, with only the address set. */
import { beforeAll, expect, test } from 'vitest';
import { startEngineForTest } from '../../support/instance.ts';
import { outputOf } from '../../support/program.ts';
import { INSTALL_TIMEOUT_MS, installJanusGraph, sourcePath } from './install.ts';

let classPath: string;
beforeAll(async () => void (classPath = await installJanusGraph()), INSTALL_TIMEOUT_MS);

test('JanusGraph writes a graph of machines and sensors, and traverses it', async () => {
  const { port } = await startEngineForTest();
  const output = await outputOf('java', [
    // So short a run is over before the optimising compiler pays.
    '-XX:TieredStopAtLevel=1',
    ...['--class-path', classPath, sourcePath('janusgraph/Graph.java'), `${port}`],
  ]);
  expect(output.split('\n')).toEqual(
    expect.arrayContaining(['downstream [door, heat]', 'high limits [oven, press]', 'vertices 5']),
  );
}, 180_000);
